"""Statistics of Paddle's GPU allocator. With no GPU they are zero."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

import paddle

from ._devices import gpu_index, init, is_available

__all__ = [
    "empty_cache",
    "ipc_collect",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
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


def memory_stats_as_nested_dict(device: Any = None) -> dict[str, Any]:
    """Only what Paddle counts. Its allocator has no pools, segments or running totals to report."""
    if not is_available():
        return {}
    return {
        "allocated_bytes": {"all": {"current": memory_allocated(device), "peak": max_memory_allocated(device)}},
        "reserved_bytes": {"all": {"current": memory_reserved(device), "peak": max_memory_reserved(device)}},
    }


def memory_stats(device: Any = None) -> OrderedDict[str, int]:
    nested = memory_stats_as_nested_dict(device)
    return OrderedDict((f"{kind}.all.{when}", size) for kind in nested for when, size in nested[kind]["all"].items())


def memory_summary(device: Any = None, abbreviated: bool = False) -> str:
    lines = [f"{name:<28}{size / 2**20:>12.1f} MiB" for name, size in memory_stats(device).items()]
    return "\n".join([f"Paddle's memory on GPU {gpu_index(device)}", *lines, ""])


def ipc_collect() -> None:
    """Tensors pass between processes by value, so no memory waits for another process to release it."""
    init()


def mem_get_info(device: Any = None) -> tuple[int, int]:
    return paddle.cuda.mem_get_info(gpu_index(device))


def reset_peak_memory_stats(device: Any = None) -> None:
    index = gpu_index(device)
    paddle.device.cuda.reset_max_memory_allocated(index)
    paddle.device.cuda.reset_max_memory_reserved(index)


memory_cached, max_memory_cached = memory_reserved, max_memory_reserved
reset_max_memory_allocated = reset_max_memory_cached = reset_peak_memory_stats
