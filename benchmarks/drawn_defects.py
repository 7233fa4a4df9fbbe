"""Paper and defects that share no code with the simulator, and a run of the defect analyzer."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from formwatch.analyzers.base import CameraSetup, Context, Window
from formwatch.analyzers.defects import DefectAnalyzer
from formwatch.analyzers.defects.totals import DefectTotals
from formwatch.analyzers.measuring import FrameMeter
from formwatch_drivers.frame import Frame


def paper(rng, shape, pixel_size_mm, contrast=0.05):
    """Return log-normal look-through about 1: grain, flocs and clouds."""
    density = np.zeros(shape, np.float32)
    for size_mm, share in (0.1, 0.5), (0.7, 0.75), (3.0, 0.43):
        step = max(int(size_mm / pixel_size_mm), 1)
        noise = rng.standard_normal((shape[0] // step + 2, shape[1] // step + 2), np.float32)
        layer = cv2.resize(cv2.GaussianBlur(noise, (0, 0), 0.8), shape[::-1], None, 0, 0, 2)
        density += share * layer / layer.std()
    return np.exp(contrast * density)


def draw(scene, x, y, area_px, light, stretch=1.0):
    """Draw an ellipse of this light, each pixel by the share of it that is covered."""
    down, across = np.sqrt(area_px / np.pi * stretch), np.sqrt(area_px / np.pi / stretch)
    top, left = max(int(y - down) - 1, 0), max(int(x - across) - 1, 0)
    patch = scene[top : int(y + down) + 2, left : int(x + across) + 2]
    rows, columns = ((np.arange(4 * size) + 0.5) / 4 for size in patch.shape)
    inside = np.hypot((top + rows[:, None] - y) / down, (left + columns - x) / across) < 1
    patch += inside.reshape(len(patch), 4, -1, 4).mean(axis=(1, 3)) * (light - patch)
    return scene


def expose(scene, full_scale=255, black_level=0, exposure=0.4):
    """Return the pixels of a scene under an uneven lamp."""
    y, x = (np.linspace(-1, 1, size, dtype=np.float32) for size in scene.shape)
    lamp = np.outer(1 - 0.08 * y * y, 1 + 0.1 * x - 0.12 * x * x)
    counts = np.minimum(black_level + exposure * full_scale * scene * lamp + 0.5, full_scale)
    return counts.astype(np.uint8 if full_scale == 255 else np.uint16)


@dataclass
class Run:
    totals: DefectTotals = field(default_factory=DefectTotals)
    events: list = field(default_factory=list)
    results: list = field(default_factory=list)
    flagged: list = field(default_factory=list)
    variations: list = field(default_factory=list)


def run(pictures, geometry, full_scale=255, speed_m_min=None, settings=None):
    """Analyse pictures taken at 60 frames a second, in windows of 20."""
    setup, found = CameraSetup(geometry), Run()
    meter, analyzer = FrameMeter(setup), DefectAnalyzer(setup, settings)
    analyzer.context = Context(speed_m_min=speed_m_min)

    def flush(n_frames):
        result = analyzer.flush(Window(n_frames / 60, n_frames))
        found.totals += result.totals
        found.events += result.events
        found.results.append(result)

    for count, pixels in enumerate(pictures, 1):
        measured = meter.measure(Frame(pixels, full_scale, (count - 1) / 60), analyzer.context)
        analyzer.process(measured)
        found.flagged.append(measured.has_defect)
        found.variations.append(measured.measurement.variation)
        if count % 20 == 0:
            flush(20)
    if count % 20:
        flush(count % 20)
    return found
