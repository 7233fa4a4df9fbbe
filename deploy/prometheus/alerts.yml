# The service applies delays, hysteresis, shelving and suppression; these rules pass on its word.
# An alert about a camera has the label simulated="true" or "false": route on it.

groups:
  - name: formwatch
    rules:
      # The state is dropped, so that acknowledging an alarm does not make a second alert of it.
      - alert: FormationAlarm
        expr: >
          max without (state)
          (formwatch_alarm_listed{kind=~"formation|index_limit", state=~"unacknowledged|acknowledged"})
          == 1
        annotations:
          summary: >-
            {{ if eq $labels.simulated "true" }}SIMULATED: {{ end -}}
            Formation is out of limits at camera {{ $labels.camera }}

      - alert: SheetDefectAlarm
        expr: >
          max without (state)
          (formwatch_alarm_listed{kind=~"streak|hole|periodic", state=~"unacknowledged|acknowledged"})
          == 1
        annotations:
          summary: >-
            {{ if eq $labels.simulated "true" }}SIMULATED: {{ end -}}
            The {{ $labels.kind }} alarm is active at camera {{ $labels.camera }}

      - alert: FormwatchAlarm
        expr: >
          max without (state)
          (formwatch_alarm_listed{kind!~"formation|index_limit|streak|hole|periodic", state=~"unacknowledged|acknowledged"})
          == 1
        annotations:
          summary: >-
            {{ if eq $labels.simulated "true" }}SIMULATED: {{ end -}}
            The {{ $labels.kind }} alarm is active{{ with $labels.camera }} at camera {{ . }}{{ end }}

      # With a sheet break (20) or a stopped machine (21) there is nothing to judge.
      - alert: FormwatchNoVerdict
        expr: >
          max without (grade, quality) (formwatch_camera_info)
          and on (instance, camera) (formwatch_status >= 10 != 20 != 21)
          unless on (instance, camera)
          formwatch_alarm_listed{kind=~"camera|sensor|reference|unmonitored", state="shelved"} == 1
        for: 10m
        labels:
          priority: medium
        annotations:
          summary: >-
            {{ if eq $labels.simulated "true" }}SIMULATED: {{ end -}}
            Formation is not being judged at camera {{ $labels.camera }}

      - alert: FormwatchDroppingFrames
        expr: >
          max without (grade, quality) (formwatch_camera_info)
          and on (instance, camera)
          rate(formwatch_frames_dropped_total[5m]) > 0.01 * rate(formwatch_frames_acquired_total[5m])
        for: 10m
        labels:
          priority: low
        annotations:
          summary: >-
            {{ if eq $labels.simulated "true" }}SIMULATED: {{ end -}}
            The computer cannot keep up with camera {{ $labels.camera }}

      - alert: FormwatchLosingHistory
        expr: increase(formwatch_history_writes_dropped_total[10m]) > 0
        labels:
          priority: medium
        annotations:
          summary: formwatch cannot write to its disk, and is discarding history

      # Silent, stalled, some other program on its port, or not scraped at all.
      - alert: FormwatchDown
        expr: >
          (up{job="formwatch"} unless on (job, instance) formwatch_alive == 1)
          or absent(up{job="formwatch"})
        for: 1m
        labels:
          priority: high
        annotations:
          summary: >-
            formwatch is not working{{ with $labels.instance }} at {{ . }}{{ end }},
            so no alarm can be raised
