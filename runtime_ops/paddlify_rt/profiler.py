"""Labels for a profiler. They appear in the traces of `paddle.profiler`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import paddle

__all__ = ["kineto_available", "record_function"]


def kineto_available() -> bool:
    return False


@contextlib.contextmanager
def record_function(name: str, args: str | None = None) -> Iterator[None]:
    with paddle.profiler.RecordEvent(name if args is None else f"{name}({args})"):
        yield
