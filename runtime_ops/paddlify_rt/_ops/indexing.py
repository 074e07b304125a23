"""Gathering and scattering by index or mask."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Callable

import numpy as np
import paddle
from paddle import _C_ops

from .._core import kernels, native
from .._core.arrays import from_array, to_array
from .._core.dtypes import COMPLEX, FLOAT, KIND, as_operand, cast, scalar, widened
from .._core.gradients import needs_gradient, with_gradient_of
from .._core.registry import method, op
from .._core.sizes import broadcast_sizes, rank, sizes, wrap_dim
from .._core.tensors import Eager, Tensor, is_tensor
from .._core.write import write
from .arithmetic import choose
from .subscripts import checked_index
from .subscripts import put as put_at

__all__ = [
    "argwhere", "diagonal_scatter", "gather", "index_add", "index_copy", "index_fill", "index_put", "index_put_",
    "index_reduce", "index_select", "masked_scatter", "masked_select", "nonzero", "nonzero_static", "put", "scatter",
    "scatter_add", "scatter_reduce", "select_scatter", "slice_scatter", "take", "take_along_dim", "unravel_index",
]  # fmt: skip


def _index_first(self: Tensor, *args: Any) -> bool:
    """Paddle's methods take the index before the axis."""
    return bool(args) and is_tensor(args[0]) and not (len(args) > 1 and is_tensor(args[1]) and rank(args[0]) == 0)


def _not_0d(tensor: Tensor) -> Tensor:
    return tensor if rank(tensor) else kernels.reshape(tensor, [1])


def _corner(tensor: Tensor, index: Tensor, free_axis: int | None) -> Tensor:
    """The part of `tensor` that an index reaches: it may be smaller, and is never broadcast."""
    own, wanted = native.dims(tensor), native.dims(index)
    if len(own) != len(wanted) or any(
        axis != free_axis and -1 != size < reach for axis, (size, reach) in enumerate(zip(own, wanted))
    ):
        raise RuntimeError(f"an index of shape {list(wanted)} does not fit a tensor of shape {list(own)}")
    if all(axis == free_axis or size == reach != -1 for axis, (size, reach) in enumerate(zip(own, wanted))):
        return tensor
    return tensor[tuple(slice(None if axis == free_axis else reach) for axis, reach in enumerate(sizes(index)))]


def take_along(input: Tensor, index: Tensor, axis: int) -> Tensor:
    """`gather` for an index that is known to fit."""
    if 0 in native.dims(index):
        return kernels.reshape(input, sizes(index))
    if KIND[input.dtype] == COMPLEX:
        return _C_ops.complex(*(take_along(part(input), index, axis) for part in (_C_ops.real, _C_ops.imag)))
    return widened(lambda values: _C_ops.take_along_axis(values, index, axis), input)


@op(method=True, paddle_form=_index_first)
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    if 0 in native.dims(index):
        return kernels.reshape(input, sizes(index))
    source, at = _not_0d(input), _not_0d(index)
    axis = wrap_dim(dim, rank(source))
    result = take_along(_corner(source, at, axis), _bounded(at, sizes(source)[axis]), axis)
    return result if rank(index) else kernels.reshape(result, [])


def _bounded(index: Tensor, size: Any) -> Tensor:
    try:
        return checked_index(index, size, negative=False)
    except IndexError as error:
        # torch reports this one as a RuntimeError.
        raise RuntimeError(str(error)) from None


@op(method=True)
def take(input: Tensor, index: Tensor) -> Tensor:
    return kernels.reshape(kernels.flat(input)[kernels.flat(index)], sizes(index))


@op(method=True)
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    if dim is None:
        return take(input, kernels.flat(indices))
    axis = wrap_dim(dim, rank(input))
    shape = broadcast_sizes(*([*sizes(item)[:axis], 1, *sizes(item)[axis + 1 :]] for item in (input, indices)))
    input, indices = (
        kernels.broadcast(item, [*shape[:axis], sizes(item)[axis], *shape[axis + 1 :]]) for item in (input, indices)
    )
    return take_along(input, checked_index(indices, sizes(input)[axis]), axis)


