"""CUDA streams and events."""

from __future__ import annotations

import contextlib
from typing import Any

import paddle

from ._devices import gpu_index, init

__all__ = ["Event", "Stream"]

# torch ranks streams with 0 for normal and negative for high; Paddle with 2 and 1.
_NORMAL_PRIORITY, _HIGH_PRIORITY = 2, 1


class Stream(paddle.device.Stream):
    def __init__(self, device: Any = None, priority: int = 0) -> None:
        super().__init__(f"gpu:{gpu_index(device)}", _HIGH_PRIORITY if priority < 0 else _NORMAL_PRIORITY)

    def __enter__(self) -> Stream:
        self._outer = paddle.device.set_stream(self)
        return self

    def __exit__(self, *exception: object) -> None:
        paddle.device.set_stream(self._outer)


class Event(paddle.device.Event):
    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        # As in torch, an event can be made without a GPU, and fails when it is recorded.
        self._options = (enable_timing, blocking, interprocess)

    def record(self, stream: Any = None) -> None:
        init()
        if not hasattr(self, "event_base"):
            super().__init__(*self._options)
        super().record(stream)


def current_stream(device: Any = None) -> Any:
    return paddle.device.current_stream(f"gpu:{gpu_index(device)}")


def stream(stream: Any) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext() if stream is None else paddle.device.stream_guard(stream)


StreamContext = stream


def set_stream(stream: Any) -> None:
    if stream is not None:
        paddle.device.set_stream(stream)


def is_current_stream_capturing() -> bool:
    init()
    return paddle.cuda.is_current_stream_capturing()
