"""Frames as pictures for people."""

import cv2
import numpy as np

from formwatch.core.geometry import CameraGeometry
from formwatch_drivers.frame import Frame

_LONGEST_SIDE = 1024
_SAMPLE_SIDE_MM = 80
SAMPLE_RANGE = 0.2


def encode_jpeg(frame: Frame) -> bytes:
    """Encode a JPEG of screen size. Its brightness is the camera's own, so a dim lamp shows."""
    pixels = cv2.convertScaleAbs(frame.pixels, alpha=255 / frame.full_scale)
    scale = _LONGEST_SIDE / max(pixels.shape)
    if scale < 1:
        size = [max(1, round(side * scale)) for side in reversed(pixels.shape)]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


def encode_sample(frame: Frame, geometry: CameraGeometry) -> tuple[bytes, float | None]:
    """Encode the middle of a frame at a fixed contrast. Return it with its width in millimetres."""
    pixel_size_mm = geometry.pixel_size_mm
    x, y, width, height = geometry.region or (0, 0, *frame.pixels.shape[::-1])
    judged = frame.pixels[y : y + height, x : x + width]
    side = min(*judged.shape, round(_SAMPLE_SIDE_MM / pixel_size_mm) if pixel_size_mm else width)
    top, left = ((size - side) // 2 for size in judged.shape)
    light = judged[top : top + side, left : left + side] - np.float32(geometry.black_level)
    grey = 127.5 * (1 + (light / max(light.mean(), 1) - 1) / SAMPLE_RANGE)
    jpeg = encode_jpeg(Frame(grey.clip(0, 255).astype(np.uint8), 255))
    return jpeg, side * pixel_size_mm if pixel_size_mm else None
