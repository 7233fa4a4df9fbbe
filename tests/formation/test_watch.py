from dataclasses import replace

import numpy as np
import pytest

from benchmarks.sensor_faults import Line, reported
from formwatch.formation.feature_spec import Optics
from formwatch.formation.learning import learn_model
from formwatch.formation.settings import ChartSettings
from formwatch.formation.watch import FormationWatch
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import list_images, read_frame
from formwatch_drivers.simulated import Conditions, independent_frames

SMALL = {"width": 384, "height": 288}


@pytest.fixture
def line():
    line = Line(fps=20, **SMALL)
    assert line.run(2)[-1].alarm is False
    return line


def alarms(assessments):
    return {each.alarm for each in assessments}


def replay(watch, frames, duration_s, start_s=0.0, fps=60):
    looped = (
        replace(frames[index % len(frames)], time_s=start_s + index / fps)
        for index in range(round(duration_s * fps))
    )
    return [watch.add(frame) for frame in looped]


def assessments(observations):
    return [each.assessment for each in observations if each.assessment]


def learnt_from(frames, optics=None, **spec):
    watch = FormationWatch(optics or Optics(), ChartSettings())
    seen = replay(watch, frames, 3, start_s=-3)
    samples, spec = [each.sample for each in seen], replace(seen[0].spec, **spec)
    return learn_model(samples, range(len(seen)), spec, grade="any", source="replay")


def watching(model, optics=None):
    watch = FormationWatch(optics or Optics(0.2), ChartSettings())
    watch.use(model)
    return watch


@pytest.mark.parametrize(
    ("formation", "degree", "said"),
    [
        ("poor", 1, "flocs of "),
        ("cloudy", 1, " mm up "),
        ("bad", 1, "stretched along MD"),
        ("bad", 3, " mm up "),
    ],
)
def test_bad_formation_alarms_in_3_s_says_why_and_clears(line, formation, degree, said):
    seen = line.observe(3, formation=formation, degree=degree)
    assert all(each.scored and each.invalid is None for each in seen)
    last = assessments(seen)[-1]
    assert last.alarm
    assert last.t2 > last.t2_limit
    assert said in last.diagnosis
    assert sum(part.t2 for part in last.contributions) == pytest.approx(last.t2)
    assert sum(part.q for part in last.contributions) == pytest.approx(last.q)
    assert last.formation_index > line.model.formation_index
    assert not reported(last)
    assert line.run(5)[-1].alarm is False


def test_better_paper_is_reported_as_that(line):
    better = line.run(4, formation="better")
    assert better[-1].better
    assert better[-1].diagnosis.startswith("better than the reference")
    assert not reported(better[-1])
    after = line.run(4)
    assert alarms(better + after) == {False}
    assert (after[-1].better, after[-1].diagnosis) == (False, None)


@pytest.mark.parametrize(
    ("fault", "severity", "expected"),
    [
        ("defocus", 0.5, "focus"),
        ("defocus", 4, "focus"),
        ("fouling", 2, "fouling"),
        ("fouling", 8, "fouling"),
        ("dim_lamp", 20, "lamp"),
        ("dim_lamp", 90, "lamp"),
        ("tilted_lamp", 25, "profile"),
        ("missed_strobe", 20, "strobe"),
        ("strobe", None, "strobe"),
        ("freeze", None, "frozen"),
        ("saturation", None, "saturation"),
        ("sheet_break", None, "no_sheet"),
        ("worn_wire", None, "outdated"),
        ("droplet", None, None),
        ("seam", None, None),
    ],
)
def test_a_fault_is_named_and_neither_its_start_nor_its_end_alarms(line, fault, severity, expected):
    during = line.run(5, fault=fault, severity=severity)
    assert reported(during[-1]) == {expected} - {None}
    assert not during[-1].better
    after = line.run(4)
    assert True not in alarms(during + after)
    assert after[-1].alarm is False


@pytest.mark.parametrize("rms_percent", [2, 8])
def test_poor_paper_behind_a_smudge_still_alarms(line, rms_percent):
    clean = line.run(1)[-1].formation_index
    smudged = line.run(3, fault="fouling", severity=rms_percent)[-1].formation_index
    assert smudged == pytest.approx(clean, rel=0.05)
    assert line.run(3, formation="poor", fault="fouling", severity=rms_percent)[-1].alarm


@pytest.mark.parametrize(
    ("fault", "severity"), [("defocus", 4), ("saturation", 120), ("strobe", None), ("fouling", 8)]
)
def test_a_sensor_fault_does_not_clear_a_true_alarm(line, fault, severity):
    assert line.run(3, formation="poor")[-1].alarm
    during = line.run(5, formation="poor", fault=fault, severity=severity)
    after = line.run(3, formation="poor")
    assert False not in alarms(during + after)
    assert after[-1].alarm


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("strobe", "strobe"), ("freeze", "frozen"), ("fouling", "fouling"), ("none", None)],
)
def test_faults_are_reported_without_a_model(line, fault, expected):
    line.watch.use(None)
    last = line.run(3, fault=fault)[-1]
    assert reported(last) == {expected} - {None}
    assert (last.alarm, last.t2) == (None, None)


