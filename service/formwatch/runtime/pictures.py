"""Frames as pictures for people."""

import cv2

from formwatch_drivers.frame import Frame

_LONGEST_SIDE = 1024


def encode_jpeg(frame: Frame) -> bytes:
    """Encode a JPEG of screen size. Its brightness is the camera's own, so a dim lamp shows."""
    pixels = cv2.convertScaleAbs(frame.pixels, alpha=255 / frame.full_scale)
    scale = _LONGEST_SIDE / max(pixels.shape)
    if scale < 1:
        size = [max(1, round(side * scale)) for side in reversed(pixels.shape)]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()