@op(method=True, paddle_form=_index_first)
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    if rank(index) > 1:
        raise IndexError("index_select needs a 1-D index")
    source = _not_0d(input)
    axis = wrap_dim(dim, rank(source))
    result = kernels.gather(source, checked_index(_not_0d(index), sizes(source)[axis], negative=False), axis)
    return result if rank(input) else kernels.reshape(result, [])


def _cells(input: Tensor, axis: int, index: Tensor) -> Tensor:
    """The flat position in `input` of each element of a scatter's index."""
    shape = sizes(input)
    _corner(input, index, axis)
    cells = _bounded(index, shape[axis]) * math.prod(shape[axis + 1 :])
    for other, reach in enumerate(sizes(index)):
        if other != axis:
            steps = kernels.positions(reach, input) * math.prod(shape[other + 1 :])
            cells = cells + kernels.reshape(steps, [reach] + [1] * (len(shape) - other - 1))
    return kernels.flat(cells)


def _scattered(input: Tensor, dim: int, index: Tensor, src: Any, combine: Callable[..., Tensor]) -> Tensor:
    """`combine(flat input, cells, flat values)`, in the shape of the input."""
    if 0 in native.dims(index):
        return input + kernels.blank([], src) if is_tensor(src) and needs_gradient(src) else kernels.clone(input)
    target, at = _not_0d(input), _not_0d(index)
    if is_tensor(src) and src.dtype is not input.dtype and (rank(src) or not rank(index)):
        raise RuntimeError(f"scatter needs a source of the target's dtype {input.dtype}, not {src.dtype}")
    values = as_operand(src, input.dtype, input)
    values = _corner(values, at, None) if rank(values) else kernels.broadcast(values, sizes(at))
    cells = _cells(target, wrap_dim(dim, rank(target)), at)
    return kernels.reshape(combine(kernels.flat(target), cells, kernels.flat(values)), sizes(input))


def _added(target: Tensor, cells: Tensor, values: Tensor) -> Tensor:
    return kernels.put_rows(target, cells, values, True)


def _counted(target: Tensor, cells: Tensor, weights: Tensor) -> Tensor:
    return _added(kernels.broadcast(scalar(0, weights.dtype, target), sizes(target)), cells, weights)


def _product(target: Tensor, cells: Tensor, values: Tensor) -> Tensor:
    """In rounds in which each cell occurs once, so that gradients are right at zeros too."""
    places = to_array(cells)
    order = np.argsort(places, kind="stable")
    rounds = np.arange(len(order)) - np.searchsorted(places[order], places[order])
    for turn in range(rounds.max() + 1):
        chosen = from_array(order[rounds == turn], target)
        at = kernels.gather(cells, chosen, 0)
        target = kernels.put_rows(target, at, kernels.gather(target, at, 0) * kernels.gather(values, chosen, 0))
    return target


def _extreme(target: Tensor, cells: Tensor, values: Tensor, reduce: str, include_self: bool) -> Tensor:
    def kernel(base: Tensor, source: Tensor) -> Tensor:
        return _C_ops.put_along_axis(base, cells, source, 0, reduce, include_self)

    result = widened(kernel, native.detach(target), native.detach(values))
    if target.stop_gradient and values.stop_gradient:
        return result
    # Ties share the gradient evenly. As in torch, an excluded target that ties still counts as a sharer.
    winners, kept = values == kernels.gather(result, cells, 0), target == result
    shares = _added(cast(kept, target.dtype), cells, cast(winners, target.dtype))
    if not include_self:
        kept = kept & (_counted(target, cells, cast(cells >= 0, paddle.int64)) == 0)
    return with_gradient_of(result, _added(choose(kept, target, 0), cells, choose(winners, values, 0)) / shares)