def test_one_missed_pulse_is_an_invalid_frame_and_no_more(line):
    (dark,) = line.observe(0.05, fault="strobe")
    assert (dark.invalid, dark.sample, dark.scored) == ("dark", None, False)
    assert all(each.alarm is False and not each.sensor for each in line.run(4))


@pytest.mark.parametrize(("fps", "within_s"), [(1, 4), (5, 3), (200, 3)])
def test_works_at_any_frame_rate(fps, within_s):
    line = Line(fps=fps, width=256, height=192)
    assert alarms(line.run(2 + 60 / fps)) <= {None, False}
    assert line.run(within_s, formation="bad")[-1].alarm


def test_a_gap_in_time_does_not_count_towards_the_delay():
    good, bad = (list(independent_frames(20, Conditions(f), **SMALL)) for f in ("good", "bad"))
    watch = watching(learnt_from(good))
    replay(watch, good, 2)
    seen = replay(watch, bad, 0.5, 2) + replay(watch, bad, 0.5, 600) + replay(watch, good, 2, 600.5)
    assert True not in alarms(assessments(seen))


@pytest.mark.parametrize("length", [2, 5, 15])
def test_a_short_loop_is_neither_frozen_nor_fouling(length):
    frames = list(independent_frames(15, seed=length, **SMALL))
    watch = watching(learnt_from(frames))
    seen = assessments(replay(watch, frames[:length], 6))
    assert not any(each.sensor or each.invalid or each.alarm for each in seen)


def test_lost_light_and_contrast_is_fouling_and_not_better_paper():
    frames = list(independent_frames(20, **SMALL))
    veiled = [Frame((0.4 * frame.pixels + 35).astype(np.uint8), 255) for frame in frames]
    last = assessments(replay(watching(learnt_from(frames)), veiled, 4))[-1]
    assert reported(last) >= {"lamp", "fouling"}
    assert (last.alarm, last.better) == (False, False)


def test_an_even_glow_is_no_sheet_and_not_perfect_paper(line):
    noise = np.random.default_rng(0).normal(115, 1, (4, 288, 384))
    seen = replay(line.watch, [Frame(each.astype(np.uint8), 255) for each in noise], 1)
    assert {each.invalid for each in seen} == {"no_sheet"}


def test_a_sensor_fault_outlives_a_change_of_model(line):
    line.run(3, fault="strobe")
    line.watch.use(None)
    assert reported(line.run(0.5, fault="strobe")[0]) == {"strobe"}


def test_one_repeated_frame_is_frozen():
    seen = replay(watching(None), list(independent_frames(1, **SMALL)), 3)
    assert [each.invalid for each in seen] == [None] + ["frozen"] * 179


def test_real_textures_alarm_only_when_they_change(outside_data):
    crazing, patches, scale = (
        [read_frame(path) for path in list_images(outside_data / "steel_textures" / name)]
        for name in ("crazing", "patches", "rolled-in_scale")
    )
    for own in crazing, patches, scale:
        watch = watching(learnt_from(own))
        seen = assessments(replay(watch, own, 8))
        assert not any(each.sensor or each.invalid or each.alarm for each in seen)
        assert seen[-1].alarm is False
    assert assessments(replay(watch, crazing, 3, 8))[-1].alarm


def test_a_model_takes_the_cameras_pixel_size_and_any_depth():
    frames = list(independent_frames(20, **SMALL))
    deep = [Frame(frame.pixels.astype(np.uint16) * 257, 65535) for frame in frames]
    model = learnt_from(frames)
    assert model.formation_index is None
    last, same = (assessments(replay(watching(model), each, 2))[-1] for each in (frames, deep))
    assert last.alarm is same.alarm is False
    assert same.formation_index == pytest.approx(last.formation_index, rel=1e-4)
    assert last.bands[3].reference == pytest.approx(last.bands[3].value, rel=0.03)


def test_frames_that_do_not_match_are_unscored_but_can_be_learnt(line):
    seen = replay(line.watch, list(independent_frames(8, width=200, height=200)), 1)
    assert not any(each.scored for each in seen)
    assert seen[-1].sample is not None
    assert seen[-1].spec.width == 200
    last = assessments(seen)[-1]
    assert "200×200" in last.mismatch
    assert last.alarm is None
    assert last.formation_index > 0


def test_a_step_at_every_scale_is_not_put_down_to_the_sensor():
    frames = list(independent_frames(20, **SMALL))
    middle = np.mean([frame.pixels for frame in frames])
    stronger = [Frame((1.15 * (f.pixels - middle) + middle).astype(np.uint8), 255) for f in frames]
    watch = FormationWatch(Optics(), ChartSettings(smallest_change_percent=30))
    watch.use(learnt_from(frames))
    replay(watch, frames, 6)
    assert assessments(replay(watch, stronger, 9, 6))[-1].alarm


def test_a_small_step_alarms_and_outlives_the_watch():
    line = Line(fps=20)
    line.run(5)
    last = line.run(15, step_percent=8)[-1]
    assert last.alarm
    assert "6–13 mm up" in last.diagnosis
    line.watch.use(line.model, last.memory)
    assert alarms(line.run(4, step_percent=8)) == {None, True}
