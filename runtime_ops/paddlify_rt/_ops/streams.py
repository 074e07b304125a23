"""Streams and events of any device. On a GPU they are those of `cuda`; the CPU has one stream, and no events."""

from __future__ import annotations

from typing import Any, NoReturn

import paddlify_rt as rt

__all__ = ["Event", "Stream"]


def _on_gpu(device: Any) -> bool:
    return rt.cuda.is_available() if device is None else rt.device(device).type == "cuda"


def _no_events(*args: Any) -> NoReturn:
    raise RuntimeError("the CPU has no events: its operations have finished when they return")


class _Finished:
    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        """Nothing is ever waiting."""

    @property
    def device(self) -> Any:
        return rt.device("cpu")


class Stream(_Finished):
    def __new__(cls, device: Any = None, *, priority: int = 0) -> Any:
        return rt.cuda.Stream(device, priority) if _on_gpu(device) else super().__new__(cls)

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *exception: object) -> None:
        return None

    record_event = wait_event = wait_stream = _no_events


class Event(_Finished):
    def __new__(
        cls, device: Any = None, *, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> Any:
        return rt.cuda.Event(enable_timing, blocking, interprocess) if _on_gpu(device) else super().__new__(cls)

    record = elapsed_time = _no_events
