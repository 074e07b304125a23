"""Extremes, sorting and order statistics."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops

from .._core import kernels, native
from .._core.arrays import from_array, to_array
from .._core.devices import on_cpu
from .._core.dtypes import FLOAT, INTEGER, KIND, cast, promote, widen, widened
from .._core.gradients import with_gradient, with_gradient_of
from .._core.registry import call_site_op, op
from .._core.results import named_result
from .._core.sizes import as_index, rank, sizes, wrap_dim, wrap_dims
from .._core.tensors import Eager, Tensor, is_tensor
from .._kernels import library
from .arithmetic import choose, lerp, maximum, minimum
from .indexing import take_along
from .reductions import merged_last, reduced_shape

__all__ = [
    "amax", "amin", "aminmax", "argmax", "argmin", "argsort", "bucketize", "cummax", "cummin", "kthvalue", "max",
    "median", "min", "mode", "msort", "nanmedian", "nanquantile", "quantile", "searchsorted", "sort", "topk",
]  # fmt: skip


def _with_axis(input: Tensor, dim: int) -> tuple[Tensor, int]:
    """A tensor of at least one dimension, and the axis in it."""
    return input if rank(input) else kernels.reshape(input, [1]), wrap_dim(dim, rank(input))


def _check_not_empty(input: Tensor, axes: list[int]) -> None:
    if any(native.dims(input)[axis] == 0 for axis in axes):
        raise RuntimeError("cannot reduce over a dimension of size 0: there is no element to pick")


def _nans(input: Tensor) -> Tensor | None:
    """Where the NaNs are, or None if there are known to be none. In torch a NaN wins every comparison."""
    if KIND[input.dtype] != FLOAT:
        return None
    mask = input.isnan()
    return None if isinstance(mask, Eager) and not native.to_numpy(mask).any() else mask


def _pair(name: str, input: Tensor, axis: int, indices: Tensor, keepdim: bool = True) -> Any:
    """The values at `indices`, with them, as torch returns both."""
    values = take_along(_with_axis(input, axis)[0], indices, axis)
    if rank(input) == 0 or not keepdim:
        shape = reduced_shape(input, [axis], False)
        values, indices = kernels.reshape(values, shape), kernels.reshape(indices, shape)
    return named_result(name, "values indices")(values, indices)


def _position(kernel: Any, input: Tensor, axis: int) -> Tensor:
    _check_not_empty(input, [axis])
    if 0 in native.dims(input):
        return kernels.reshape(cast(input, paddle.int64), reduced_shape(input, [axis], True))
    at = kernel(widen(native.detach(input)), axis, True)
    if (nans := _nans(input)) is not None:
        at = choose(nans.any(axis, True), paddle.argmax(widen(nans), axis, True), at)
    return at


def _extremes(name: str, pairwise: Any) -> tuple[Any, Any, Any]:
    position_kernel, value_kernel = getattr(paddle, f"arg{name}"), getattr(_C_ops, f"a{name}")

    def position(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
        source, axis = (kernels.flat(input), 0) if dim is None else _with_axis(input, dim)
        shape = reduced_shape(input, wrap_dims(dim, rank(input)), keepdim)
        return kernels.reshape(_position(position_kernel, source, axis), shape)

    def extreme(input: Tensor, axes: list[int], keepdim: bool, nans_tie: bool) -> Tensor:
        _check_not_empty(input, axes)

        def peak(x: Tensor, keepdim: bool = keepdim) -> Tensor:
            result, nans = widened(value_kernel, x, axes, keepdim), _nans(x)
            return result if nans is None else choose(nans.any(axes or None, keepdim), math.nan, result)

        def shared_by_ties(grad: Tensor, x: Tensor) -> Tensor:
            found = peak(native.detach(x), True)
            ties = (x == found) | x.isnan() if nans_tie else x == found
            share = kernels.reshape(grad, sizes(found)) / ties.sum(axes, True)
            return choose(ties, share, 0) if nans_tie else share * ties

        return with_gradient(peak, shared_by_ties, input)

    def value(input: Tensor, dim: Any = (), keepdim: bool = False) -> Tensor:
        return extreme(input, wrap_dims(dim, rank(input)), bool(keepdim), nans_tie=False)

    def either(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor = None) -> Any:
        if other is not None or is_tensor(dim):
            return pairwise(input, dim if other is None else other)
        if dim is None:
            return extreme(input, wrap_dims(None, rank(input)), False, nans_tie=True)
        source, axis = _with_axis(input, dim)
        return _pair(name, input, axis, _position(position_kernel, source, axis), keepdim)

    either.__name__ = either.__qualname__ = name
    return call_site_op(either), op(value, name=f"a{name}", method=True), op(position, name=f"arg{name}", method=True)


max, amax, argmax = _extremes("max", maximum)
min, amin, argmin = _extremes("min", minimum)


@op(method=True)
def aminmax(input: Tensor, *, dim: int | None = None, keepdim: bool = False) -> Any:
    return named_result("aminmax", "min max")(amin(input, dim, keepdim), amax(input, dim, keepdim))


def _arranged(kernel: Any, input: Tensor, axis: int, option: int) -> Tensor:
    """The positions along an axis, in the order that one of the compiled kernels gives them."""
    is_real = KIND[input.dtype] == FLOAT
    keys = np.ascontiguousarray(np.moveaxis(to_array(input), axis, -1), np.float64 if is_real else np.int64)
    order = np.empty(keys.shape, np.int64)
    kernel(keys.ctypes.data, is_real, keys.size // keys.shape[-1], keys.shape[-1], order.ctypes.data, option)
    return from_array(np.moveaxis(order, -1, axis), input)


def _order(input: Tensor, axis: int, descending: bool = False, stable: bool | None = True) -> Tensor:
    known = native.dims(input)
    if 0 in known:
        return cast(input, paddle.int64)
    # torch's default sort is unstable on the CPU, except for long vectors of integers, which take a radix sort.
    by_radix = len(known) == 1 and known[0] >= 32768 and KIND[input.dtype] == INTEGER and not descending
    if not stable and not by_radix and isinstance(input, Eager) and on_cpu(input):
        return _arranged(library().paddlify_sort_rows, input, axis, bool(descending))
    return _C_ops.argsort(widen(native.detach(input)), axis, bool(descending), True)[1]


@call_site_op
def sort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool | None = False) -> Any:
    source, axis = _with_axis(input, dim)
    return _pair("sort", input, axis, _order(source, axis, descending, stable))


@op(method=True)
def argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Tensor:
    source, axis = _with_axis(input, dim)
    return kernels.reshape(_order(source, axis, descending, stable), sizes(input))


@op(method=True)
def msort(input: Tensor) -> Tensor:
    return sort(input, 0).values


@op(method=True)
def topk(input: Tensor, k: int, dim: int | None = -1, largest: bool = True, sorted: bool = True) -> Any:
    source, axis = _with_axis(input, -1 if dim is None else dim)
    k, size = as_index(k), native.dims(source)[axis]
    if type(k) is int and (k < 0 or -1 != size < k):
        raise RuntimeError(f"topk: k is {k}, but the dimension has {size} elements")
    if (type(k) is int and k == 0) or 0 in native.dims(source):
        indices = cast(source, paddle.int64).narrow(axis, 0, k)
    else:
        indices = _C_ops.topk(widen(native.detach(source)), k, axis, bool(largest), bool(sorted))[1]
    return _pair("topk", input, axis, native.detach(indices))


@op(method=True)
def kthvalue(input: Tensor, k: int, dim: int | None = -1, keepdim: bool = False) -> Any:
    source, axis = _with_axis(input, -1 if dim is None else dim)
    if not 1 <= k <= native.dims(source)[axis]:
        raise RuntimeError(f"kthvalue: k is {k}, but the dimension has {native.dims(source)[axis]} elements")
    selects = isinstance(source, Eager) and 0 not in native.dims(source)
    order = _arranged(library().paddlify_select_rows, source, axis, k - 1) if selects else _order(source, axis)
    return _pair("kthvalue", input, axis, order.narrow(axis, k - 1, 1).contiguous(), keepdim)


def _median(name: str, skips_nan: bool) -> Any:
    def function(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
        if dim is None:
            if 0 in native.dims(input):
                return input.sum() + math.nan
            middle = native.detach(function(kernels.flat(input), 0).values)
            # Over a whole tensor, all elements that equal the median share its gradient.
            ties = (input == middle) | (input.isnan() & middle.isnan())
            return with_gradient_of(middle, choose(ties, input, 0).sum() / ties.sum())
        source, axis = _with_axis(input, dim)
        _check_not_empty(source, [axis])
        nans = source.isnan()
        numbers = (~nans).sum(axis, True)
        # The lower of the two middle elements. NaNs sort last, so the first of them is at `numbers`.
        place = (numbers - 1).clamp(min=0) // 2
        place = place if skips_nan else choose(nans.any(axis, True), numbers, place)
        return _pair(name, input, axis, take_along(_order(source, axis), place, axis), keepdim)

    function.__name__ = function.__qualname__ = name
    return call_site_op(function)


median, nanmedian = _median("median", False), _median("nanmedian", True)


@op(method=True)
def mode(input: Tensor, dim: int = -1, keepdim: bool = False) -> Any:
    source, axis = _with_axis(input, dim)
    _check_not_empty(source, [axis])
    if 0 in native.dims(source):
        return _pair("mode", input, axis, _position(paddle.argmax, source, axis), keepdim)

    def end_of_longest_run(row: np.ndarray) -> np.ndarray:
        ends = np.flatnonzero(np.append(row[1:] != row[:-1], True))
        return ends[[np.diff(ends, prepend=-1).argmax()]]

    order = _arranged(library().paddlify_sort_rows, source, axis, False)
    places = np.apply_along_axis(end_of_longest_run, axis, to_array(take_along(source, order, axis)))
    return _pair("mode", input, axis, take_along(order, from_array(places, input), axis), keepdim)


def _running_extreme(name: str) -> Any:
    kernel = getattr(_C_ops, name)

    def function(input: Tensor, dim: int) -> Any:
        source, axis = _with_axis(input, dim)
        return _pair(name, input, axis, native.detach(kernel(widen(native.detach(source)), axis, paddle.int64)[1]))

    return op(function, name=name, method=True)


cummax, cummin = _running_extreme("cummax"), _running_extreme("cummin")


def _quantile(name: str, skips_nan: bool) -> Any:
    def function(
        input: Tensor, q: Any, dim: int | None = None, keepdim: bool = False, *, interpolation: str = "linear"
    ) -> Tensor:
        levels = q if is_tensor(q) else input.new_tensor(q)
        if isinstance(levels, Eager) and not ((levels >= 0) & (levels <= 1)).all():
            raise RuntimeError("quantile levels must lie between 0 and 1")
        axes = wrap_dims(dim, rank(input))
        ordered = sort(merged_last(input, axes)).values
        last = sizes(ordered)[-1] - 1
        nans = ordered.isnan().sum(-1, True)
        ranks = (kernels.flat(levels) * (last - nans)).clamp(min=0)
        ranks = ranks if skips_nan else choose(nans > 0, last, ranks)

        def at(places: Tensor) -> Tensor:
            return take_along(ordered, cast(places, paddle.int64), rank(ordered) - 1)

        if interpolation in ("linear", "midpoint"):
            weight = ranks - native.detach(ranks.floor()) if interpolation == "linear" else 0.5
            result = lerp(at(ranks.floor()), at(ranks.ceil()), weight)
        elif interpolation in ("lower", "higher", "nearest"):
            result = at({"lower": ranks.floor, "higher": ranks.ceil, "nearest": ranks.round}[interpolation]())
        else:
            raise RuntimeError(f"unknown interpolation {interpolation!r}")
        return kernels.reshape(result.movedim(-1, 0), [*sizes(levels), *reduced_shape(input, axes, keepdim)])

    return op(function, name=name, method=True)


quantile, nanquantile = _quantile("quantile", False), _quantile("nanquantile", True)


@op
def searchsorted(
    sorted_sequence: Tensor,
    input: Any,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor = None,
) -> Tensor:
    if side not in (None, "left", "right") or (side == "left" and right):
        raise RuntimeError(f"side={side!r} is invalid with right={right}")
    if sorter is not None:
        sorted_sequence = sorted_sequence.gather(-1, sorter)
    sequence, wanted = (widen(native.detach(item)) for item in promote(sorted_sequence, input))
    shape = sizes(wanted)
    if 0 in native.dims(wanted) or 0 in native.dims(sequence):
        return wanted.new_zeros(shape, dtype=paddle.int32 if out_int32 else paddle.int64)
    wanted = kernels.flat(wanted) if rank(sequence) == 1 else wanted
    after = right or side == "right"
    places = _C_ops.searchsorted(sequence, wanted, out_int32, after)
    if KIND[wanted.dtype] == FLOAT and not (isinstance(wanted, Eager) and native.to_numpy(wanted.isfinite()).all()):
        # Paddle places both infinities last.
        for bound in (-math.inf, math.inf):
            before = ~(sequence > bound) if after else sequence < bound
            places = choose(wanted == bound, before.sum(-1, True, dtype=places.dtype), places)
    return kernels.reshape(places, shape)


@op(method=True)
def bucketize(input: Any, boundaries: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)
