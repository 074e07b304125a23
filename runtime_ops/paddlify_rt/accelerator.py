"""The machine's accelerator, whichever it is. For the runtime that is a CUDA GPU or nothing."""

from __future__ import annotations

from typing import Any

import paddlify_rt as rt
from paddlify_rt._core.devices import HAS_GPU_BUILD
from paddlify_rt.cuda import current_device as current_device_index
from paddlify_rt.cuda import (
    current_stream,
    device_count,
    empty_cache,
    is_available,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    memory_stats,
    set_stream,
    synchronize,
)
from paddlify_rt.cuda import device as device_index
from paddlify_rt.cuda import mem_get_info as get_memory_info
from paddlify_rt.cuda import set_device as set_device_index

__all__ = [
    "current_accelerator",
    "current_device_idx",
    "current_device_index",
    "current_stream",
    "device_count",
    "device_index",
    "empty_cache",
    "get_memory_info",
    "is_available",
    "max_memory_allocated",
    "max_memory_reserved",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_peak_memory_stats",
    "set_device_idx",
    "set_device_index",
    "set_stream",
    "synchronize",
]


current_device_idx, set_device_idx = current_device_index, set_device_index


def current_accelerator(check_available: bool = False) -> Any:
    return rt.device("cuda") if (is_available() if check_available else HAS_GPU_BUILD) else None


def reset_peak_memory_stats(device_index: Any = None, /) -> None:
    """Unlike that of `cuda`, it needs no GPU."""
    if is_available():
        rt.cuda.reset_peak_memory_stats(device_index)
