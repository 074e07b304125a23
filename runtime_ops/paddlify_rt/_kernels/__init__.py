"""Loads the compiled kernels. Their C headers are under kernels/ in the source tree."""

from __future__ import annotations

import ctypes
import functools
import warnings
from ctypes import c_double, c_int32, c_int64, c_uint64, c_void_p
from pathlib import Path
from typing import Any

_LIBRARY = Path(__file__).with_name("libpaddlify_kernels.so")
_CUDA_LIBRARY = _LIBRARY.with_name("libpaddlify_kernels_cuda.so")

_REALS = (c_void_p, c_void_p, c_int64, c_int32)  # generator, array, count, element width
_TABLE = (c_void_p, c_int32, c_int64, c_int64, c_void_p)  # keys, whether real, rows, columns, order
_SIGNATURES: dict[str, tuple[Any, tuple[Any, ...]]] = {
    "paddlify_generator_bytes": (c_int64, ()),
    "paddlify_generator_seed": (None, (c_void_p, c_uint64)),
    "paddlify_generator_initial_seed": (c_uint64, (c_void_p,)),
    "paddlify_generator_state_bytes": (c_int64, ()),
    "paddlify_generator_save": (None, (c_void_p, c_void_p)),
    "paddlify_generator_load": (c_int32, (c_void_p, c_void_p)),
    "paddlify_uniform": (None, (*_REALS, c_double, c_double)),
    "paddlify_bernoulli": (None, (*_REALS, c_double)),
    "paddlify_exponential": (None, (*_REALS, c_double)),
    "paddlify_geometric": (None, (*_REALS, c_double)),
    "paddlify_cauchy": (None, (*_REALS, c_double, c_double)),
    "paddlify_log_normal": (None, (*_REALS, c_double, c_double)),
    "paddlify_normal_serial": (None, (*_REALS, c_double, c_double)),
    "paddlify_normal": (None, (*_REALS, c_double, c_double, c_int32)),
    "paddlify_integers": (None, (c_void_p, c_void_p, c_int64, c_int64, c_uint64, c_int32)),
    "paddlify_permutation": (None, (c_void_p, c_void_p, c_int64)),
    "paddlify_bernoulli_each": (None, _REALS),
    "paddlify_poisson_each": (None, _REALS),
    "paddlify_gamma_each": (None, _REALS),
    "paddlify_binomial_each": (None, (*_REALS, c_void_p)),
    "paddlify_sort_rows": (None, (*_TABLE, c_int32)),
    "paddlify_select_rows": (None, (*_TABLE, c_int64)),
}


@functools.cache
def library() -> ctypes.CDLL:
    """The kernel library, with typed entry points."""
    try:
        # PyDLL keeps the interpreter lock during a call. That makes each draw atomic among threads, and
        # leaves no lock of our own that a fork could inherit while it is held.
        loaded = ctypes.PyDLL(str(_LIBRARY))
    except OSError as error:
        raise ImportError(
            f"paddlify_rt cannot load its compiled kernels ({error}). "
            "Install paddlify for this platform, or build the checkout with CMake."
        ) from error
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


@functools.cache
def cuda_library() -> ctypes.CDLL | None:
    """The same tensor kernels for GPUs, if a toolkit was found when paddlify was built."""
    if not _CUDA_LIBRARY.exists():
        return None
    try:
        return ctypes.CDLL(str(_CUDA_LIBRARY))
    except OSError as error:
        warnings.warn(f"paddlify_rt cannot load its CUDA kernels ({error}), and takes slower routes", stacklevel=2)
        return None
