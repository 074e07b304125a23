"""Settings that must be made before Paddle runs its first operation."""

from __future__ import annotations

import os


def choose_fast_matrix_kernels() -> None:
    """Paddle's MKL takes a path three times slower on AMD processors unless told that they have AVX2."""
    if "MKL_DEBUG_CPU_TYPE" in os.environ:
        return
    try:
        with open("/proc/cpuinfo", encoding="ascii", errors="replace") as info:
            first_core = info.read(8192)
    except OSError:
        return
    if "AuthenticAMD" in first_core and " avx2" in first_core:
        os.environ["MKL_DEBUG_CPU_TYPE"] = "5"


choose_fast_matrix_kernels()
