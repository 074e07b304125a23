"""Telling an attached NVIDIA profiler when to collect."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from paddle.base import core

from ._devices import init

__all__ = ["profile", "start", "stop"]


def start() -> None:
    init()
    core.nvprof_start()


def stop() -> None:
    init()
    core.nvprof_stop()


@contextlib.contextmanager
def profile() -> Iterator[None]:
    start()
    try:
        yield
    finally:
        stop()
