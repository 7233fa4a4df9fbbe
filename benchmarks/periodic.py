"""Periodic variation along MD: the real record, weak pulsations, aliases, false peaks and cost.

Every run has a 0.2% error in the speed, 1 ms of timing jitter, 2% of frames dropped and 1% of flash
flicker. The record is real. The camera, the flocs and the pulsations are simulated.
"""

import argparse
import itertools
import time

import numpy as np
from scipy import ndimage, signal
from threadpoolctl import threadpool_limits

from benchmarks.md_profiles import (
    RECORD_STEP_MM,
    Machine,
    alarm_levels,
    recorded,
    sine,
    spectrum_of,
)
from benchmarks.targets import OUTSIDE_DATA, finish, report
from formwatch.analyzers.base import Context
from formwatch.analyzers.chain import AnalyzerChain
from formwatch.analyzers.measuring import FrameMeter
from formwatch.core.geometry import MachineElement
from formwatch_drivers.frame import Frame

ROLLS = {"large roll": MachineElement(0.224), "small roll": MachineElement(0.115)}
ROLL_PEAKS_MM = {"large roll": 703.0, "small roll": 363.0}
LISTED_LONG_PEAK_MM = 36_600.0
LONG_PEAK_BAND_MM = 30_000, 40_000
CD_MM = 13


def film(machine, duration_s, variation):
    """Pass 8-bit pictures, not profiles, through the measurement and the analyzer."""
    chain = AnalyzerChain(FrameMeter(machine.analyzer.setup), [machine.analyzer])
    chain.next_context = Context(speed_m_min=machine.speed_m_min * (1 + machine.speed_error))
    shape = 64, machine.length_px, max(round(CD_MM / machine.pixel_size_mm), 64)
    flocs = np.random.default_rng(0).standard_normal(shape, np.float32)
    flocs = ndimage.gaussian_filter(flocs, 1 / machine.pixel_size_mm, mode="wrap", axes=(1, 2))
    # The profile already has the flocs' mean along CD. These would repeat every 64 frames.
    flocs -= flocs.mean(axis=2, keepdims=True)
    textures, results = itertools.cycle(1 + 0.04 * flocs / flocs.std()), []
    for _ in range(int(duration_s / 2)):
        times_s, profiles = machine.profiles(2, variation)
        for time_s, profile in zip(times_s, profiles.astype(np.float32), strict=True):
            pixels = (profile[:, None] * next(textures)).astype(np.uint8)
            pixels = pixels if machine.md_axis == "vertical" else pixels.T.copy()
            if window := chain.add(Frame(pixels, 255, time_s))[1]:
                results.append((time_s, window.results["spectrum"]))
    return results


def long_peak_of(record):
    """Return the centre of the record's own broad peak, from all of its samples."""
    per_mm, power = signal.periodogram(record, 1 / RECORD_STEP_MM)
    band = (per_mm > 1 / LONG_PEAK_BAND_MM[1]) & (per_mm < 1 / LONG_PEAK_BAND_MM[0])
    return 1 / np.average(per_mm[band], weights=power[band])


