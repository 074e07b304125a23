"""Timed ranges and their averages. Times are in microseconds."""

from __future__ import annotations

import enum
import gzip
import json
import os
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple, NoReturn

from paddlify_rt._core import UnsupportedError
from paddlify_rt._files import replacing

from . import table

_SUMMED = (
    "cpu_time_total",
    "self_cpu_time_total",
    "device_time_total",
    "self_device_time_total",
    "cpu_memory_usage",
    "self_cpu_memory_usage",
    "device_memory_usage",
    "self_device_memory_usage",
)


class DeviceType(enum.Enum):
    CPU = 0
    CUDA = 1
    XPU = 12
    MPS = 13


class Interval(NamedTuple):
    start: float
    end: float

    def elapsed_us(self) -> float:
        return self.end - self.start


def not_measured(what: str) -> NoReturn:
    raise UnsupportedError(f"the profiler does not record {what}")


class Measured:
    """The totals over `count` ranges. A `self_` total leaves out the ranges inside them."""

    device_type = DeviceType.CPU
    cpu_time_total = self_cpu_time_total = device_time_total = self_device_time_total = 0.0
    cpu_memory_usage = self_cpu_memory_usage = device_memory_usage = self_device_memory_usage = 0

    def __init__(self, key: str, count: int, is_user_annotation: bool = False) -> None:
        self.key, self.count, self.is_user_annotation = key, count, is_user_annotation

    def __repr__(self) -> str:
        return f"<{type(self).__name__} key={self.key} count={self.count} cpu_time={self.cpu_time_str}>"

    cpu_time = property(lambda self: self.cpu_time_total / max(self.count, 1))
    device_time = cuda_time = property(lambda self: self.device_time_total / max(self.count, 1))
    cuda_time_total = property(lambda self: self.device_time_total)
    self_cuda_time_total = property(lambda self: self.self_device_time_total)
    cuda_memory_usage = property(lambda self: self.device_memory_usage)
    self_cuda_memory_usage = property(lambda self: self.self_device_memory_usage)
    cpu_time_str = property(lambda self: table.duration(self.cpu_time))
    cpu_time_total_str = property(lambda self: table.duration(self.cpu_time_total))
    self_cpu_time_total_str = property(lambda self: table.duration(self.self_cpu_time_total))
    flops = property(lambda self: not_measured("FLOPs"))
    input_shapes = property(lambda self: not_measured("input shapes"))
    stack = property(lambda self: not_measured("call stacks"))


class FunctionEvent(Measured):
    def __init__(self, name: str, time_range: Interval, thread: int, is_user_annotation: bool) -> None:
        key = "ProfilerStep*" if name.startswith("ProfilerStep#") else name
        super().__init__(key, 1, is_user_annotation)
        self.name, self.trace_name, self.time_range, self.thread = key, name, time_range, thread
        self.cpu_time_total = self.self_cpu_time_total = time_range.elapsed_us()
        self.cpu_parent: FunctionEvent | None = None
        self.cpu_children: list[FunctionEvent] = []

    def _adopt(self, child: FunctionEvent) -> None:
        child.cpu_parent = self
        self.cpu_children.append(child)
        self.self_cpu_time_total -= child.cpu_time_total
        self.device_time_total += child.device_time_total
        self.cpu_memory_usage += child.cpu_memory_usage
        self.device_memory_usage += child.device_memory_usage


class FunctionEventAvg(Measured):
    cpu_parent: FunctionEvent | None = None

    def add(self, other: Any) -> FunctionEventAvg:
        for name in ("count", *_SUMMED):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.cpu_parent = other.cpu_parent
        return self


class EventList(list):  # type: ignore[type-arg]
    def __init__(self, events: Iterable[Any] = (), *, profile_memory: bool = False) -> None:
        super().__init__(events)
        self._profile_memory = profile_memory

    def __str__(self) -> str:
        return self.table()

    @property
    def self_cpu_time_total(self) -> float:
        return sum(event.self_cpu_time_total for event in self)

    def key_averages(
        self, group_by_input_shapes: bool = False, group_by_stack_n: int = 0, group_by_overload_name: bool = False
    ) -> EventList:
        if group_by_input_shapes or group_by_stack_n or group_by_overload_name:
            warnings.warn(
                "events are grouped by name only: shapes, stacks and overloads are not recorded", stacklevel=2
            )
        groups: dict[str, FunctionEventAvg] = {}
        for event in self:
            groups.setdefault(event.key, FunctionEventAvg(event.key, 0, event.is_user_annotation)).add(event)
        return EventList(groups.values(), profile_memory=self._profile_memory)

    def total_average(self) -> FunctionEventAvg:
        total = FunctionEventAvg("Total", 0)
        for event in self:
            total.add(event)
        return total

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 100,
        max_src_column_width: int = 75,
        max_name_column_width: int | None = 55,
        max_shapes_column_width: int = 80,
        header: str | None = None,
        top_level_events_only: bool = False,
        time_unit: str | None = None,
    ) -> str:
        """There are no columns of sources or shapes for their widths to limit."""
        shown = [event for event in self if not top_level_events_only or event.cpu_parent is None]
        if sort_by is not None:
            shown.sort(key=lambda event: getattr(event, sort_by.replace("xpu", "device")), reverse=True)
        shown = shown if row_limit < 0 else shown[:row_limit]
        text = table.render(shown, self.total_average(), self._profile_memory, max_name_column_width, time_unit)
        return "" if not self else text if header is None else f"{header}\n{text}"

    def export_chrome_trace(self, path: Any) -> None:
        write_trace(self, path, {})

    def export_stacks(self, path: Any, metric: str = "self_cpu_time_total") -> None:
        not_measured("call stacks")


def write_trace(events: EventList, path: Any, metadata: dict[str, Any]) -> None:
    ranges = [
        {
            "ph": "X",
            "cat": "user_annotation" if event.is_user_annotation else "cpu_op",
            "name": event.trace_name,
            "pid": os.getpid(),
            "tid": event.thread,
            "ts": event.time_range.start,
            "dur": event.cpu_time_total,
            "args": {},
        }
        for event in events
    ]
    text = json.dumps({"schemaVersion": 1, **metadata, "traceEvents": ranges}).encode()
    with replacing(path) as file:
        file.write(gzip.compress(text) if os.fspath(path).endswith(".gz") else text)
