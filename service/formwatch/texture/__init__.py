"""Wavelet texture of a frame: arrays in, arrays out."""
