from dataclasses import replace

import numpy as np
import pytest

from benchmarks.any_camera import failures, random_line
from benchmarks.line import TIGHT, Line
from formwatch.analyzers.base import Analyzer, Result
from formwatch.core.alarm_rules import NotJudged
from formwatch.core.geometry import CameraGeometry
from formwatch.core.names import Status
from formwatch.formation.feature_spec import Optics
from formwatch.formation.learning import learn_model
from formwatch.formation.sample import Sampler
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import list_images, read_frame

SMALL = {"width": 256, "height": 192, "fps": 15, "wander": 0}


def learnt_line(**options):
    line = Line(**SMALL | options)
    line.model = line.learn(4)
    assert line.run(1)[-1].status == Status.NORMAL
    return line


@pytest.fixture
def line():
    return learnt_line()


def mean_index(readings):
    return np.mean([each["formation_index"] for each in readings])


def alarmed(readings):
    return any(each.alarms for each in readings)


@pytest.mark.parametrize(
    ("formation", "said"), [("poor", "flocs of "), ("cloudy", " mm up "), ("bad", " mm up ")]
)
def test_bad_formation_alarms_in_3_s_says_why_and_clears(line, formation, said):
    last = line.run(3, formation=formation)[-1]
    assert said in last.alarms["formation"]
    assert said in last["diagnosis"]
    assert last["t2"] > last["t2_limit"] or last["q"] > last["q_limit"]
    parts = last.results["formation"].details["contributions"]
    assert sum(part.t2 for part in parts) == pytest.approx(last["t2"])
    assert last["formation_index"] > line.model.formation_index
    recovery = line.run(12)
    assert not recovery[-1].alarms
    assert not any(each.faults for each in recovery)


def test_better_paper_is_reported_as_that(line):
    better = line.run(8, formation="better")
    assert better[-1].status == Status.BETTER
    assert better[-1]["diagnosis"].startswith("better than the reference")
    after = line.run(10)
    assert not alarmed(better + after)
    assert (after[-1].status, after[-1]["diagnosis"]) == (Status.NORMAL, None)


@pytest.mark.parametrize("seed", range(4))
def test_any_camera(seed):
    line, camera = random_line(seed, max_pixels=2e5, max_pixels_per_s=1.5e6)
    assert not list(failures(line)), camera


def test_small_flocs_alarm_with_coarse_pixels():
    line = learnt_line(pixel_size_mm=0.9)
    assert "flocs of 1.8–" in line.run(3, step_octave=3, step_percent=70)[-1].alarms["formation"]


def test_shot_noise_in_dim_light_is_not_formation():
    line = learnt_line(pixel_size_mm=0.5, settings=TIGHT)
    line.set(index_limit=1.08 * line.model.formation_index)
    assert not alarmed(line.run(8, fault="dim_lamp", severity=70))
    assert line.run(3, formation="poor", fault="dim_lamp", severity=70)[-1].alarms


@pytest.mark.parametrize("period_s", [0, 2])
def test_bad_paper_that_comes_and_goes_is_in_the_index_and_alarms(line, period_s):
    good = line.model.formation_index
    bad = mean_index(Line(**SMALL).run(3, formation="bad"))
    line.set(index_limit=1.15 * good)
    seen = line.run(14, formation="bad", intermittent_percent=40, intermittent_period_s=period_s)
    assert mean_index(seen[-18:]) == pytest.approx(np.sqrt(0.6 * good**2 + 0.4 * bad**2), rel=0.04)
    assert "intermittent" in seen[-1].alarms["formation"]
    assert "index_limit" in seen[-1].alarms


@pytest.mark.parametrize("pixel_size_mm", [0.2, 0.5])
@pytest.mark.parametrize(
    "learnt_with", [{"fault": "fouling", "severity": 3}, {"streak_percent": -9}]
)
def test_no_reference_moves_the_index(pixel_size_mm, learnt_with):
    camera = SMALL | {"pixel_size_mm": pixel_size_mm}
    model = Line(**camera).learn(4, **learnt_with)
    alone, judged = Line(seed=1, **camera), Line(seed=1, **camera)
    judged.set(reference=model)
    index, seen = mean_index(alone.run(6)), judged.run(6)
    assert mean_index(seen) == pytest.approx(index, rel=0.01)
    assert model.formation_index == pytest.approx(index, rel=0.02)
    assert not alarmed(seen)
    (warning,) = model.warnings
    assert ("clean the window" in warning) == ("fault" in learnt_with)


def test_a_clean_reference_has_no_warning(line):
    assert line.model.warnings == ()


@pytest.mark.parametrize("pixel_size_mm", [0.1, 0.2, 0.5])
def test_a_doubled_wire_mark_is_not_in_the_index(pixel_size_mm):
    usual, doubled = (
        mean_index(Line(**SMALL, pixel_size_mm=pixel_size_mm).run(4, **conditions))
        for conditions in ({}, {"fault": "worn_wire", "severity": 100})
    )
    assert doubled == pytest.approx(usual, rel=0.02)


def test_a_weak_lamp_does_not_switch_off_the_index_limit(line):
    line.set(index_limit=1.15 * line.model.formation_index)
    dim = {"fault": "dim_lamp", "severity": 20}
    last = line.run(8, formation="poor", **dim)[-1]
    assert "index_limit" in last.alarms
    assert last.faults == {"lamp"}
    assert "index_limit" not in line.run(12, **dim)[-1].alarms


def test_what_nothing_can_judge_is_said_so():
    alarms = Line(**SMALL).run(1)[-1].results["formation"].alarms
    assert {type(each) for each in alarms.values()} == {NotJudged}
    coarse = Line(**SMALL, pixel_size_mm=1)
    coarse.set(index_limit=4)
    assert (
        "no formation index" in coarse.run(1)[-1].results["formation"].alarms["index_limit"].reason
    )


