"""Distinct values and histograms. Their shapes depend on the data, so they are computed on the host."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import paddle

from .._core import kernels, native
from .._core.arrays import from_array, to_array
from .._core.dtypes import INTEGER, KIND, cast
from .._core.gradients import without_derivative
from .._core.registry import call_site_op, op
from .._core.results import named_result
from .._core.sizes import rank, wrap_dim
from .._core.tensors import Tensor, is_tensor
from .creation import linspace

__all__ = ["bincount", "histc", "histogram", "histogramdd", "unique", "unique_consecutive"]


def _runs(input: Tensor, dim: int | None, sort: bool, return_inverse: bool, return_counts: bool) -> Any:
    """Collapse equal neighbours along `dim`, after sorting if asked."""
    source = kernels.flat(native.detach(input)) if dim is None else native.detach(input)
    axis = wrap_dim(dim or 0, rank(source))
    items = np.moveaxis(to_array(source), axis, 0)
    rows = items.reshape(len(items), int(np.prod(items.shape[1:])))
    order = np.lexsort(rows.T[::-1]) if sort and rows.size else np.arange(len(rows))
    rows = rows[order]
    starts = np.ones(len(rows), bool)
    starts[1:] = (rows[1:] != rows[:-1]).any(1)
    values = kernels.gather(source, from_array(order[starts], input), axis)
    results = [without_derivative("unique", values, input)]
    if return_inverse:
        inverse = np.empty(len(rows), np.int64)
        inverse[order] = np.cumsum(starts) - 1
        results.append(from_array(inverse.reshape(native.dims(input)) if dim is None else inverse, input))
    if return_counts:
        results.append(from_array(np.diff(np.flatnonzero(starts), append=len(rows)), input))
    return tuple(results) if len(results) > 1 else results[0]


@call_site_op
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    return _runs(input, dim, True, return_inverse, return_counts)


@op(method=True)
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    return _runs(input, dim, False, return_inverse, return_counts)


@op(method=True)
def bincount(input: Tensor, weights: Tensor = None, minlength: int = 0) -> Tensor:
    values = to_array(input)
    if KIND[input.dtype] != INTEGER or values.ndim != 1 or values.min(initial=0) < 0:
        raise RuntimeError("bincount needs a 1-D tensor of non-negative integers")
    counts = from_array(np.bincount(values, None if weights is None else to_array(weights), minlength), input)
    return cast(counts, paddle.float32) if weights is not None and weights.dtype is paddle.float32 else counts


def _span(values: np.ndarray, given: Any, margin: float) -> tuple[float, float]:
    low, high = given or ((float(values.min()), float(values.max())) if values.size else (0.0, 1.0))
    if not np.isfinite([low, high]).all() or low > high:
        raise RuntimeError(f"[{low}, {high}] is not a finite range")
    return (low - margin, high + margin) if low == high else (low, high)


@op(method=True)
def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    values = to_array(input).ravel()
    low, high = map(values.dtype.type, _span(values, None if min == max else (min, max), margin=1))
    values = values[(values >= low) & (values <= high)]
    places = np.minimum(((values - low) * bins / (high - low)).astype(np.int64), bins - 1)
    return cast(from_array(np.bincount(places, minlength=bins), input), input.dtype)


def _edges(values: np.ndarray, bins: Any, span: Any, like: Tensor) -> Tensor:
    if is_tensor(bins):
        return bins
    if bins <= 0:
        raise RuntimeError(f"a histogram needs at least one bin, not {bins}")
    return linspace(*_span(values, span, margin=0.5), bins + 1, dtype=like.dtype, device=like.device)


def _bins_of(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """By plain bisection, since torch accepts edges that are not sorted and NumPy's search then answers otherwise."""
    low, high = np.zeros(len(values), np.int64), np.full(len(values), len(edges))
    while (searching := low < high).any():
        middle = (low + high) // 2
        below = values < edges[np.minimum(middle, len(edges) - 1)]
        low, high = np.where(searching & ~below, middle + 1, low), np.where(searching & below, middle, high)
    return np.clip(low - 1, 0, len(edges) - 2)


def _counts(columns: np.ndarray, edges: list[np.ndarray], weights: np.ndarray | None, density: bool) -> np.ndarray:
    inside = np.all([(each[0] <= values) & (values <= each[-1]) for values, each in zip(columns, edges)], 0)
    counts = np.zeros([len(each) - 1 for each in edges])
    np.add.at(counts, tuple(map(_bins_of, columns[:, inside], edges)), 1 if weights is None else weights[inside])
    if not density:
        return counts
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(counts / counts.sum() / math.prod(np.ix_(*map(np.diff, edges))))


@op
def histogramdd(input: Tensor, bins: Any, range: Any = None, weight: Tensor = None, density: bool = False) -> Any:
    if rank(input) < 2:
        raise RuntimeError("histogramdd needs a tensor of at least 2 dimensions")
    *points, count = native.dims(input)
    columns = to_array(input).reshape(math.prod(points), count).T
    bins = [bins] * count if isinstance(bins, int) else bins
    spans = [None] * count if range is None else list(zip(range[::2], range[1::2]))
    if len(bins) != count or len(spans) != count:
        raise RuntimeError(f"histogramdd needs bins and a range for each of the {count} coordinates")
    edges = [_edges(*each, input) for each in zip(columns, bins, spans)]
    counts = _counts(columns, list(map(to_array, edges)), None if weight is None else to_array(weight).ravel(), density)
    sources = [item for item in (input, weight, *bins) if is_tensor(item)]
    hist = without_derivative("histogram", cast(from_array(counts, input), input.dtype), *sources)
    linked = (
        each if is_tensor(given) else without_derivative("histogram", kernels.clone(native.detach(each)), hist)
        for each, given in zip(edges, bins)
    )
    return named_result("histogramdd", "hist bin_edges")(hist, tuple(linked))


@op(method=True)
def histogram(
    input: Tensor, bins: Any = 100, *, range: Any = None, weight: Tensor = None, density: bool = False
) -> Any:
    counts, (edges,) = histogramdd(kernels.flat(input).unsqueeze(1), [bins], range, weight, density)
    edges = without_derivative("histogram", kernels.clone(native.detach(edges)), counts)
    return named_result("histogram", "hist bin_edges")(counts, edges)
