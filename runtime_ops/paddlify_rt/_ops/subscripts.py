"""`x[index]` and `x[index] = value`."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops

from .._core import graphs, kernels, native, views
from .._core.arrays import from_array
from .._core.callers import called_by_paddle
from .._core.devices import HAS_GPU_BUILD, move
from .._core.dtypes import INTEGER, KIND, as_operand, cast
from .._core.gradients import needs_gradient
from .._core.interception import live, offer, takers
from .._core.registry import extend
from .._core.sizes import as_index, broadcast_sizes, rank, sizes
from .._core.tensors import TENSOR_TYPES, Eager, Tensor, Value, exporting, is_tensor
from .._core.views import make_view
from .._core.write import assign, is_recorded, memory_changed, update, write
from .arithmetic import choose
from .creation import tensor as tensor_from

_WHOLE = slice(None)
_MASKS = (paddle.bool, paddle.uint8)

# The index tensors of an advanced subscript, by axis.
Picks = dict[int, Tensor]


def checked_index(index: Tensor, size: Any, negative: bool = True) -> Tensor:
    """An int64 index in [0, size). Paddle would read stray memory for one that is out of range."""
    if KIND[index.dtype] != INTEGER:
        raise IndexError(f"an index tensor must hold integers, not {index.dtype}")
    index = cast(index, paddle.int64)
    if isinstance(index, Value):
        return choose(index < 0, index + size, index) if negative else index
    values = native.to_numpy(index)
    if values.size == 0:
        return index
    low, high = values.min(), values.max()
    if high >= size or low < (-size if negative else 0):
        raise IndexError(f"index {high if high >= size else low} is out of bounds for a dimension of size {size}")
    return choose(index < 0, index + size, index) if low < 0 else index


def _items(index: Any) -> Sequence[Any]:
    if isinstance(index, tuple):
        return index
    # A short list that holds more than numbers is read as a tuple of subscripts.
    if isinstance(index, list) and len(index) < 32:
        nested = (slice, list, tuple, np.ndarray, range, type(None), type(Ellipsis), *TENSOR_TYPES)
        if any(isinstance(item, nested) for item in index):
            return index
    return (index,)


def _normal(item: Any, like: Tensor) -> Any:
    """One subscript as an int, slice, None, Ellipsis, bool or tensor."""
    if item is None or item is Ellipsis or type(item) in (int, slice, bool):
        return item
    if isinstance(item, np.ndarray):
        item = from_array(item if item.dtype.kind != "u" or item.itemsize == 1 else item.astype(np.int64), like)
    elif isinstance(item, (list, tuple, range)):
        item = tensor_from(item)
        item = item if item.dtype is paddle.bool else cast(item, paddle.int64)
    elif not is_tensor(item):
        try:
            return bool(item) if isinstance(item, np.bool_) else operator.index(item)
        except TypeError:
            raise IndexError(f"a {type(item).__name__} is not a valid tensor index") from None
    if isinstance(item, Eager) and rank(item) == 0 and KIND[item.dtype] <= INTEGER:
        return bool(item) if item.dtype in _MASKS else item.item()
    return move(item, like.place) if HAS_GPU_BUILD and isinstance(item, Eager) else item


def _axes_used(item: Any) -> int:
    if item is None or item is Ellipsis or type(item) is bool:
        return 0
    return rank(item) if is_tensor(item) and item.dtype in _MASKS else 1


def _slice(item: slice, size: int) -> slice:
    if item.start is None and item.stop is None and item.step is None:
        return _WHOLE
    bounds = [None if bound is None else as_index(bound) for bound in (item.start, item.stop, item.step)]
    if size == -1 or any(isinstance(bound, Value) for bound in bounds):
        return slice(*bounds)
    start, stop, step = slice(*bounds).indices(size)
    # Negative steps are Paddle's extension; torch has none.
    return slice(start, stop, step) if start < stop and step > 0 else slice(*bounds) if step < 0 else slice(0, 0)


def _take_apart(input: Tensor, index: Any) -> tuple[Tensor, Picks]:
    """Apply the integers, slices and new axes. Returns that view and the index tensors that remain."""
    items = [_normal(item, input) for item in _items(index)]
    known = native.dims(input)
    spare = len(known) - sum(map(_axes_used, items))
    if spare < 0:
        raise IndexError(f"too many indices for a tensor of dimension {len(known)}")
    basic: list[Any] = []
    new_axes: list[int] = []
    picks: Picks = {}
    place = 0
    for item in items:
        if type(item) is int:
            size = known[len(basic)]
            if size != -1 and not -size <= item < size:
                raise IndexError(f"index {item} is out of bounds for dimension {len(basic)} with size {size}")
            basic.append(item)
        elif type(item) is slice:
            basic.append(_slice(item, known[len(basic)]))
            place += 1
        elif item is Ellipsis:
            basic += [_WHOLE] * spare
            place, spare = place + spare, 0
        elif item is None or type(item) is bool:
            new_axes.append(place)
            if item is not None:
                picks[place] = kernels.positions(int(item), input)
            place += 1
        elif rank(item) == 0 and item.dtype not in _MASKS:
            basic.append(item)
        else:
            for axis_index in _index_tensors(item, known[len(basic) :]):
                picks[place] = axis_index
                basic.append(_WHOLE)
                place += 1
    while basic and basic[-1] is _WHOLE:
        basic.pop()
    if len(known) <= 6 and needs_gradient(input) and any(type(item) is slice and _skips(item) for item in basic):
        view = make_view(input, kernels.spaced_view, native.take_basic, tuple(basic))
    else:
        view = make_view(input, native.take_basic, tuple(basic), shares=len(known) <= 6) if basic else input
    if new_axes:
        view = make_view(view, _C_ops.unsqueeze, new_axes)
    return view, picks


def _skips(item: slice) -> bool:
    return type(item.step) is int and item.step > 1


def _index_tensors(item: Tensor, known: Sequence[int]) -> Sequence[Tensor]:
    if item.dtype not in _MASKS:
        return (item,)
    if any(a != b and -1 not in (a, b) for a, b in zip(native.dims(item), known)):
        raise IndexError(f"a mask of shape {list(item.shape)} does not match dimensions of shape {list(known)}")
    return item.nonzero(as_tuple=True)


class _Selection:
    """Index tensors merged into one index over the picked axes, laid side by side."""

    def __init__(self, view: Tensor, picks: Picks) -> None:
        shape, axes = sizes(view), sorted(picks)
        self.index_shape = broadcast_sizes(*map(sizes, picks.values()))
        rows = checked_index(picks[axes[0]], shape[axes[0]])
        for axis in axes[1:]:
            rows = rows * shape[axis] + checked_index(picks[axis], shape[axis])
        self.rows = kernels.flat(rows)
        self.count = math.prod(shape[axis] for axis in axes)
        self.axes = axes
        self.others = [axis for axis in range(len(shape)) if axis not in picks]
        self.other_sizes = [shape[axis] for axis in self.others]
        self.adjacent = axes[-1] - axes[0] == len(axes) - 1
        # The index's dimensions replace adjacent picked axes; otherwise they come first.
        self.place = axes[0] if self.adjacent else 0

    def around(self, *middle: Any) -> list[Any]:
        return [*self.other_sizes[: self.place], *middle, *self.other_sizes[self.place :]]

    def read(self, view: Tensor) -> Tensor:
        if not self.adjacent:
            view = kernels.permute(view, self.axes + self.others)
        if len(self.axes) > 1:
            view = kernels.reshape(view, self.around(self.count))
        picked = kernels.gather(view, self.rows, self.place)
        return picked if len(self.index_shape) == 1 else kernels.reshape(picked, self.around(*self.index_shape))

    def as_table(self, view: Tensor) -> Tensor:
        """One row for each combination of the picked axes."""
        ordered = view if self.axes[-1] < len(self.axes) else kernels.permute(view, self.axes + self.others)
        return kernels.reshape(ordered, [self.count, *self.other_sizes])

    def as_rows(self, value: Tensor) -> Tensor:
        value = kernels.fit(value, self.around(*self.index_shape))
        span = list(range(self.place, self.place + len(self.index_shape)))
        if self.place:
            value = kernels.permute(value, span + [axis for axis in range(rank(value)) if axis not in span])
        return kernels.reshape(value, [sizes(self.rows)[0], *self.other_sizes])

    def written(self, view: Tensor, value: Tensor, accumulate: bool) -> Tensor:
        table = kernels.put_rows(self.as_table(view), self.rows, self.as_rows(value), accumulate)
        order, shape = self.axes + self.others, sizes(view)
        ordered = kernels.reshape(table, [shape[axis] for axis in order])
        return kernels.permute(ordered, [order.index(axis) for axis in range(len(order))]).contiguous()


def get(input: Tensor, index: Any) -> Tensor:
    view, picks = _take_apart(input, index)
    if picks:
        return _Selection(view, picks).read(view)
    return make_view(input, kernels.reshape, sizes(input)) if view is input else view


def _as_value(value: Any, like: Tensor) -> Tensor:
    if isinstance(value, (np.ndarray, list, tuple)):
        value = tensor_from(value, dtype=like.dtype, device=like.device)
    return as_operand(value, like.dtype, like)


def put(input: Tensor, index: Any, value: Any, accumulate: bool = False) -> Tensor:
    value = _as_value(value, input)
    if is_tensor(index) and index.dtype is paddle.bool and rank(value) == 0 and not accumulate:
        # No index is needed, so this form keeps static shapes in a graph.
        if isinstance(index, Eager) and native.dims(index) != native.dims(input)[: rank(index)]:
            raise IndexError(f"a mask of shape {list(index.shape)} does not match shape {list(input.shape)}")
        mask = index[(..., *[None] * (rank(input) - rank(index)))]
        return write(input, choose(mask, value, input), fresh=True)
    view, picks = _take_apart(input, index)
    if not picks:
        if accumulate:
            update(view, operator.add, value)
        elif not _is_same_view(view, value):
            assign(view, value)
        return input
    selection = _Selection(view, picks)
    root = views.root_of(view)
    if not accumulate and not is_recorded(root, value) and views.shares_memory(view):
        table = selection.as_table(native.detach(view))
        if table._is_shared_buffer_with(view) and native.is_contiguous(table) and 0 not in native.dims(table):
            # Only the picked rows are touched, so filling a large buffer piece by piece stays cheap.
            rows = kernels.clone(selection.as_rows(native.detach(value)))
            if 0 not in native.dims(rows):
                _C_ops.index_put_(table, [selection.rows], rows, False)
                memory_changed(root)
            return input
    write(view, selection.written(view, value, accumulate), fresh=True)
    return input


def _is_same_view(view: Tensor, value: Tensor) -> bool:
    """`x[i] += v` ends by assigning the view, already updated, to itself."""
    mine, other = views.view_of(view), views.view_of(value)
    return (
        isinstance(view, Eager)
        and mine is not None
        and other is not None
        and mine.root is other.root
        and mine.shares_memory
        and other.shares_memory
        and (view.offset, view.strides, native.dims(view)) == (value.offset, value.strides, native.dims(value))
    )


def _install(owner: Any) -> None:
    paddles_get, paddles_set = owner.__getitem__, owner.__setitem__

    def __getitem__(self: Tensor, index: Any) -> Tensor:
        if called_by_paddle():
            return paddles_get(self, index)
        if live and (found := takers((self, index), {})):
            return offer(__getitem__, found, (self, index), {})
        return get(graphs.current(self), graphs.current(index)) if exporting() else get(self, index)

    def __setitem__(self: Tensor, index: Any, value: Any) -> Any:
        if called_by_paddle():
            return paddles_set(self, index, value)
        if live and (found := takers((self, index, value), {})):
            return offer(__setitem__, found, (self, index, value), {})
        put(*(graphs.current((self, index, value)) if exporting() else (self, index, value)))

    extend("__getitem__", __getitem__, (owner,))
    extend("__setitem__", __setitem__, (owner,))


def _rows(self: Tensor) -> Iterator[Tensor]:
    if rank(self) == 0:
        raise TypeError("iteration over a 0-d tensor")
    return iter(self.unbind(0))


_install(Eager)
_install(Value)
extend("__iter__", _rows, (Eager,))