def test_a_step_that_arrives_during_a_sheet_break_is_seen_and_outlives_a_restart():
    line = learnt_line(settings=TIGHT, width=512, height=384, fps=12)
    line.run(6)
    step = {"step_octave": 3, "step_percent": 8}
    line.run(1, fault="sheet_break")
    line.set(suppressed=True)
    line.run(2, **step)
    line.set(suppressed=False)
    seen = line.run(18, **step)
    assert "step" in seen[-1].alarms["formation"]

    restarted = Line(**SMALL | {"settings": TIGHT, "width": 512, "height": 384})
    restarted.formation.restore([s for each in seen if (s := each.results["formation"].state)][-1])
    restarted.set(reference=line.model, reference_id=1)
    assert restarted.run(6, **step)[-1].alarms


class BrightPixelFinder(Analyzer):
    name, order = "defects", 20

    def process(self, frame):
        frame.has_defect = frame.measurement.saturated_share > 0

    def flush(self, window):
        return Result()


def test_frames_with_defects_are_left_out_and_counted():
    line = learnt_line(others=[BrightPixelFinder])
    some = line.run(10, defect="hole", defect_size_mm=15, defect_period_s=0.2)
    assert not alarmed(some)
    assert mean_index(some) == pytest.approx(line.model.formation_index, rel=0.03)
    assert 15 < some[-1]["defect_frames_percent"] < 34

    flood = line.run(4, defect="hole", defect_size_mm=15, defect_period_s=0.01)
    assert not alarmed(flood)
    assert not flood[-1].status.has_verdict
    assert flood[-1]["formation_index"] is None


class KnownBarring(BrightPixelFinder):
    name, order = "spectrum", 40

    def flush(self, window):
        return Result({"barring_wavelength_mm": 9.0, "barring_percent": 4.0})


def test_barring_is_called_barring():
    line = learnt_line(others=[KnownBarring])
    barred = {"periodic_percent": 4, "periodic_wavelength_mm": 9}
    assert line.run(3, **barred)[-1].alarms["formation"] == "barring of 4.0% with a period of 9 mm"
    assert "flocs" in line.run(3, formation="bad", degree=2, **barred)[-1]["diagnosis"]


def test_one_frame_raises_no_alarm_at_a_low_frame_rate_but_two_do():
    line = Line(**SMALL | {"fps": 0.2})
    line.learn(200)
    assert not alarmed(line.run(50) + line.run(5, formation="bad", degree=2) + line.run(100))
    assert line.run(10, formation="bad", degree=2)[-1].alarms


def test_a_gap_in_time_does_not_count_towards_the_delay(line):
    seen = line.run(0.5, formation="bad")
    line.time_s += 600
    assert not alarmed(seen + line.run(0.4, formation="bad") + line.run(2))


def test_a_reference_judges_another_frame_size_but_not_another_scale(line):
    wider = Line(**SMALL | {"width": 320, "height": 160})
    wider.set(reference=line.model)
    good = wider.run(4)
    assert not any(each.alarms or each.faults for each in good)
    assert good[-1].status == Status.NORMAL
    assert wider.run(3, formation="poor")[-1].alarms

    coarser = Line(**SMALL, pixel_size_mm=0.25)
    coarser.set(reference=line.model)
    last = coarser.run(1)[-1]
    assert (last.status, last.faults, last["t2"]) == (Status.MODEL_MISMATCH, {"reference"}, None)
    assert last["formation_index"] > 0
    assert last.results["formation"].samples is not None


def test_a_format_1_reference_goes_on_and_is_relearnt_with_the_right_levels():
    line = Line(**SMALL, pixel_size_mm=0.9)
    frames = [line.camera.render(time_s) for time_s in range(30)]
    old = replace(line.chain.meter.spec_for(frames[0], None), levels=5, wire_levels=2)
    sampler = Sampler(old)
    rows = [sampler.sample(f, sampler.measure(f))[: sampler.columns.mark.start] for f in frames]
    line.set(reference=learn_model(rows, range(30), old, grade="any", source="camera"))
    last = line.run(2)[-1]
    assert (last.status, last.results["formation"].samples.spec) == (Status.NORMAL, old)

    line.set(learning=True)
    last = line.run(1)[-1]
    assert last.results["formation"].samples.spec.wire_levels == 0
    assert not last.faults


def test_a_model_with_no_pixel_size_takes_the_cameras_and_any_bit_depth():
    source = Line(**SMALL, geometry=CameraGeometry())
    model = source.learn(4)
    assert (model.spec.optics, model.formation_index) == (Optics(), None)
    frames = [source.camera.render(time_s) for time_s in range(20)]
    deep = [Frame(frame.pixels.astype(np.uint16) * 257, 65535) for frame in frames]
    indices = []
    for each in frames, deep:
        line = Line(**SMALL)
        line.set(reference=model)
        last = line.feed(each)[-1]
        assert last.status == Status.NORMAL
        indices.append(last["formation_index"])
    assert indices[0] == pytest.approx(indices[1], rel=1e-3)


def test_real_textures_alarm_only_when_they_change(outside_data):
    crazing, patches, scale = (
        [read_frame(path) for path in list_images(outside_data / "steel_textures" / name)]
        for name in ("crazing", "patches", "rolled-in_scale")
    )
    for own in crazing, patches, scale:
        line = Line(live=False, geometry=CameraGeometry(), width=64, height=64)
        line.learn(frames=own * 4)
        seen = line.feed(own * (480 // len(own)))
        assert not any(each.alarms or each.faults for each in seen)
        assert seen[-1].status == Status.NORMAL
    assert line.feed(crazing * (180 // len(crazing)))[-1].alarms
