"""Multivariate statistical process control. Its functions take arrays, not images."""
