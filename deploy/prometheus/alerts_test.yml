# promtool test rules deploy/prometheus/alerts_test.yml
# A sample a minute. "stale" is what Prometheus records when a series leaves the scrape.

rule_files: [alerts.yml]

tests:
  - name: one alert from raised to acknowledged, and none when shelved, suppressed or returned
    interval: 1m
    input_series:
      - series: formwatch_alarm_listed{camera="wire", kind="formation", priority="high", simulated="false", state="unacknowledged"}
        values: _ 1 stale
      - series: formwatch_alarm_listed{camera="wire", kind="formation", priority="high", simulated="false", state="acknowledged"}
        values: _ _ 1 stale
      - series: formwatch_alarm_listed{camera="wire", kind="formation", priority="high", simulated="false", state="shelved"}
        values: _ _ _ 1 stale
      - series: formwatch_alarm_listed{camera="wire", kind="formation", priority="high", simulated="false", state="suppressed"}
        values: _ _ _ _ 1 stale
      - series: formwatch_alarm_listed{camera="wire", kind="formation", priority="high", simulated="false", state="returned_unacknowledged"}
        values: _ _ _ _ _ 0
    alert_rule_test:
      - {eval_time: 0m, alertname: FormationAlarm}
      - eval_time: 1m
        alertname: FormationAlarm
        exp_alerts: &formation
          - exp_labels: {camera: wire, kind: formation, priority: high, simulated: "false"}
            exp_annotations: {summary: Formation is out of limits at camera wire}
      - {eval_time: 1m, alertname: FormwatchAlarm}
      - {eval_time: 2m, alertname: FormationAlarm, exp_alerts: *formation}
      - {eval_time: 3m, alertname: FormationAlarm}
      - {eval_time: 4m, alertname: FormationAlarm}
      - {eval_time: 5m, alertname: FormationAlarm}

  - name: other alarms keep their kind and priority, and a simulation says so
    interval: 1m
    input_series:
      - series: formwatch_alarm_listed{camera="wire", kind="index_limit", priority="high", simulated="true", state="unacknowledged"}
        values: "1"
      - series: formwatch_alarm_listed{camera="wire", kind="sensor", priority="medium", simulated="true", state="acknowledged"}
        values: "1"
      - series: formwatch_alarm_listed{camera="wire", kind="dirt", priority="medium", simulated="true", state="suppressed"}
        values: "1"
      - series: formwatch_alarm_listed{kind="link", priority="medium", simulated="false", state="shelved"}
        values: "1"
      - series: formwatch_alarm_listed{kind="storage", priority="low", simulated="false", state="unacknowledged"}
        values: "1"
    alert_rule_test:
      - alertname: FormationAlarm
        exp_alerts:
          - exp_labels: {camera: wire, kind: index_limit, priority: high, simulated: "true"}
            exp_annotations: {summary: "SIMULATED: Formation is out of limits at camera wire"}
      - alertname: FormwatchAlarm
        exp_alerts:
          - exp_labels: {camera: wire, kind: sensor, priority: medium, simulated: "true"}
            exp_annotations: {summary: "SIMULATED: The sensor alarm is active at camera wire"}
          - exp_labels: {kind: storage, priority: low, simulated: "false"}
            exp_annotations: {summary: The storage alarm is active}

  - name: no verdict, through a change of grade and of cause; not in a break, a stop or on the shelf
    interval: 1m
    input_series:
      - {series: 'formwatch_status{camera="blind"}', values: 11x4 22 13x9}
      - {series: 'formwatch_camera_info{camera="blind", simulated="false", grade="a"}', values: 1x4 stale}
      - {series: 'formwatch_camera_info{camera="blind", simulated="false", grade="b"}', values: _x5 1x10}
      - {series: 'formwatch_status{camera="judged"}', values: 1x15}
      - {series: 'formwatch_camera_info{camera="judged", simulated="false"}', values: 1x15}
      - {series: 'formwatch_status{camera="broken"}', values: 20x15}
      - {series: 'formwatch_camera_info{camera="broken", simulated="false"}', values: 1x15}
      - {series: 'formwatch_status{camera="stopped"}', values: 21x15}
      - {series: 'formwatch_camera_info{camera="stopped", simulated="false"}', values: 1x15}
      - {series: 'formwatch_status{camera="shelved"}', values: 31x15}
      - {series: 'formwatch_camera_info{camera="shelved", simulated="false"}', values: 1x15}
      - {series: 'formwatch_alarm_listed{camera="shelved", kind="camera", state="shelved"}', values: 1x15}
    alert_rule_test:
      - {eval_time: 9m, alertname: FormwatchNoVerdict}
      - eval_time: 11m
        alertname: FormwatchNoVerdict
        exp_alerts:
          - exp_labels: {camera: blind, priority: medium, simulated: "false"}
            exp_annotations: {summary: Formation is not being judged at camera blind}

  - name: lasting drops, and not one burst
    interval: 1m
    input_series:
      - {series: 'formwatch_frames_acquired_total{camera="slow"}', values: 0+3600x20}
      - {series: 'formwatch_frames_dropped_total{camera="slow"}', values: 0+72x20}
      - {series: 'formwatch_camera_info{camera="slow", simulated="true"}', values: 1x20}
      - {series: 'formwatch_frames_acquired_total{camera="once"}', values: 0+3600x20}
      - {series: 'formwatch_frames_dropped_total{camera="once"}', values: 0x10 900x9}
      - {series: 'formwatch_camera_info{camera="once", simulated="true"}', values: 1x20}
    alert_rule_test:
      - eval_time: 13m
        alertname: FormwatchDroppingFrames
        exp_alerts:
          - exp_labels: {camera: slow, priority: low, simulated: "true"}
            exp_annotations: {summary: "SIMULATED: The computer cannot keep up with camera slow"}

  - name: dead or stalled, and not merely restarted
    interval: 1m
    input_series:
      - {series: 'up{job="formwatch", instance="dead"}', values: 1 0x4}
      - {series: 'formwatch_alive{job="formwatch", instance="dead"}', values: 1 stale}
      - {series: 'up{job="formwatch", instance="stalled"}', values: 1x5}
      - {series: 'formwatch_alive{job="formwatch", instance="stalled"}', values: 1 0x4}
      - {series: 'up{job="formwatch", instance="restarted"}', values: 1 1 1 0 1}
      - {series: 'formwatch_alive{job="formwatch", instance="restarted"}', values: 1 1 1 stale 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: FormwatchDown}
      - eval_time: 3m
        alertname: FormwatchDown
        exp_alerts:
          - exp_labels: {job: formwatch, instance: dead, priority: high}
            exp_annotations: {summary: "formwatch is not working at dead, so no alarm can be raised"}
          - exp_labels: {job: formwatch, instance: stalled, priority: high}
            exp_annotations: {summary: "formwatch is not working at stalled, so no alarm can be raised"}

  - name: not scraped at all
    interval: 1m
    alert_rule_test:
      - eval_time: 2m
        alertname: FormwatchDown
        exp_alerts:
          - exp_labels: {job: formwatch, priority: high}
            exp_annotations: {summary: "formwatch is not working, so no alarm can be raised"}

  - name: a defect of the sheet has an alert of its own, and so has lost history
    interval: 1m
    input_series:
      - series: formwatch_alarm_listed{camera="wire", kind="hole", priority="high", simulated="false", state="unacknowledged"}
        values: "1"
      - series: formwatch_history_writes_dropped_total
        values: 0 0 40
    alert_rule_test:
      - eval_time: 0m
        alertname: SheetDefectAlarm
        exp_alerts:
          - exp_labels: {camera: wire, kind: hole, priority: high, simulated: "false"}
            exp_annotations: {summary: The hole alarm is active at camera wire}
      - {eval_time: 0m, alertname: FormwatchAlarm}
      - {eval_time: 1m, alertname: FormwatchLosingHistory}
      - eval_time: 2m
        alertname: FormwatchLosingHistory
        exp_alerts:
          - exp_labels: {priority: medium}
            exp_annotations: {summary: "formwatch cannot write to its disk, and is discarding history"}
