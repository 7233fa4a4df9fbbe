"""Multivariate statistical process control. Knows nothing of images."""
