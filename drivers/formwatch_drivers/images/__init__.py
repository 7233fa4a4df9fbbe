"""Image files: PNG, TIFF, BMP, JPEG and PNM, read correctly or refused by name."""

from formwatch_drivers.images.folders import list_classes, list_folder, list_images
from formwatch_drivers.images.gamma import light_table, parse_gamma
from formwatch_drivers.images.image import Image
from formwatch_drivers.images.page import MAX_PIXELS
from formwatch_drivers.images.reading import (
    ImageLike,
    as_image,
    common_bit_depth,
    decode_image,
    decode_pages,
    read_frame,
    read_image,
    read_pages,
)
from formwatch_drivers.images.writing import encode_frame, encode_image, write_frame, write_image

__all__ = [
    "MAX_PIXELS",
    "Image",
    "ImageLike",
    "as_image",
    "common_bit_depth",
    "decode_image",
    "decode_pages",
    "encode_frame",
    "encode_image",
    "light_table",
    "list_classes",
    "list_folder",
    "list_images",
    "parse_gamma",
    "read_frame",
    "read_image",
    "read_pages",
    "write_frame",
    "write_image",
]
