"""Spares results the cost of faulting in fresh memory, which takes longer than most kernels do."""

from __future__ import annotations

import ctypes
import mmap

_LIBC = ctypes.CDLL(None)
_LARGEST_REUSED = 31 << 20  # Bytes. glibc's own ceiling is 32 MiB.


def ask_for_huge_pages(start: int, size: int) -> None:
    """As NumPy does."""
    if hasattr(mmap, "MADV_HUGEPAGE"):
        skipped = -start % mmap.PAGESIZE
        _LIBC.madvise(ctypes.c_void_p(start + skipped), ctypes.c_size_t(size - skipped), mmap.MADV_HUGEPAGE)


def reuse_freed_blocks() -> None:
    """glibc maps each large block afresh until it has seen a larger one freed.

    Paddle's blocks never teach it that: they are aligned to pages, so they count as smaller when they are freed than
    when they are asked for. Unlike `mallopt`, this leaves a user's own MALLOC_ settings in force.
    """
    allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(("malloc", _LIBC))
    _LIBC.free(ctypes.c_void_p(allocate(_LARGEST_REUSED)))
