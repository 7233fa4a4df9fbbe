"""How every benchmark times things and reports against its targets."""

import subprocess
import sys
import time
from pathlib import Path

OUTSIDE_DATA = Path(__file__).parents[2] / "shared" / "data"

# The peak is read from /proc, since getrusage would give that of the parent process.
PEAK = """
import atexit, re, sys
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024 / 1e6
before = 0
atexit.register(lambda: print(peak() - before, file=sys.stderr))
"""
COMMAND = "from formwatch.cli.main import main; main()"

_missed = []


def report(name, value, unit="", *, at_least=None, at_most=None):
    """Print one figure, with its target if it has one."""
    line = f"{name:<72}{value:>11.5g} {unit:<9}"
    if at_least is not None or at_most is not None:
        met = value >= at_least if at_most is None else value <= at_most
        target = f">= {at_least:g}" if at_most is None else f"<= {at_most:g}"
        line += f"target {target}: {'met' if met else 'MISSED'}"
        if not met:
            _missed.append(name)
    print(line.rstrip(), flush=True)


def finish():
    """Exit with status 1 if any target was missed."""
    sys.exit(1 if _missed else 0)


def race(contenders, rounds=7):
    """Return each contender's median seconds. They take turns, so that all meet the same noise."""
    times = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, run in contenders.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    return {name: sorted(taken[1:])[rounds // 2] for name, taken in times.items()}


def in_new_process(code, *arguments):
    """Return the seconds and the peak megabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-c", PEAK + code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, float(done.stderr.split()[-1])
