from dataclasses import replace

import numpy as np
import pytest

from benchmarks.line import TIGHT, Line
from formwatch.analyzers.base import CameraSetup, Context
from formwatch.analyzers.image_quality import ImageQualityAnalyzer
from formwatch.analyzers.measuring import FrameMeter
from formwatch.core.geometry import CameraGeometry
from formwatch.core.names import Status
from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame

SMALL = {"width": 384, "height": 288, "fps": 12, "wander": 0}


@pytest.fixture(scope="module")
def model():
    return Line(**SMALL, seed=1).learn(5)


@pytest.fixture
def line(model):
    line = Line(**SMALL, settings=TIGHT)
    line.set(reference=model)
    assert line.run(1)[-1].status == Status.NORMAL
    return line


@pytest.fixture(scope="module")
def frames():
    camera = Line(**SMALL).camera
    return [camera.render(time_s) for time_s in range(24)]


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
        ("missed_strobe", 30, "strobe"),
        ("strobe", None, "strobe"),
        ("freeze", None, "frozen"),
        ("stuck_buffer", None, "frozen"),
        ("saturation", None, "saturation"),
        ("sheet_break", None, "no_sheet"),
        ("worn_wire", None, "reference"),
        ("droplet", None, None),
        ("seam", None, None),
    ],
)
def test_a_fault_is_named_and_neither_its_start_nor_its_end_alarms(line, fault, severity, expected):
    during = line.run(5, fault=fault, severity=severity)
    assert during[-1].faults == {expected} - {None}
    assert during[-1].status != Status.BETTER
    after = line.run(4)
    assert not any(each.alarms for each in during + after)
    assert after[-1].status == Status.NORMAL


@pytest.mark.parametrize(("percent", "width_mm"), [(10, 2), (-20, 8), (20, 30)])
def test_a_streak_is_no_fault_of_the_sensor_and_is_shown_as_left_out(line, percent, width_mm):
    seen = line.run(4, streak_percent=percent, streak_width_mm=width_mm)
    assert not any(each.faults or each.alarms for each in seen)
    assert seen[-1]["fixed_pattern_percent"] > abs(percent) / 20


@pytest.mark.parametrize("pixel_size_mm", [0.15, 0.25, 0.4])
def test_a_badly_worn_wire_is_neither_blur_nor_better_paper_and_hides_nothing(pixel_size_mm):
    line = Line(width=256, height=256, fps=9, pixel_size_mm=pixel_size_mm, settings=TIGHT)
    line.learn(5)
    worn = {"fault": "worn_wire", "severity": 200}
    last = line.run(4, **worn)[-1]
    assert (last.status, last.faults, last.alarms) == (Status.NORMAL, {"reference"}, {})
    assert line.run(3, step_octave=3, step_percent=60, **worn)[-1].alarms


def test_barring_in_step_with_the_frame_rate_is_not_fouling(line):
    mm_per_frame = line.base.speed_m_min / 0.06 / line.fps
    seen = line.run(4, periodic_percent=5, periodic_wavelength_mm=mm_per_frame / 200)
    assert seen[-1]["fixed_pattern_percent"] > 3
    assert not any(each.faults for each in seen)


@pytest.mark.parametrize("rms_percent", [2, 8])
def test_poor_paper_behind_a_smudge_still_alarms(line, model, rms_percent):
    smudged = line.run(3, fault="fouling", severity=rms_percent)[-1]["formation_index"]
    assert smudged == pytest.approx(model.formation_index, rel=0.05)
    assert line.run(3, formation="poor", fault="fouling", severity=rms_percent)[-1].alarms


@pytest.mark.parametrize("pixel_size_mm", [0.1, 0.2, 0.5, 0.8])
def test_poor_paper_behind_blur_alarms_or_has_no_verdict(pixel_size_mm):
    camera = {"width": 256, "height": 256, "fps": 9, "pixel_size_mm": pixel_size_mm}
    model = Line(**camera).learn(5)
    for sigma_px in 0.5, 0.75, 1, 1.5, 2, 4:
        line = Line(**camera)
        line.set(reference=model)
        last = line.run(3, formation="poor", fault="defocus", severity=sigma_px)[-1]
        assert last.alarms or not last.status.has_verdict, sigma_px


@pytest.mark.parametrize(
    ("fault", "severity"), [("defocus", 4), ("saturation", 120), ("strobe", None), ("fouling", 8)]
)
def test_a_sensor_fault_does_not_clear_a_true_alarm(line, fault, severity):
    assert line.run(3, formation="poor")[-1].alarms
    during = line.run(5, formation="poor", fault=fault, severity=severity)
    assert all(each.alarms for each in during + line.run(2, formation="poor"))


@pytest.mark.parametrize(
    ("fault", "expected"),
    [("strobe", "strobe"), ("freeze", "frozen"), ("fouling", "fouling"), ("none", None)],
)
def test_faults_are_reported_without_a_model(fault, expected):
    last = Line(**SMALL).run(3, fault=fault)[-1]
    assert last.faults == {expected} - {None}
    assert last["t2"] is None


def test_a_fault_outlives_a_change_of_model_and_is_not_cleared_by_a_sheet_break(line):
    line.run(3, fault="fouling")
    line.set(reference=None)
    assert line.run(0.7, fault="fouling")[-1].faults == {"fouling"}
    conditions = line.run(4, fault="sheet_break")[-1].results["image_quality"].alarms["sensor"]
    levels = {each.cause: each.level for each in conditions}
    assert levels["fouling"] > 1
    assert levels["lamp"] is None


