"""The older profiler, which records one block, and labels for either profiler."""

from __future__ import annotations

import contextlib
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._profiling.events import EventList, FunctionEvent, FunctionEventAvg
from paddlify_rt._profiling.recording import Recording, warn_of_unrecorded

__all__ = ["EventList", "FunctionEvent", "profile", "record_function"]


class record_function(contextlib.ContextDecorator):
    """A labelled range. It appears in the traces of `paddle.profiler` too."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name, self.args = name, args
        self._open: list[Any] = []

    def __enter__(self) -> record_function:
        self._open.append(paddle.profiler.RecordEvent(self.name).__enter__())
        return self

    def __exit__(self, *exception: object) -> None:
        self._open.pop().end()


class profile:
    def __init__(
        self,
        enabled: bool = True,
        *,
        use_cuda: bool = False,
        use_device: str | None = None,
        record_shapes: bool = False,
        with_flops: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_modules: bool | None = None,
        use_kineto: bool = False,
        use_cpu: bool = True,
    ) -> None:
        """`use_kineto` chooses between tracers that torch has, and the CPU is always traced."""
        self.enabled, self.profile_memory = enabled, profile_memory
        self._on_gpu = (use_cuda or use_device == "cuda") and rt.cuda.is_available()
        self._events: EventList | None = None
        if enabled:
            warn_of_unrecorded(
                record_shapes=record_shapes, with_flops=with_flops, with_stack=with_stack, with_modules=with_modules
            )

    def __enter__(self) -> profile | None:
        if not self.enabled:
            return None
        self._recording = Recording(self._on_gpu, self.profile_memory)
        return self

    def __exit__(self, *exception: object) -> None:
        if self.enabled:
            self._events = self._recording.finish()

    def __str__(self) -> str:
        return "<unfinished profile>" if self._events is None else self.table()

    @property
    def function_events(self) -> EventList:
        if self._events is None:
            raise RuntimeError("the profiler has not finished running")
        return self._events

    @property
    def self_cpu_time_total(self) -> float:
        return self.function_events.self_cpu_time_total

    def table(self, *args: Any, **kwargs: Any) -> str:
        return self.function_events.table(*args, **kwargs)

    def key_averages(
        self, group_by_input_shape: bool = False, group_by_stack_n: int = 0, group_by_overload_name: bool = False
    ) -> EventList:
        return self.function_events.key_averages(group_by_input_shape, group_by_stack_n, group_by_overload_name)

    def total_average(self) -> FunctionEventAvg:
        return self.function_events.total_average()

    def export_chrome_trace(self, path: Any) -> None:
        self.function_events.export_chrome_trace(path)

    def export_stacks(self, path: Any, metric: str = "self_cpu_time_total") -> None:
        self.function_events.export_stacks(path, metric)
