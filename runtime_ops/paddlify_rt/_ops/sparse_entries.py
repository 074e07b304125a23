"""Steps on lists of sparse entries: coordinates of shape [axes, entries], and values of shape [entries, ...].

Each is a kernel where one reaches, and otherwise Paddle's operations, which in a graph take lists of unknown length.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, native, sizes
from paddlify_rt._core.gradients import with_adjoint
from paddlify_rt._kernels import calls

_LARGEST = 2**63 - 1


def check_extents(shape: Sequence[Any]) -> None:
    if math.prod([size for size in shape if isinstance(size, int)]) > _LARGEST:
        raise UnsupportedError(f"the positions of a sparse tensor of shape {list(shape)} overflow 64 bits")


def ravel(coordinates: Tensor, shape: Sequence[Any]) -> Tensor:
    """The row-major position of each column of `coordinates`."""
    check_extents(shape)
    if not shape:
        return coordinates.new_zeros(sizes(coordinates)[1])
    cells = rt.select(coordinates, 0, 0)
    for axis, size in enumerate(shape[1:], 1):
        cells = cells * size + rt.select(coordinates, 0, axis)
    return cells


def selected(tensor: Tensor, axis: int, index: Tensor) -> Tensor:
    """`index_select`. When a graph finds the index empty, Paddle's forgets the other sizes."""
    result, shape = rt.index_select(tensor, axis, index), sizes(tensor)
    return result.reshape(*shape[:axis], sizes(index)[0], *shape[axis + 1 :]) if exporting() else result


def counted(kernel: str, like: Tensor, *arguments: Any) -> int:
    """Runs a kernel whose last argument receives a count."""
    count = calls.empty([1], like, paddle.int64)
    calls.launch(kernel, *arguments, count)
    return native.to_numpy(count).item()


def grouped(coordinates: Tensor, shape: Sequence[Any]) -> tuple[Tensor, Tensor]:
    """The distinct columns in row-major order, and the place of each column among them."""
    check_extents(shape)
    if not calls.reaches(coordinates):
        ordered, order = rt.sort(ravel(coordinates, shape), stable=True)
        starts = ordered != rt.cat([ordered.new_full([1], -1), ordered])[:-1]
        places = rt.zeros_like(order).index_copy(0, order, rt.cumsum(starts, 0) - 1)
        return selected(coordinates, 1, order[starts]), places
    axes, entries = native.dims(coordinates)
    distinct, places = calls.empty([axes, entries], coordinates), calls.empty([entries], coordinates)
    count = counted("sparse_group", coordinates, calls.dense(coordinates), shape, distinct, places)
    if not axes:
        return distinct.new_zeros(0, count), places
    return distinct if count == entries else calls.dense(distinct[:, :count]), places


def groups(keys: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct keys in order, and each key's place among them."""
    distinct, places = grouped(keys.unsqueeze(0), [_LARGEST])
    return distinct.squeeze(0), places


def found(wanted: Tensor, stored: Tensor, shape: Sequence[Any]) -> Tensor:
    """The place of each wanted column among the coalesced `stored` ones, or -1."""
    check_extents(shape)
    if calls.reaches(wanted):
        places = calls.empty(native.dims(wanted)[1:], wanted)
        calls.launch("sparse_find", calls.dense(wanted), calls.dense(stored), shape, places)
        return places
    sought = ravel(wanted, shape)
    keys = rt.cat([sought.new_full([1], -1), ravel(stored, shape)])
    places = rt.searchsorted(keys, sought, right=True) - 1
    return rt.where(rt.index_select(keys, 0, places) == sought, places, 0) - 1


def matches(left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """All pairs of places at which the two lists hold the same key, in the order of `left`."""
    if not (len(left) and len(right)):
        return left[:0], right[:0]
    ordered, order = rt.sort(right, stable=True)
    stops = rt.searchsorted(ordered, left, right=True)
    counts = stops - rt.searchsorted(ordered, left)
    first = rt.repeat_interleave(rt.arange(len(left), device=left.device), counts)
    return first, order[rt.arange(len(first), device=left.device) + (stops - rt.cumsum(counts, 0))[first]]


def _moved(kernel: str, adjoint: str, values: Tensor, places: Tensor, count: int) -> Tensor:
    def move(name: str, source: Tensor, length: int) -> Tensor:
        result = calls.empty([length, *native.dims(source)[1:]], source)
        calls.launch(name, calls.dense(source), places, result)
        return result

    places, before = calls.dense(places), native.dims(values)[0]
    return with_adjoint(lambda x: move(kernel, x, count), lambda grad: move(adjoint, grad, before), values)


def taken(values: Tensor, places: Tensor) -> Tensor:
    """`values[places]`, with zeros for a place of -1."""
    if calls.takes(values):
        return _moved("sparse_take", "sparse_add_into", values, places, native.dims(places)[0])
    return selected(rt.cat([values.new_zeros(1, *sizes(values)[1:]), values]), 0, places + 1)


def added_into(values: Tensor, places: Tensor, count: Any) -> Tensor:
    """For each of `count` places, the sum of the values that go to it. Those with a place of -1 go nowhere."""
    if calls.takes(values):
        return _moved("sparse_add_into", "sparse_take", values, places, count)
    terms = cast(values, paddle.int64) if values.dtype == paddle.bool else values
    return cast(rt.index_add(terms.new_zeros(count + 1, *sizes(terms)[1:]), 0, places + 1, terms)[1:], values.dtype)


def expanded_lines(starts: Tensor, count: Any) -> Tensor:
    """From where each line of a compressed matrix starts, the line of each of its `count` entries. One matrix a row."""
    if calls.reaches(starts):
        lines = calls.empty([native.dims(starts)[0], count], starts, paddle.int64)
        calls.launch("sparse_expand_rows", calls.dense(starts), lines)
        return lines
    if not exporting() and bool((starts[:, 0] != 0).any() | (starts[:, -1] != count).any() | (starts.diff() < 0).any()):
        raise RuntimeError("compressed indices must rise from 0 to the number of values")
    entries = rt.arange(count, device=starts.device).expand(sizes(starts)[0], count)
    return rt.searchsorted(starts.long(), entries, right=True) - 1


def line_starts(lines: Tensor, height: Any, dtype: Any) -> Tensor:
    """The inverse of `expanded_lines`, for matrices of `height` lines."""
    if calls.reaches(lines):
        starts = calls.empty([native.dims(lines)[0], height + 1], lines, dtype)
        calls.launch("sparse_compress_rows", calls.dense(lines), starts)
        return starts
    edges = rt.arange(height + 1, device=lines.device).expand(sizes(lines)[0], height + 1)
    # Paddle cannot search an empty list.
    return cast(rt.searchsorted(rt.cat([lines, edges[:, -1:]], 1), edges), dtype)
