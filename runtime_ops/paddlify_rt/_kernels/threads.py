"""The threads that CPU kernels run on: those of the OpenMP runtime that Paddle's matrix products use."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os

# Paddle writes the number of threads that it starts with to this variable.
count = int(os.environ.get("OMP_NUM_THREADS", "1"))

# GNU's runtime hangs in a forked child once the parent has used it; Intel's starts afresh.
_runtimes = ["libiomp5.so", "libgomp.so.1"]


@functools.cache
def pool() -> int:
    """The address of the function that starts a parallel region, or 0 if no runtime is loaded."""
    for name in _runtimes:
        with contextlib.suppress(OSError, AttributeError):
            return ctypes.cast(ctypes.CDLL(name, os.RTLD_NOLOAD).GOMP_parallel, ctypes.c_void_p).value or 0
    return 0


def _after_fork() -> None:
    del _runtimes[1:]
    pool.cache_clear()


os.register_at_fork(after_in_child=_after_fork)