def _reducer(reduce: str, include_self: bool) -> Callable[..., Tensor]:
    if reduce not in ("sum", "prod", "mean", "amax", "amin"):
        raise RuntimeError(f"reduce must be sum, prod, mean, amax or amin, not {reduce!r}")

    def combine(target: Tensor, cells: Tensor, values: Tensor) -> Tensor:
        if reduce in ("amax", "amin"):
            return _extreme(target, cells, values, reduce, include_self)
        counts = _counted(target, cells, cast(cells >= 0, paddle.int64))
        if not include_self:
            target = target.masked_fill(counts > 0, int(reduce == "prod"))
        if reduce == "prod":
            return _product(target, cells, values)
        total = _added(target, cells, values)
        if reduce == "sum":
            return total
        counts = cast((counts + int(include_self)).clamp(min=1), total.dtype)
        return total / counts if KIND[total.dtype] >= FLOAT else total // counts

    return combine


@op(method=True, inplace=True, paddle_form=_index_first)
def scatter(
    input: Tensor, dim: int, index: Tensor, src: Any = None, *, value: Any = None, reduce: str | None = None
) -> Tensor:
    ways = {None: kernels.put_rows, "add": _added, "multiply": _product}
    if reduce not in ways:
        raise RuntimeError(f"reduce must be add or multiply, not {reduce!r}")
    return _scattered(input, dim, index, value if src is None else src, ways[reduce])  # type: ignore[arg-type]


@op(method=True, inplace=True)
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return _scattered(input, dim, index, src, _added)


@op(method=True, inplace=True)
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    return _scattered(input, dim, index, src, _reducer(reduce, include_self))


def _slices(dim: int, index: Tensor, input: Tensor, negative: bool = False) -> tuple[Any, ...]:
    axis = wrap_dim(dim, rank(input))
    return (*[slice(None)] * axis, checked_index(_not_0d(index), sizes(input)[axis], negative))


def _put_slices(
    input: Tensor, dim: int, index: Tensor, source: Any, accumulate: bool, negative: bool = False
) -> Tensor:
    target = input if rank(input) else input.unsqueeze(0)
    put_at(target, _slices(dim, index, target, negative), source, accumulate)
    return input