def real_record(record, everything):
    own_mm = long_peak_of(record)
    report("record: centre of its broad long peak, from every sample", own_mm / 1000, "m")
    sizes = (0.1, 0.2, 0.3, 0.4, 0.5) if everything else (0.1, 0.2, 0.5)
    cases = list(itertools.product(sizes, (480, 800, 960), ("vertical", "horizontal")))
    if not everything:
        cases = [cases[2 * index + index % 2] for index in range(len(cases) // 2)]
    roll_errors, long_mm, n_false, n_alarms = [], [], 0, 0
    for seed, (pixel_size_mm, speed_m_min, md_axis) in enumerate(cases):
        machine = Machine(
            speed_m_min,
            pixel_size_mm=pixel_size_mm,
            md_axis=md_axis,
            length_px=576 if md_axis == "vertical" else 768,
            direction=(-1) ** (seed // 2),
            elements=ROLLS,
            seed=seed,
        )
        duration_s = (len(record) * RECORD_STEP_MM / 1000 - 2) / speed_m_min * 60
        results = film(machine, duration_s, recorded(record))
        peaks = spectrum_of(results).peaks
        shown = ", ".join(
            f"{p.wavelength_mm / 1000:.4g} m {p.element or ''}".strip() for p in peaks
        )
        print(f"    {pixel_size_mm} mm, {speed_m_min} m/min, {md_axis}: {shown}")
        for peak in peaks:
            if peak.harmonic == 1:
                roll_errors.append(abs(peak.wavelength_mm / ROLL_PEAKS_MM[peak.element] - 1))
            elif LONG_PEAK_BAND_MM[0] < peak.wavelength_mm < LONG_PEAK_BAND_MM[1]:
                long_mm.append(peak.wavelength_mm)
        ever = {p for _, r in results if r.details for p in r.details["spectrum"].peaks}
        others = {
            float(f"{peak.wavelength_mm:.2g}")
            for peak in ever
            if not peak.element and not 30_000 < peak.wavelength_mm < 40_000
        }
        if others:
            print("        also reported, in mm:", *others)
        n_false += len(others)
        n_alarms += alarm_levels(results).max() > 1
    runs, long_mm = len(cases), np.array(long_mm)
    report("record: rolls found and named", 50 * len(roll_errors) / runs, "%", at_least=100)
    report("record: largest error of a roll's wavelength", 100 * max(roll_errors), "%", at_most=1)
    report("record: long peak found", 100 * len(long_mm) / runs, "%", at_least=100)
    for name, true_mm in ("its own centre", own_mm), ("36.6 m", LISTED_LONG_PEAK_MM):
        error = 100 * np.abs(long_mm / true_mm - 1).max()
        report(f"record: largest error of the long peak, from {name}", error, "%", at_most=1)
    report("record: aliases and other peaks reported at any time", n_false, at_most=0)
    report("record: runs with an alarm", n_alarms, at_most=0)


def random_machine(rng, **fixed):
    chosen = {
        "speed_m_min": rng.uniform(480, 1500),
        "pixel_size_mm": rng.uniform(0.1, 0.5),
        "md_axis": rng.choice(["vertical", "horizontal"]),
        "direction": rng.choice([-1, 1]),
        "seed": rng.integers(2**31),
    }
    return Machine(**chosen | fixed)


def pulsations(count, wander):
    """Start a 0.5% pulsation of a random wavelength on a random machine."""
    rng, delays_s, errors, missed = np.random.default_rng(1), [], [], []
    for _ in range(count):
        machine, wavelength_mm = random_machine(rng, wander=wander), 2 * 50_000 ** rng.random()
        machine.run(rng.uniform(40, 57))
        start_s, results = machine.time_s, machine.run(60, sine(0.5, wavelength_mm))
        found = [r.values.get("periodic_percent") or 0 for _, r in results]
        if not found[-1]:
            missed.append(round(wavelength_mm))
            continue
        delays_s.append(results[np.flatnonzero(found)[0]][0] - start_s)
        errors += [abs(p.wavelength_mm / wavelength_mm - 1) for p in spectrum_of(results).peaks]
    name = f"0.5% pulsation, light drifting by {wander:.1%}"
    report(f"{name}: found within a minute", 100 * len(delays_s) / count, "%", at_least=100)
    if missed:
        print("    missed, in mm:", *sorted(missed))
    report(f"{name}: median time to find it", np.median(delays_s), "s")
    report(f"{name}: given a wavelength", 100 * len(errors) / len(delays_s), "%")
    report(f"{name}: median error of the wavelength", 100 * np.median(errors), "%")


def aliases(count):
    """Mix three sines at frame rates from 0.2 to 200, and look for a wavelength that is wrong."""
    rng, n_reported, wrong = np.random.default_rng(2), 0, []
    for _ in range(count):
        fps = 0.2 * 1000 ** rng.random() ** 0.5
        machine = random_machine(rng, fps=fps, elements=ROLLS, dropped=0.2 * rng.random())
        true_mm = 10 * 5000 ** rng.random(3)
        sines = [sine(0.3 * 27 ** rng.random(), each) for each in true_mm]
        results = machine.run(min(max(40, 600 / fps), 4000 / fps), *sines)
        ever = {p for _, r in results if r.details for p in r.details["spectrum"].peaks}
        n_reported += len(spectrum_of(results).peaks)
        errors = {p.wavelength_mm: np.abs(p.wavelength_mm / true_mm - 1).min() for p in ever}
        if others := [mm for mm, error in errors.items() if error > 0.1]:
            wrong.append(f"{fps:.3g} fps: {others[0]} mm, from {true_mm.round(1)}")
    report("three sines, 0.2 to 200 fps: given a wavelength", 100 * n_reported / 3 / count, "%")
    report("three sines: runs that ever showed a wavelength 10% wrong", len(wrong), at_most=0)
    for each in wrong:
        print("   ", each)


def false_peaks(hours):
    """Count the peaks on paper that has none. Its noise is raised, so that any would be listed."""
    count, alarms, shown = 0, 0, False
    machine = Machine(length_px=192, pixel_size_mm=0.5, formation=0.1, wander=0.02, elements=ROLLS)
    for _ in range(round(6 * hours)):
        results = machine.run(600)
        alarms += alarm_levels(results).max() > 1
        for _, result in results:
            shows = bool(result.values.get("periodic_percent"))
            count, shown = count + (shows and not shown), shows
    report(f"false peaks a day, from {hours:g} hours", count * 24 / hours, at_most=1)
    report("ten-minute periods with a false alarm", alarms, at_most=0)


def cost(record):
    machine = Machine(elements=ROLLS)
    machine.run(300, recorded(record))
    process, flush, steps_s = machine.analyzer.process, machine.analyzer.flush, []
    frames = machine.profiles(120, recorded(record))
    start_s = time.thread_time()
    machine.feed(*frames)
    report("CPU time a frame", 1e6 * (time.thread_time() - start_s) / len(frames[0]), "µs")

    def timed(step):
        def run(argument):
            start_s = time.thread_time()
            result = step(argument)
            steps_s.append(time.thread_time() - start_s)
            return result

        return run

    machine.analyzer.process, machine.analyzer.flush = timed(process), timed(flush)
    machine.run(120, recorded(record))
    report("longest step", 1000 * max(steps_s), "ms", at_most=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="all cases; about half an hour")
    is_long = parser.parse_args().long
    transmission = np.loadtxt(OUTSIDE_DATA / "paper_machine" / "md_transmission.csv")
    with threadpool_limits(1):
        real_record(transmission, is_long)
        for wander in 0, 0.005:
            pulsations(200 if is_long else 20, wander)
        aliases(400 if is_long else 40)
        false_peaks(72 if is_long else 3)
        cost(transmission)
    finish()
