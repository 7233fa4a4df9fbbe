"""The Numba helpers. They live with the drivers, because the simulator compiles kernels too."""

from formwatch_drivers.jit import inlined, kernel, read_only, subroutine

__all__ = ["inlined", "kernel", "read_only", "subroutine"]
