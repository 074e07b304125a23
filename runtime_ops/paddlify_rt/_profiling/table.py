"""Events as a text table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0}
_BYTES = {"GB": 2**30, "MB": 2**20, "KB": 2**10}


def duration(microseconds: float, unit: str | None = None) -> str:
    unit = unit or next((name for name, size in _MICROSECONDS.items() if microseconds >= size), "us")
    return f"{microseconds / _MICROSECONDS[unit]:.3f}{unit}"


def _memory(count: int) -> str:
    return next((f"{count / size:.2f} {name}" for name, size in _BYTES.items() if abs(count) >= size), f"{count} B")


def _share(part: float, whole: float) -> str:
    return f"{part / whole if whole else 0:.2%}"


def _cells(event: Any, total: Any, with_memory: bool, unit: str | None) -> dict[str, str]:
    cells = {
        "Self CPU %": _share(event.self_cpu_time_total, total.self_cpu_time_total),
        "Self CPU": duration(event.self_cpu_time_total, unit),
        "CPU total %": _share(event.cpu_time_total, total.self_cpu_time_total),
        "CPU total": duration(event.cpu_time_total, unit),
        "CPU time avg": duration(event.cpu_time, unit),
    }
    if total.self_device_time_total:
        cells["Self CUDA"] = duration(event.self_device_time_total, unit)
        cells["Self CUDA %"] = _share(event.self_device_time_total, total.self_device_time_total)
        cells["CUDA total"] = duration(event.device_time_total, unit)
        cells["CUDA time avg"] = duration(event.device_time, unit)
    if with_memory:
        cells["CPU Mem"], cells["Self CPU Mem"] = _memory(event.cpu_memory_usage), _memory(event.self_cpu_memory_usage)
    if with_memory and total.self_device_time_total:
        cells["CUDA Mem"] = _memory(event.device_memory_usage)
        cells["Self CUDA Mem"] = _memory(event.self_device_memory_usage)
    return {**cells, "# of Calls": str(event.count)}


def _shortened(name: str, width: int | None) -> str:
    return name if width is None or len(name) <= width else name[: width - 3] + "..."


def render(events: Sequence[Any], total: Any, with_memory: bool, name_width: int | None, unit: str | None) -> str:
    titles = ["Name", *_cells(total, total, with_memory, unit)]
    rows = [[_shortened(event.key, name_width), *_cells(event, total, with_memory, unit).values()] for event in events]
    widths = [max(12, *map(len, column)) for column in zip(titles, *rows)]
    rule = ["-" * width for width in widths]
    lines = ["  ".join(map(str.rjust, row, widths)) for row in (rule, titles, rule, *rows, rule)]
    lines.append(f"Self CPU time total: {duration(total.self_cpu_time_total, unit)}")
    if total.self_device_time_total:
        lines.append(f"Self CUDA time total: {duration(total.self_device_time_total, unit)}")
    return "\n".join(lines) + "\n"