def _with_copying_form(name: str, in_place: Callable[..., Tensor], paddle_form: Any = None) -> Any:
    """Declare an operation that is cheapest in place: the other form runs it on a copy."""

    def function(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return in_place(kernels.clone(input), *args, **kwargs)

    function.__wrapped__ = in_place  # type: ignore[attr-defined]
    method(f"{name}_", paddle_form)(in_place)
    return op(function, name=name, method=True, paddle_form=paddle_form)


def _check_source(input: Tensor, source: Tensor) -> None:
    if source.dtype is not input.dtype:
        raise RuntimeError(f"the source must have the target's dtype {input.dtype}, not {source.dtype}")


def _index_add_(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Any = 1) -> Tensor:
    _check_source(input, source)
    return _put_slices(input, dim, index, source if alpha == 1 else source * alpha, True)


def _index_copy_(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    _check_source(input, source)
    return _put_slices(input, dim, index, source, False)


def _index_fill_(input: Tensor, dim: int, index: Tensor, value: Any) -> Tensor:
    if isinstance(value, Eager) and needs_gradient(value):
        # A slice that is named twice gives the value its gradient once.
        index = from_array(np.unique(to_array(index)), index)
    return _put_slices(input, dim, index, value, False, negative=True)


def index_put_(input: Tensor, indices: Sequence[Tensor], values: Tensor, accumulate: bool = False) -> Tensor:
    return put_at(input, tuple(slice(None) if index is None else index for index in indices), values, accumulate)


def _masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    _check_source(input, source)
    cells = nonzero(kernels.flat(kernels.broadcast(mask, sizes(input))), as_tuple=True)[0]
    if isinstance(source, Eager) and sizes(source).numel() < len(cells):
        raise RuntimeError("masked_scatter: the source has fewer elements than the mask selects")
    result = kernels.put_rows(kernels.flat(input), cells, kernels.flat(source)[: sizes(cells)[0]])
    return write(input, kernels.reshape(result, sizes(input)), fresh=True)


def _put_(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    cells = checked_index(kernels.flat(index), sizes(input).numel())
    result = kernels.put_rows(kernels.flat(input), cells, kernels.flat(source), accumulate)
    return write(input, kernels.reshape(result, sizes(input)), fresh=True)


index_add = _with_copying_form("index_add", _index_add_, _index_first)
index_copy = _with_copying_form("index_copy", _index_copy_)
index_fill = _with_copying_form("index_fill", _index_fill_, _index_first)
index_put = _with_copying_form("index_put", index_put_)
method("masked_scatter_")(_masked_scatter_)
put = _with_copying_form("put", _put_)


@op(method=True, inplace=True)
def index_reduce(
    input: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    source = _not_0d(source)
    after = rank(source) - wrap_dim(dim, rank(source)) - 1
    spread = kernels.broadcast(kernels.reshape(index, [-1] + [1] * after), sizes(source))
    return scatter_reduce(input, dim, spread, source, reduce, include_self=include_self)


@op(method=True)
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    whole = kernels.broadcast(input, broadcast_sizes(sizes(input), sizes(mask)))
    return _masked_scatter_(kernels.clone(whole), mask, source)


@op(method=True)
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    shape = broadcast_sizes(sizes(input), sizes(mask))
    return kernels.flat(kernels.broadcast(input, shape))[kernels.flat(kernels.broadcast(mask, shape))]


@op(method=True)
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    mask = _not_0d(cast(input, paddle.bool))
    if isinstance(mask, Eager):
        found = [from_array(axis, input) for axis in np.nonzero(to_array(mask))]
        if as_tuple:
            return tuple(found)
        return _C_ops.stack(found, 1) if rank(input) else kernels.reshape(found[0], [len(found[0]), 0])
    rows = _C_ops.nonzero(mask)
    return rows.unbind(1) if as_tuple else rows


@op(method=True)
def nonzero_static(input: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    if size < 0:
        raise RuntimeError(f"nonzero_static needs a size that is not negative, got {size}")
    padding = input.new_full([size, rank(input)], fill_value, dtype=paddle.int64)
    return kernels.clone(_C_ops.concat([nonzero(input), padding], 0)[:size]) if rank(input) else padding


@op(method=True)
def argwhere(input: Tensor) -> Tensor:
    return nonzero(input)


@op
def unravel_index(indices: Tensor, shape: Any) -> tuple[Tensor, ...]:
    shape = (shape,) if isinstance(shape, int) else tuple(shape)
    return tuple(indices // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape))


def _replacing(input: Tensor, src: Tensor, part: Callable[[Tensor], Tensor]) -> Tensor:
    result = kernels.clone(input)
    target = part(result)
    if sizes(target) != sizes(src):
        raise RuntimeError(f"the source has shape {list(src.shape)}, but the part it replaces {list(target.shape)}")
    write(target, src)
    return result


@op(method=True)
def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    return _replacing(input, src, lambda whole: whole.select(dim, index))


@op(method=True, paddle_form=lambda *args: len(args) > 2 and isinstance(args[2], (list, tuple)))
def slice_scatter(
    input: Tensor, src: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Tensor:
    index = (*[slice(None)] * wrap_dim(dim, rank(input)), slice(start, end, step))
    return _replacing(input, src, lambda whole: whole[index])


@op(method=True)
def diagonal_scatter(input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    return _replacing(input, src, lambda whole: whole.diagonal(offset, dim1, dim2))
