"""Tensors kept for a backward pass. Under hooks, as in a checkpoint, someone else looks after their memory."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any, Callable

from paddle.base import core

from . import native
from .tensors import Eager, Tensor

Hooks = tuple[Callable[[Tensor], Any], Callable[[Any], Tensor]]


class _OpenHooks(threading.local):
    """Paddle holds one pair of pack and unpack hooks; nested checkpoints need a stack."""

    def __init__(self) -> None:
        self.stack: list[Hooks] = []

    def install_innermost(self) -> None:
        core.eager.reset_saved_tensors_hooks()
        if self.stack:
            core.eager.register_saved_tensors_hooks(*self.stack[-1])


_open = _OpenHooks()


@contextlib.contextmanager
def saving_through(hooks: Hooks) -> Iterator[None]:
    _open.stack.append(hooks)
    try:
        _open.install_innermost()
        yield
    finally:
        _open.stack.pop()
        _open.install_innermost()


def hooks_are_open() -> bool:
    return bool(_open.stack)


def own_handle(tensor: Tensor) -> Tensor:
    """The same memory and history under another object, since a recorded write points the caller's elsewhere."""
    handle = native.blank()
    handle.reconstruct_from_(tensor)
    return handle


def save(tensor: Tensor) -> Callable[[], Tensor]:
    """Keeps a tensor for a backward function written in Python, as Paddle's own nodes do. Returns its reader."""
    handle, version = own_handle(tensor), tensor.inplace_version

    def read() -> Tensor:
        if handle.inplace_version != version:
            raise RuntimeError("a tensor needed for gradient computation has been modified by an inplace operation")
        return handle

    if not _open.stack:
        return read
    pack, unpack = _open.stack[-1]
    packed = pack(native.detach(tensor))
    handle._set_impl(Eager())

    def read_unpacked() -> Tensor:
        restored = own_handle(handle)
        restored._set_impl(native.same_memory(unpack(packed)))
        return restored

    return read_unpacked
