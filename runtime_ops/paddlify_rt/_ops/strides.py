"""Where a tensor's elements lie in memory, and the views and factories that say so themselves."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from paddle import _C_ops

from .._core import kernels, native, views
from .._core.arrays import from_array
from .._core.devices import finish
from .._core.dtypes import ITEM_SIZE
from .._core.errors import UnsupportedError
from .._core.gradients import with_gradient_of
from .._core.registry import method, op
from .._core.sizes import rank, shape_args, sizes, wrap_dim
from .._core.tensors import Eager, Tensor
from .._core.views import make_view
from .._core.write import change_layout
from . import layouts
from .arithmetic import choose
from .creation import empty

__all__ = ["as_strided", "as_strided_", "as_strided_scatter", "empty_permuted", "empty_strided", "slice_inverse"]


def _packed_strides(shape: Sequence[Any]) -> tuple[Any, ...]:
    counted = [size or 1 if type(size) is int else size for size in shape]
    return tuple(math.prod(counted[axis + 1 :]) for axis in range(len(shape)))


def _offsets(start: int, shape: Sequence[int], strides: Sequence[int]) -> np.ndarray:
    """The place in memory of each element."""
    offsets = np.asarray(start, np.int64)
    for count, step in zip(shape, strides):
        offsets = offsets[..., None] + np.arange(count) * step
    return offsets


def _own_layout(tensor: Tensor) -> tuple[int, tuple[int, ...]]:
    shape = native.dims(tensor)
    strides = _packed_strides(shape) if 0 in shape else tuple(tensor.strides)
    return int(tensor.offset // ITEM_SIZE[tensor.dtype]), strides


def _expanded_layout(source: Tensor, shape: Sequence[int]) -> tuple[int, tuple[int, ...]]:
    (start, strides), before = _own_layout(source), native.dims(source)
    steps = [0] * (len(shape) - len(before)) + [0 if old == 1 else step for old, step in zip(before, strides)]
    return start, tuple(
        packed if size == 1 else step for size, step, packed in zip(shape, steps, _packed_strides(shape))
    )


def layout_of(tensor: Tensor) -> tuple[int, tuple[Any, ...]]:
    """The offset and strides that torch would report, also for a view that Paddle holds as a copy."""
    if not isinstance(tensor, Eager):
        return 0, _packed_strides(sizes(tensor))
    view = views.view_of(tensor)
    if view is None or view.shares_memory or view.root.dtype is not tensor.dtype or 0 in native.dims(tensor):
        return _own_layout(tensor)
    if view.make is kernels.broadcast and (view.parent is None or view.parent.shares_memory):
        return _expanded_layout(views.replay(view.steps()[:-1], native.detach(view.root)), native.dims(tensor))
    start, strides = _own_layout(view.root)
    places = native.to_numpy(views.replay(view.steps(), from_array(_offsets(start, sizes(view.root), strides))))
    first, packed = int(places.flat[0]), _packed_strides(places.shape)
    steps = (
        int(places.take(1, axis).flat[0]) - first if size > 1 else packed[axis]
        for axis, size in enumerate(places.shape)
    )
    return first, tuple(steps)


@method("stride")
def _stride(self: Tensor, dim: int | None = None) -> Any:
    strides = layout_of(self)[1]
    return strides if dim is None else strides[dim]


@method("storage_offset")
def _storage_offset(self: Tensor) -> int:
    return layout_of(self)[0]


@method("is_contiguous")
def _is_contiguous(self: Tensor, memory_format: Any = layouts.contiguous_format) -> bool:
    if memory_format in (layouts.channels_last, layouts.channels_last_3d):
        fits = rank(self) == (4 if memory_format is layouts.channels_last else 5)
        return fits and _is_contiguous(self.movedim(1, -1))
    return not isinstance(self, Eager) or (bool(native.is_contiguous(self)) and views.shares_memory(self))


@method("dim_order")
def _dim_order(self: Tensor, *, ambiguity_check: Any = False) -> tuple[int, ...]:
    if not isinstance(ambiguity_check, bool):
        raise UnsupportedError("dim_order supports only True and False for ambiguity_check")
    shape, strides = sizes(self), _stride(self)
    if ambiguity_check and (1 in shape or len(set(strides)) < len(strides)):
        raise RuntimeError("the tensor has more than one possible order of dimensions")
    # A repeated axis has no place of its own in memory, so it stays where it is.
    movable = [axis for axis, stride in enumerate(strides) if stride]
    ordered = iter(sorted(movable, key=lambda axis: (-strides[axis], -shape[axis])))
    return tuple(next(ordered) if stride else axis for axis, stride in enumerate(strides))


@method("is_set_to")
def _is_set_to(self: Tensor, tensor: Tensor) -> bool:
    same_memory = views.root_of(self)._is_shared_buffer_with(views.root_of(tensor))
    return bool(same_memory) and sizes(self) == sizes(tensor) and layout_of(self) == layout_of(tensor)


def _windows(input: Tensor, axis: int, size: int, step: int) -> Tensor:
    # Gathered, because Paddle's strided version loses the gradient where windows overlap.
    shape = sizes(input)
    count = (shape[axis] - size) // step + 1
    starts = kernels.reshape(kernels.positions(count, input), [count, 1]) * step
    picked = kernels.gather(input, kernels.flat(starts + kernels.positions(size, input)), axis)
    picked = kernels.reshape(picked, [*shape[:axis], count, size, *shape[axis + 1 :]])
    return kernels.permute(picked, [*range(axis + 1), *range(axis + 2, len(shape) + 1), axis + 1])


@method("unfold")
def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    axis = wrap_dim(dimension, rank(input))
    length = sizes(input)[axis] if rank(input) else 1
    if step <= 0 or (type(length) is int and not 0 <= size <= length):
        raise RuntimeError(f"unfold: windows of {size} in steps of {step} do not fit a dimension of size {length}")
    return make_view(input, _windows, axis, size, step, shares=False) if rank(input) else input.unsqueeze(0)[:size]


def _checked(size: Sequence[int], stride: Sequence[int]) -> tuple[list[int], list[int]]:
    shape, strides = shape_args((size,)), shape_args((stride,))
    if len(shape) != len(strides) or min(shape + strides, default=0) < 0:
        raise RuntimeError(f"sizes {shape} and strides {strides} must be equally many, and not negative")
    return shape, strides


def _cells_at(tensor: Tensor, offsets: np.ndarray) -> np.ndarray:
    """Which element of the flattened tensor lies at each offset; -1 where none does."""
    (start, strides), count = layout_of(tensor), sizes(tensor).numel()
    if _is_contiguous(tensor) or count == 0:
        return np.where((start <= offsets) & (offsets < start + count), offsets - start, -1)
    own = _offsets(start, sizes(tensor), strides).ravel()
    table = np.full(max(own.max(), offsets.max(initial=0)) + 1, -1)
    table[own] = np.arange(count)
    return np.asarray(table[offsets])


def _picked(root: Tensor, cells: np.ndarray, foreign: np.ndarray) -> Tensor:
    """The `foreign` cells lie outside the tensor that was asked, and torch sends no gradient there."""
    picked = kernels.reshape(kernels.gather(kernels.flat(root), from_array(cells.ravel(), root), 0), cells.shape)
    return choose(from_array(foreign, root), native.detach(picked), picked) if foreign.any() else picked


@op(method=True)
def as_strided(input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None) -> Tensor:
    root, (shape, strides) = views.root_of(input), _checked(size, stride)
    if not isinstance(root, Eager) or root.dtype is not input.dtype:
        raise UnsupportedError("as_strided needs an eager tensor that is no view of one of another dtype")
    start = _storage_offset(input) if storage_offset is None else storage_offset
    offsets, item = _offsets(start, shape, strides), ITEM_SIZE[root.dtype]
    if start < 0 or (offsets.size and (offsets.max() + 1) * item > root.untyped_storage().nbytes()):
        raise RuntimeError("as_strided: the sizes, strides and offset reach outside the tensor's memory")
    cells = _cells_at(root, offsets)
    if cells.min(initial=0) >= 0:
        return make_view(root, _picked, cells, _cells_at(input, offsets) < 0, shares=False)
    if not root.stop_gradient:
        raise UnsupportedError("as_strided cannot reach beyond the elements of a tensor that requires grad")
    return views.lend_memory(_C_ops.as_strided(native.detach(root), shape, strides, start * item), root)


@method("as_strided_")
def as_strided_(input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None) -> Tensor:
    return change_layout(input, as_strided, size, stride, storage_offset)


@op(method=True)
def as_strided_scatter(
    input: Tensor, src: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    shape, strides = _checked(size, stride)
    if not isinstance(input, Eager) or not views.shares_memory(input):
        raise UnsupportedError("as_strided_scatter needs an eager tensor whose elements do not overlap")
    if list(sizes(src)) != shape:
        raise RuntimeError(f"the source has shape {list(src.shape)}, but the part it replaces {shape}")
    start = _storage_offset(input) if storage_offset is None else storage_offset
    cells = _cells_at(input, _offsets(start, shape, strides)).ravel()
    inside = np.flatnonzero(cells >= 0)
    values = kernels.gather(kernels.flat(src.to(input.dtype)), from_array(inside, input), 0)
    whole, rows = kernels.flat(input), from_array(cells[inside], input)
    # torch sends the input the gradient of the cells that were replaced, not of those that were kept.
    values = with_gradient_of(values, values + kernels.gather(whole, rows, 0))
    return kernels.reshape(kernels.put_rows(native.detach(whole), rows, values), sizes(input))


@op(method=True)
def slice_inverse(
    input: Tensor, src: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Tensor:
    """The tensor that `input` was sliced from. As in torch, the layout of `src` alone says which that is."""
    return as_strided(input, sizes(src), _stride(src), _storage_offset(src))


@op
def empty_strided(size: Sequence[int], stride: Sequence[int], *, requires_grad: bool = False, **options: Any) -> Tensor:
    shape, strides = _checked(size, stride)
    if 0 in shape or tuple(strides) == _packed_strides(shape):
        return empty(shape, requires_grad=requires_grad, **options)
    memory = empty(1 + sum((count - 1) * step for count, step in zip(shape, strides)), **options)
    if not isinstance(memory, Eager):
        raise UnsupportedError("a tensor with strides of its own cannot be exported")
    return finish(_C_ops.as_strided(memory, shape, strides, 0), memory.device, requires_grad)


@op
def empty_permuted(size: Sequence[int], physical_layout: Sequence[int], **options: Any) -> Tensor:
    shape, order = shape_args((size,)), list(physical_layout)
    if sorted(order) != list(range(len(shape))):
        raise RuntimeError(f"{order} is no permutation of the {len(shape)} dimensions")
    strides = _packed_strides([shape[axis] for axis in order])
    return empty_strided(shape, [strides[order.index(axis)] for axis in range(len(shape))], **options)


@method("new_empty_strided")
def _new_empty_strided(
    self: Tensor, size: Sequence[int], stride: Sequence[int], *, dtype: Any = None, device: Any = None, **options: Any
) -> Tensor:
    dtype, device = self.dtype if dtype is None else dtype, self.device if device is None else device
    return empty_strided(size, stride, dtype=dtype, device=device, **options)
