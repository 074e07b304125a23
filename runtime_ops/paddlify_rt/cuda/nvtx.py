"""Named ranges for NVIDIA's profilers."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import paddle

from ._devices import is_available

__all__ = ["mark", "range", "range_pop", "range_push"]


def range_push(msg: str) -> None:
    if is_available():
        paddle.cuda.nvtx.range_push(msg)


def range_pop() -> None:
    if is_available():
        paddle.cuda.nvtx.range_pop()


@contextlib.contextmanager
def range(msg: str, *args: Any, **kwargs: Any) -> Iterator[None]:
    range_push(msg.format(*args, **kwargs))
    try:
        yield
    finally:
        range_pop()


def mark(msg: str) -> None:
    """A range of no length, since Paddle has no marks."""
    range_push(msg)
    range_pop()
