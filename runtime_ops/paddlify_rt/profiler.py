"""Profiling chosen steps of a loop, with Paddle's tracer."""

from __future__ import annotations

import enum
import json
import os
import socket
import time
import warnings
from collections.abc import Iterable
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._profiling.events import DeviceType, EventList, not_measured, write_trace
from paddlify_rt._profiling.recording import Recording, warn_of_unrecorded
from paddlify_rt.autograd.profiler import record_function

__all__ = [
    "DeviceType",
    "ProfilerAction",
    "ProfilerActivity",
    "kineto_available",
    "profile",
    "record_function",
    "schedule",
    "supported_activities",
    "tensorboard_trace_handler",
]


class ProfilerActivity(enum.Enum):
    CPU = 0
    XPU = 1
    CUDA = 2
    HPU = 3
    MTIA = 4
    PrivateUse1 = 5


class ProfilerAction(enum.Enum):
    NONE = 0
    WARMUP = 1
    RECORD = 2
    RECORD_AND_SAVE = 3


_RECORDING = (ProfilerAction.RECORD, ProfilerAction.RECORD_AND_SAVE)


def kineto_available() -> bool:
    """Libraries ask this to learn whether `profile` and `schedule` exist."""
    return True


def supported_activities() -> set[ProfilerActivity]:
    return {ProfilerActivity.CPU, ProfilerActivity.CUDA} if rt.cuda.is_available() else {ProfilerActivity.CPU}


def schedule(
    *, wait: int, warmup: int, active: int, repeat: int = 0, skip_first: int = 0, skip_first_wait: int = 0
) -> Callable[[int], ProfilerAction]:
    if min(wait, warmup, repeat, skip_first) < 0 or active < 1:
        raise AssertionError("a schedule needs at least one active step, and no negative count")
    cycle = [
        *[ProfilerAction.NONE] * wait,
        *[ProfilerAction.WARMUP] * warmup,
        *[ProfilerAction.RECORD] * (active - 1),
        ProfilerAction.RECORD_AND_SAVE,
    ]

    def action_at(step: int) -> ProfilerAction:
        turn, place = divmod(step - skip_first + (wait if skip_first_wait else 0), len(cycle))
        return ProfilerAction.NONE if step < skip_first or 0 < repeat <= turn else cycle[place]

    return action_at


def tensorboard_trace_handler(
    dir_name: Any, worker_name: str | None = None, use_gzip: bool = False
) -> Callable[[profile], None]:
    def save(profiler: profile) -> None:
        os.makedirs(dir_name, exist_ok=True)
        name = f"{worker_name or f'{socket.gethostname()}_{os.getpid()}'}.{time.time_ns()}.pt.trace.json"
        profiler.export_chrome_trace(os.path.join(dir_name, f"{name}.gz" if use_gzip else name))

    return save


class profile:
    def __init__(
        self,
        *,
        activities: Iterable[ProfilerActivity] | None = None,
        schedule: Callable[[int], ProfilerAction] | None = None,
        on_trace_ready: Callable[[profile], Any] | None = None,
        record_shapes: bool = False,
        profile_memory: bool = False,
        with_stack: bool = False,
        with_flops: bool = False,
        with_modules: bool | None = None,
        experimental_config: Any = None,
        acc_events: bool = False,
        use_cuda: bool | None = None,
    ) -> None:
        self.activities = set(activities or supported_activities()) | ({ProfilerActivity.CUDA} if use_cuda else set())
        if absent := self.activities - supported_activities():
            warnings.warn(f"there is no {', '.join(each.name for each in absent)} device to profile", stacklevel=2)
        warn_of_unrecorded(
            record_shapes=record_shapes,
            with_stack=with_stack,
            with_flops=with_flops,
            with_modules=with_modules,
            experimental_config=experimental_config,
        )
        self.record_steps = schedule is not None
        self.schedule = schedule or (lambda step: ProfilerAction.RECORD)
        self.on_trace_ready, self.profile_memory, self.acc_events = on_trace_ready, profile_memory, acc_events
        self.step_num = 0
        self.current_action = self.schedule(0)
        self._recording: Recording | None = None
        self._step_label: record_function | None = None
        self._events: EventList | None = None
        self._metadata: dict[str, Any] = {}

    def __enter__(self) -> profile:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Begins a step, and a recording if one is due."""
        if self.current_action != ProfilerAction.NONE and self._recording is None and not self.acc_events:
            self._events = EventList()
        if self.current_action not in _RECORDING:
            return
        if self._recording is None:
            on_gpu = ProfilerActivity.CUDA in self.activities & supported_activities()
            self._recording = Recording(on_gpu, self.profile_memory)
        if self.record_steps:
            self._step_label = record_function(f"ProfilerStep#{self.step_num}").__enter__()

    def step(self) -> None:
        self._end_step()
        previous = self.current_action
        self.step_num += 1
        self.current_action = self.schedule(self.step_num)
        if previous == ProfilerAction.RECORD_AND_SAVE or self.current_action not in _RECORDING:
            self.stop()
        self.start()

    def _end_step(self) -> None:
        if self._step_label is not None:
            self._step_label.__exit__()
            self._step_label = None

    def stop(self) -> None:
        self._end_step()
        if self._recording is None:
            return
        self._last_cycle, self._recording = self._recording.finish(), None
        self._events = EventList([*(self._events or []), *self._last_cycle], profile_memory=self.profile_memory)
        if self.on_trace_ready is not None:
            self.on_trace_ready(self)

    def events(self) -> EventList:
        if self._events is None:
            raise AssertionError("the profiler has recorded nothing yet")
        return self._events

    def key_averages(
        self, group_by_input_shape: bool = False, group_by_stack_n: int = 0, group_by_overload_name: bool = False
    ) -> EventList:
        return self.events().key_averages(group_by_input_shape, group_by_stack_n, group_by_overload_name)

    def add_metadata(self, key: str, value: str) -> None:
        self._metadata[key] = value

    def add_metadata_json(self, key: str, value: str) -> None:
        self._metadata[key] = json.loads(value)

    preset_metadata_json = add_metadata_json

    def export_chrome_trace(self, path: Any) -> None:
        write_trace(self._last_cycle if self.events() else EventList(), path, self._metadata)

    def export_stacks(self, path: Any, metric: str = "self_cpu_time_total") -> None:
        not_measured("call stacks")

    def export_memory_timeline(self, path: Any, device: Any = None) -> None:
        not_measured("a timeline of memory")
