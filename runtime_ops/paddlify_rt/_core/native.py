"""Paddle's own tensor members, taken before the runtime extends them.

Some are private to Paddle; tests/runtime/test_paddle_internals.py pins what is assumed of those.
"""

from __future__ import annotations

import ctypes
import math
import sys
from typing import Any

from paddle import _C_ops
from paddle.base import core

from .tensors import Eager, Tensor, Value

eager_shape = Eager.__dict__["shape"].__get__
value_shape = Value.__dict__["shape"].__get__
get_grad = Eager.__dict__["grad"].__get__
set_grad = Eager.__dict__["grad"].__set__
is_leaf = Eager.__dict__["is_leaf"].__get__
to_numpy = Eager.numpy
is_sparse = Eager.is_sparse
is_contiguous = Eager.is_contiguous
contiguous = Eager.contiguous
register_hook = Eager.register_hook
backward = Eager.backward

_grad_fn = Eager.__dict__["grad_fn"].__get__
_eager_detach, _value_detach = Eager.detach, Value.detach
_value_getitem = Value.__getitem__
_HOST = core.CPUPlace()


def dims(tensor: Tensor) -> list[int]:
    """The shape as known now: -1 for a dynamic axis of a graph."""
    return eager_shape(tensor) if isinstance(tensor, Eager) else value_shape(tensor)


def grad_fn(tensor: Tensor) -> Any:
    """Paddle counts one reference too many at each read, which would keep the node and all its history for ever."""
    node = _grad_fn(tensor)
    if node is not None:
        before = sys.getrefcount(node)
        _grad_fn(tensor)
        # Measured, so that a release without the fault loses no reference.
        for _ in range(2 * (sys.getrefcount(node) == before + 1)):
            ctypes.pythonapi.Py_DecRef(ctypes.py_object(node))
    return node


def detach(tensor: Tensor) -> Tensor:
    return _eager_detach(tensor) if isinstance(tensor, Eager) else _value_detach(tensor)


def take_basic(tensor: Tensor, index: tuple[object, ...]) -> Tensor:
    """Index by integers and slices alone."""
    if len(dims(tensor)) > 6:
        return _take_basic_by_axis(tensor, index)
    return tensor._getitem_dygraph(index) if isinstance(tensor, Eager) else _value_getitem(tensor, index)


def _take_basic_by_axis(tensor: Tensor, index: tuple[object, ...]) -> Tensor:
    """Paddle slices at most 6 dimensions, so the axes before and after each subscript are merged for it."""
    for axis, item in reversed(list(enumerate(index))):
        if item != slice(None):
            shape = list(dims(tensor))
            before, after = shape[:axis], shape[axis + 1 :]
            merged = [-1 if -1 in part else math.prod(part) for part in (before, [shape[axis]], after)]
            part = take_basic(_C_ops.reshape(tensor, merged), (slice(None), item))
            tensor = _C_ops.reshape(part, [*before, *dims(part)[1:-1], *after])
    return tensor


def blank() -> Tensor:
    """An empty tensor to point at other memory. `Eager()` gives the same, and takes five times as long."""
    return core.eager.ops.empty([0], core.DataType.FLOAT32, _HOST)


def same_memory(tensor: Tensor) -> Tensor:
    """A tensor on the same memory with no history, and its own version counter and layout record."""
    twin = blank()
    twin.get_tensor()._share_data_with(tensor.get_tensor())
    return twin
