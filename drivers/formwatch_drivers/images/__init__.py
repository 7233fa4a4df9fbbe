"""Image files: PNG, TIFF, BMP, JPEG and PNM, read correctly or refused by name."""

from formwatch_drivers.images.folders import list_classes, list_images
from formwatch_drivers.images.reading import (
    MAX_PIXELS,
    Image,
    decode_image,
    read_frame,
    read_image,
)
from formwatch_drivers.images.writing import encode_frame, encode_image, write_frame, write_image

__all__ = [
    "MAX_PIXELS",
    "Image",
    "decode_image",
    "encode_frame",
    "encode_image",
    "list_classes",
    "list_images",
    "read_frame",
    "read_image",
    "write_frame",
    "write_image",
]
