"""A frame of paper, cut to a sheet and laid on a black mask or a light table."""

import cv2
import numpy as np

SHAPES = ("round", "skewed", "corner")
BEDS = {"black": 0.01, "light table": 0.93, "saturated light table": 1.0}


def sheet_mask(shape, kind, rng):
    height, width = shape
    y, x = np.ogrid[:height, :width]
    x, y = x - width * rng.uniform(0.48, 0.52), y - height * rng.uniform(0.48, 0.52)
    if kind == "round":
        return np.hypot(x, y) < 0.45 * min(shape)
    if kind == "corner":
        return (x < 0.3 * width) & (y < 0.3 * height)
    angle = np.radians(rng.uniform(3, 15) * rng.choice([-1, 1]))
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return (abs(along) < 0.38 * width) & (abs(across) < 0.33 * height)


def on_bed(frame, kind, bed, seed=0):
    """Return the pixels of the scene. The sheet's edge is blurred, and the bed has noise."""
    rng = np.random.default_rng(seed)
    shape, top = frame.pixels.shape, frame.full_scale
    paper = cv2.GaussianBlur(sheet_mask(shape, kind, rng).astype(np.float32), (0, 0), 1.5)
    light = top * (BEDS[bed] + (BEDS[bed] < 1) * 0.003 * rng.standard_normal(shape, np.float32))
    scene = paper * frame.pixels + (1 - paper) * light
    return scene.round().clip(0, top).astype(frame.pixels.dtype)
