"""Shapes and dimension arguments."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import paddle

from . import native
from .errors import UnsupportedError
from .releases import PADDLE_SIZES
from .tensors import Eager, Tensor, Value, notes

_ONLY_INT = frozenset([int])


class Size(tuple):  # type: ignore[type-arg]
    """A shape. It also equals and joins lists, which is what Paddle's shapes are."""

    __slots__ = ()

    def __new__(cls, items: Iterable[Any] = ()) -> Size:
        return tuple.__new__(cls, map(as_index, items))

    def __getitem__(self, index: Any) -> Any:
        item = tuple.__getitem__(self, index)
        return tuple.__new__(Size, item) if type(index) is slice else item

    def __add__(self, other: Any) -> Any:
        return _size_if_possible((*self, *other)) if isinstance(other, (tuple, list)) else NotImplemented

    def __radd__(self, other: Any) -> Any:
        if isinstance(other, list):
            return NotImplemented
        return _size_if_possible((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, times: Any) -> Size:
        return tuple.__new__(Size, tuple.__mul__(self, times))

    __rmul__ = __mul__

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, tuple):
            if not isinstance(other, PADDLE_SIZES):
                return NotImplemented
            other = tuple(other)
        if _ONLY_INT.issuperset(map(type, (*self, *other))):
            return tuple.__eq__(self, other)
        # Dynamic axes cannot be compared while a graph is built; Paddle's operations check them when it runs.
        return len(self) == len(other) and all(
            isinstance(a, Value) or isinstance(b, Value) or a == b for a, b in zip(self, other)
        )

    def __ne__(self, other: object) -> Any:
        equal = self.__eq__(other)
        return equal if equal is NotImplemented else not equal

    __hash__ = tuple.__hash__

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Size, (tuple(self),)

    def numel(self) -> int:
        return math.prod(self)


def _size_if_possible(items: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple.__new__(Size, items) if all(isinstance(item, (int, Value)) for item in items) else items


def as_index(item: Any) -> Any:
    """A Python int, or the 0-d value that stands for one in a graph."""
    return item if type(item) is int or isinstance(item, Value) else operator.index(item)


def sizes(tensor: Tensor) -> Size:
    """The shape; a dynamic axis of a graph is a 0-d value."""
    if isinstance(tensor, Eager):
        return tuple.__new__(Size, native.eager_shape(tensor))
    known: list[Any] = list(native.value_shape(tensor))
    if -1 in known:
        actual = paddle.shape(tensor)
        for axis, size in enumerate(known):
            if size == -1:
                known[axis] = native.take_basic(actual, (axis,))
                notes(known[axis])["_rt_size_of"] = (tensor, axis)
    return tuple.__new__(Size, known)


def known_size(tensor: Tensor, axis: int, operation: str) -> int:
    """For an operation that has to know a size while a graph is built."""
    if (size := native.dims(tensor)[axis]) == -1:
        raise UnsupportedError(f"{operation} cannot be exported with a dynamic size along dimension {axis}")
    return size


def rank(tensor: Tensor) -> int:
    return len(native.dims(tensor))


def is_one(size: Any) -> bool:
    return type(size) is int and size == 1


def shape_args(args: Sequence[Any]) -> list[Any]:
    """The shape from `f(2, 3)` or `f((2, 3))`."""
    if len(args) == 1 and (isinstance(args[0], (tuple, list, range)) or getattr(args[0], "ndim", 0) == 1):
        args = args[0]
        if isinstance(args, Value):
            args = [native.take_basic(args, (axis,)) for axis in range(native.dims(args)[0])]
    return [size if type(size) is int else as_index(size) for size in args]


def wrap_dim(dim: int, ndim: int) -> int:
    """A dimension counted from the front. A 0-d tensor accepts 0 and -1."""
    dim, span = operator.index(dim), ndim or 1
    if not -span <= dim < span:
        raise IndexError(f"dimension {dim} is out of range: expected one in [{-span}, {span - 1}]")
    return dim % span


def wrap_dims(dim: Any, ndim: int) -> list[int]:
    """The axes that a reduction covers: all of them for None or an empty list."""
    if dim is None:
        return list(range(ndim))
    axes = [wrap_dim(item, ndim) for item in dim] if isinstance(dim, (tuple, list, range)) else [wrap_dim(dim, ndim)]
    if len(set(axes)) != len(axes):
        raise RuntimeError(f"a dimension appears more than once in {dim}")
    return axes if axes and ndim else list(range(ndim))


def broadcast_sizes(*shapes: Sequence[Any]) -> list[Any]:
    result: list[Any] = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, size in enumerate(shape, len(result) - len(shape)):
            known = result[axis]
            if is_one(size) or known is size:
                continue
            if is_one(known):
                result[axis] = size
            elif isinstance(known, Value):
                result[axis] = paddle.maximum(known, size) if isinstance(size, Value) else size
            elif not isinstance(size, Value) and known != size:
                raise RuntimeError(f"shapes {[tuple(shape) for shape in shapes]} do not broadcast at dimension {axis}")
    return result
