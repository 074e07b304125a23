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
    memory_allocated,
    synchronize,
)
from paddlify_rt.cuda import set_device as set_device_index

__all__ = [
    "current_accelerator",
    "current_device_index",
    "current_stream",
    "device_count",
    "empty_cache",
    "is_available",
    "max_memory_allocated",
    "memory_allocated",
    "set_device_index",
    "synchronize",
]


def current_accelerator(check_available: bool = False) -> Any:
    return rt.device("cuda") if (is_available() if check_available else HAS_GPU_BUILD) else None
