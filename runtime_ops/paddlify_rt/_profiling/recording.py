"""One run of Paddle's tracer. Operators keep Paddle's names, since its kernels are what ran."""

from __future__ import annotations

import warnings
from typing import Any

from paddle import profiler

from .events import EventList, FunctionEvent, Interval

_Kind = profiler.TracerEventType


def warn_of_unrecorded(**options: Any) -> None:
    if asked := [name for name, value in options.items() if value]:
        warnings.warn(f"the profiler records times and memory only, and nothing for {', '.join(asked)}", stacklevel=3)


def _charge(event: FunctionEvent, node: Any) -> None:
    """Count the memory and the GPU kernels that the tracer lists directly under `node`."""
    for change in node.mem_node:
        if change.type.name in ("Allocate", "Free"):
            name = "cpu_memory_usage" if "cpu" in change.place else "device_memory_usage"
            for total in (name, f"self_{name}"):
                setattr(event, total, getattr(event, total) + change.increase_bytes)
    on_device = sum(kernel.end_ns - kernel.start_ns for call in node.runtime_node for kernel in call.device_node) / 1e3
    event.device_time_total += on_device
    event.self_device_time_total += on_device


def _collect(node: Any, parent: FunctionEvent | None, events: EventList) -> None:
    """The tracer's finer ranges, such as shape inference, count towards the operator or label around them."""
    event = parent
    if node.type in (_Kind.Operator, _Kind.PythonUserDefined):
        is_label = node.type == _Kind.PythonUserDefined
        name = node.name if is_label else "paddle::" + node.name.removesuffix(" dygraph").removeprefix("Global_")
        event = FunctionEvent(name, Interval(node.start_ns / 1e3, node.end_ns / 1e3), node.thread_id, is_label)
        events.append(event)
    if event is not None:
        _charge(event, node)
    for child in node.children_node:
        _collect(child, event, events)
    if parent is not None and event is not None and event is not parent:
        parent._adopt(event)


class Recording:
    """Starts when it is made."""

    _running = False

    def __init__(self, on_gpu: bool, profile_memory: bool) -> None:
        if Recording._running:
            raise RuntimeError("a profiler is already running")
        targets = [profiler.ProfilerTarget.CPU, *[profiler.ProfilerTarget.GPU] * on_gpu]
        self._tracer = profiler.Profiler(targets=targets, on_trace_ready=lambda _: None, profile_memory=profile_memory)
        self._tracer.start()
        Recording._running = True

    def finish(self) -> EventList:
        Recording._running = False
        self._tracer.stop()
        events = EventList(profile_memory=self._tracer.profile_memory)
        for root in self._tracer.profiler_result.get_data().values():
            _collect(root, None, events)
        events.sort(key=lambda event: event.time_range.start)
        return events
