"""Statistics of Paddle's GPU allocator. With no GPU they are zero."""

from __future__ import annotations

from typing import Any

import paddle

from ._devices import gpu_index, is_available

__all__ = [
    "empty_cache",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_memory_stats",
]


def empty_cache() -> None:
    if is_available():
        paddle.device.cuda.empty_cache()


def memory_allocated(device: Any = None) -> int:
    return paddle.device.cuda.memory_allocated(gpu_index(device)) if is_available() else 0


def max_memory_allocated(device: Any = None) -> int:
    return paddle.device.cuda.max_memory_allocated(gpu_index(device)) if is_available() else 0


def memory_reserved(device: Any = None) -> int:
    return paddle.device.cuda.memory_reserved(gpu_index(device)) if is_available() else 0


def max_memory_reserved(device: Any = None) -> int:
    return paddle.device.cuda.max_memory_reserved(gpu_index(device)) if is_available() else 0


def mem_get_info(device: Any = None) -> tuple[int, int]:
    return paddle.cuda.mem_get_info(gpu_index(device))


def reset_peak_memory_stats(device: Any = None) -> None:
    index = gpu_index(device)
    paddle.device.cuda.reset_max_memory_allocated(index)
    paddle.device.cuda.reset_max_memory_reserved(index)


memory_cached, max_memory_cached = memory_reserved, max_memory_reserved
reset_max_memory_allocated = reset_max_memory_cached = reset_peak_memory_stats
