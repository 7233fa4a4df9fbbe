"""The signature against PyWavelets and OpenCV, on one core, over frames that are all different."""

import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial

import cv2
import numpy as np
import pywt

from benchmarks.targets import finish, in_new_process, race, report
from formwatch import signature
from formwatch.texture.signature import measure

LEVELS = 5


def with_pywavelets(frame, wavelet):
    with warnings.catch_warnings(action="ignore"):  # It warns when the filter outgrows a band.
        coarse, *details = pywt.wavedec2(frame.astype(np.float32), wavelet, "periodization", LEVELS)
    bands = [band for level in reversed(details) for band in level]
    return [band.std(ddof=1) for band in (*bands, coarse)]


def with_opencv(frame, wavelet):
    """The quickest way we found: columns first, so that only every other row is filtered along.

    That is twice as quick as `sepFilter2D` for each band. Filters cannot wrap, so we pad first.
    """
    bank = pywt.Wavelet(wavelet)
    filters, margin = np.float32([bank.dec_lo, bank.dec_hi])[:, ::-1].copy(), bank.dec_len // 2 - 1
    coarse, deviations = frame, []
    for _ in range(LEVELS):
        height, width = coarse.shape
        if height % 2 or width % 2:
            coarse = cv2.copyMakeBorder(coarse, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        padded = cv2.copyMakeBorder(coarse, *[margin] * 4, cv2.BORDER_WRAP)
        padded = padded.astype(np.float32, copy=False)
        halves = [cv2.filter2D(padded, -1, f[:, None], anchor=(0, 0))[:height:2] for f in filters]
        coarse, *details = (
            np.ascontiguousarray(cv2.filter2D(half, -1, f[None], anchor=(0, 0))[:, :width:2])
            for f in filters
            for half in halves
        )
        deviations += map(deviation, details)
    return [*deviations, deviation(coarse)]


def deviation(band):
    return cv2.meanStdDev(band)[1].item() * (band.size / (band.size - 1)) ** 0.5


def corrected(frame, wavelet):
    return measure(frame, np.iinfo(frame.dtype).max, wavelet=wavelet)


def compare(width, height, count, dtype=np.uint8, wavelet="db4", *, also=(), at_least=None):
    """Race on `count` frames of noise; the time taken does not depend on what they show."""
    rng = np.random.default_rng(0)
    top = 4096 if dtype == np.uint16 else 256
    frames = [rng.integers(0, top, (height, width), np.uint16).astype(dtype) for _ in range(count)]
    ours = signature(frames[0], wavelet)
    for peer in {with_pywavelets, *also} - {corrected}:
        np.testing.assert_allclose(peer(frames[0], wavelet), ours, rtol=1e-3)

    def run(method):
        for frame in frames:
            method(frame, wavelet)

    methods = signature, with_pywavelets, *also
    seconds = race({method: partial(run, method) for method in methods}, 7 if at_least else 3)
    name = f"{width}×{height} {np.dtype(dtype)} {wavelet}"
    report(f"{name}: signature", 1e3 * seconds[signature] / count, "ms")
    for peer, label in (with_pywavelets, "PyWavelets"), (with_opencv, "OpenCV"):
        if peer in seconds:
            report(f"{name}: {label}", 1e3 * seconds[peer] / count, "ms")
            ratio, target = seconds[peer] / seconds[signature], (at_least or {}).get(peer)
            report(f"{name}: signature against {label}", ratio, "times", at_least=target)
    if corrected in seconds:
        report(f"{name}: corrected signature", 1e3 * seconds[corrected] / count, "ms")
        ratio = seconds[corrected] / seconds[signature]
        report(f"{name}: corrected against raw", ratio, "times", at_most=1.3)


def start_up(name, statement):
    """Time a statement in a process with an empty cache, and then in a second one."""
    program = (
        "import time, numpy as np; from formwatch.texture.signature import prepare, signature\n"
        f"start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    )
    with tempfile.TemporaryDirectory() as cache:
        for which in "first start, compiling", "later starts, loading":
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            seconds = subprocess.check_output([sys.executable, "-c", program], env=environment)
            report(f"{name}: {which}", float(seconds), "s")


def cache_loading():
    """Compare our loading of cached kernels with Numba's own, in a command's first signature."""
    use = "import numpy as np, formwatch; formwatch.signature(np.eye(64, dtype='u1'), levels=2)"
    stock = "import formwatch_drivers.jit as jit; jit._QuickCache = jit.FunctionCache; "
    programs = {"ours": use, "Numba's": stock + use}
    runs = {name: partial(in_new_process, program) for name, program in programs.items()}
    for name, seconds in race(runs, 3).items():
        report(f"a process that takes one signature, cache loading: {name}", seconds, "s")


def favour_the_peers():
    """Free a large block, after which glibc keeps memory for reuse.

    Otherwise the peers, with their many temporary arrays, would spend up to two thirds of their
    time on page faults.
    """
    np.empty(30 * 2**20, np.uint8)


def main():
    cv2.setNumThreads(1)
    favour_the_peers()
    both = with_opencv, corrected
    compare(768, 576, 64, also=both, at_least={with_pywavelets: 30, with_opencv: 10})
    compare(2448, 2048, 8, also=both, at_least={with_pywavelets: 45})
    compare(200, 200, 64, also=[corrected])
    compare(1023, 771, 16, also=[corrected])
    compare(6144, 4096, 1, also=[corrected])
    compare(768, 576, 32, np.uint16, also=[corrected])
    compare(6144, 4096, 1, np.uint16, also=[corrected])
    for dtype in np.float32, np.float64:
        compare(768, 576, 16, dtype)
    for wavelet in "haar", "db2", "coif1", "bior4.4", "db6", "sym8":
        compare(768, 576, 32, wavelet=wavelet)
    start_up("signature", "signature(np.random.default_rng(0).integers(0, 256, (576, 768), 'u1'))")
    start_up("corrected signature", "prepare('db4', np.uint8)")
    cache_loading()
    finish()


if __name__ == "__main__":
    main()
