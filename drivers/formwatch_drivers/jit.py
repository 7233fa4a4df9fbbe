"""How the project compiles with Numba: without the GIL, and once per installation.

Numba's cache does not notice a change in a kernel called from another file, so kernels that call
each other share a module. Each new mix of argument types is compiled afresh, which takes seconds.
"""

import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Scalar = TypeVar("Scalar", bound=np.generic)

# Enough to vectorise sums and fuse multiply-adds; NaN and infinity keep their meaning.
_FASTMATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep the result on disk."""
    compiled: Any = _compile(function)
    try:
        compiled._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
    except RuntimeError:  # Neither the installation nor the home folder can be written to.
        if folder := _private_folder():
            numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
            compiled._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
    return cast(Function, compiled)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call, which is quicker. Its callers cache it."""
    return _compile(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """Like `subroutine`, for the body of a hot loop: never a call, and it may not allocate."""
    return _compile(function, no_cpython_wrapper=True, forceinline=True, _nrt=False)


def read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    """Return a contiguous, read-only view, so that one compiled kernel serves all arrays."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


class _QuickCache(FunctionCache):
    """Numba's cache, without the loading of a compiler that a cache hit never uses.

    This overrides a private method. The public `cache=True` would make every short command slower:
    `benchmarks/signature.py` measures by how much.
    Kernels on numbers and arrays need only the allocator. Sets and dictionaries would need more.
    """

    _load_overload: Callable[[Any, Any], Any]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


def _compile(function: Function, **options: Any) -> Function:
    # NumPy's error model leaves out the test for division by zero, which would stop vectorisation.
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(function, nogil=True, fastmath=_FASTMATH, **options))


def _private_folder() -> Path | None:
    """Find a temporary folder that nobody else can write to, since the cache holds code."""
    try:
        folder = Path(tempfile.gettempdir(), f"formwatch-kernels-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError:
        return None
    private = status.st_uid == os.getuid() and status.st_mode == stat.S_IFDIR | 0o700
    return folder if private else None