def test_a_smudge_in_front_of_the_bare_wire_is_no_sheet(line):
    smudge = line.camera.render(0).pixels / 255 + 0.5
    line.run(0, fault="sheet_break")
    bare = [Frame((line.camera.render(t).pixels * smudge).astype(np.uint8), 255) for t in range(24)]
    assert line.feed(bare)[-1].status == Status.SHEET_BREAK


def test_one_missed_pulse_is_no_fault(line):
    seen = line.run(1 / line.fps, fault="strobe") + line.run(4)
    assert all(each.status == Status.NORMAL and not each.faults for each in seen)


@pytest.mark.parametrize("length", [2, 5, 12])
def test_a_short_loop_is_good_in_a_replay_and_frozen_on_a_live_camera(model, frames, length):
    replay, live = Line(**SMALL, live=False), Line(**SMALL)
    replay.set(reference=model)
    loop = frames[:length] * (60 // length)
    assert not any(each.faults or each.alarms for each in replay.feed(loop))
    assert live.feed(loop)[-1].faults == {"frozen"}


def test_lost_light_and_contrast_is_fouling_and_not_better_paper(line, frames):
    veiled = [Frame((0.4 * frame.pixels + 35).astype(np.uint8), 255) for frame in frames]
    replay = Line(**SMALL, live=False)
    replay.chain.next_context = line.chain.next_context
    last = replay.feed(veiled * 2)[-1]
    assert last.faults >= {"lamp", "fouling"}
    assert (last.alarms, last.status) == ({}, Status.NORMAL)


def test_an_even_glow_is_no_sheet_and_not_perfect_paper():
    noise = np.random.default_rng(0).normal(115, 1, (6, 288, 384))
    seen = Line(**SMALL).feed(Frame(each.astype(np.uint8), 255) for each in noise)
    assert seen[-1].status == Status.SHEET_BREAK


def test_blur_that_comes_and_goes_is_a_fault_until_it_stops(line):
    for _ in range(3):
        seen = line.run(1, formation="poor", fault="defocus", severity=4) + line.run(2)
    assert all(each.faults == {"focus"} and not each.status.has_verdict for each in seen)
    last = line.run(12)[-1]
    assert (last.status, last.faults) == (Status.NORMAL, set())


def test_a_blurred_stretch_gives_neither_a_low_index_nor_better_paper(line, model):
    seen = line.run(6, fault="defocus", severity=4)[1:] + line.run(8)
    assert Status.BETTER not in {each.status for each in seen}
    indices = [index for each in seen[:20] + seen[-1:] if (index := each["formation_index"])]
    assert min(indices) > 0.85 * model.formation_index


def with_coarse_wire(frames, pitch_px):
    rng = np.random.default_rng(0)
    for frame in frames:
        angles = 2 * np.pi * np.arange(len(frame.pixels)) / pitch_px + rng.uniform(0, 2 * np.pi)
        pixels = frame.pixels * (1 + 0.06 * np.sin(angles))[:, None]
        yield replace(frame, pixels=pixels.clip(0, frame.full_scale).astype(frame.pixels.dtype))


def test_a_new_coarse_wire_is_not_better_paper(line, model):
    frames = (line.camera.render(time_s) for time_s in range(96))
    last = line.feed(with_coarse_wire(frames, 7.95))[-1]
    assert (last.status, last.faults) == (Status.NORMAL, {"reference"})
    assert last["formation_index"] == pytest.approx(model.formation_index, rel=0.05)


def test_sharpness_falls_with_blur(line):
    values = [line.run(1, fault="defocus", severity=s)[-1]["sharpness"] for s in (0, 0.5, 1, 2)]
    assert values == sorted(values, reverse=True)


def test_the_region_and_the_edge_of_the_web_crop_the_frame(frames):
    meter = FrameMeter(CameraSetup(CameraGeometry(0.2, region=(30, 20, 300, 200))))
    whole = meter.measure(frames[0], Context())
    assert np.array_equal(whole.frame.pixels, frames[0].pixels[20:220, 30:330])
    assert (whole.origin, whole.spec.width, whole.spec.height) == ((30, 20), 300, 200)
    part = meter.measure(frames[1], Context(), (130, 20, 200, 200))
    assert (part.origin, part.frame.pixels.shape) == ((130, 20), (200, 200))
    assert (part.spec, part.invalid) == (whole.spec, None)
    assert meter.measure(frames[2], Context(), (300, 20, 30, 200)).invalid == "no_sheet"


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [
        (CameraGeometry(0.2, region=(300, 0, 200, 200)), "does not lie within the frame"),
        (CameraGeometry(0.03), "too little paper"),
    ],
)
def test_frames_that_cannot_work_are_refused(frames, geometry, cause):
    with pytest.raises(ImageError, match=cause):
        FrameMeter(CameraSetup(geometry)).measure(frames[0], Context())


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [
        (CameraGeometry(0.05, region=(0, 0, 256, 192)), "region is too small"),
        (CameraGeometry(10), "too coarse"),
        (CameraGeometry(0.2, wire_mark_below_mm=9), "wire_mark_below_mm"),
    ],
)
def test_settings_that_cannot_work_are_refused(geometry, cause):
    with pytest.raises(ValueError, match=cause):
        ImageQualityAnalyzer.is_enabled(CameraSetup(geometry), None)
