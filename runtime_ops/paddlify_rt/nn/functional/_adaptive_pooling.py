"""Pooling to a given output size: adaptive and fractional."""

from __future__ import annotations

from typing import Any

import numpy as np
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, autocast, exporting, kernels, to_array

from ._common import Ints, as_batch, fixed_sizes, kernel_axes, per_axis, require_float
from ._precision import rounded_once
from ._windows import averages_exactly, flat_cells, kernel_maxima, kernel_pool, table_maxima, window_means

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices", "adaptive_max_pool2d", "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d", "adaptive_max_pool3d_with_indices", "fractional_max_pool2d",
    "fractional_max_pool2d_with_indices", "fractional_max_pool3d", "fractional_max_pool3d_with_indices",
]  # fmt: skip


def _output_extent(x: Tensor, rank: int, output_size: Any) -> list[int]:
    if isinstance(output_size, (list, tuple)) and any(size is None for size in output_size):
        kept = fixed_sizes(x, rank, "adaptive pooling with an output size of None")
        output_size = [old if new is None else new for old, new in zip(kept, output_size)]
    extent = kernel_axes(output_size, rank, "output_size", 1)
    if min(extent) < 0 or 0 in list(x.shape)[2:]:
        raise RuntimeError(f"Cannot pool input of size {list(x.shape)} to size {output_size}")
    return extent


@rounded_once
def adaptive_average(rank: int, input: Tensor, output_size: Any) -> Tensor:
    x, restore = as_batch(input, rank, "adaptive_avg_pool")
    require_float(x, "adaptive_avg_pool")
    extent = _output_extent(x, rank, output_size)
    if 0 in extent:
        return restore(kernels.blank([*list(x.shape)[:2], *extent], x))
    if not averages_exactly(x):
        if max(extent) == 1:
            return restore(x.mean(list(range(2, x.ndim)), keepdim=True))
        spans = list(map(_adaptive_spans, fixed_sizes(x, len(extent), "adaptive average pooling"), extent))
        return restore(window_means(x, spans, [ends - starts for starts, ends in spans]))
    return restore(kernel_pool(x, "avg", [extent, [1] * len(extent), [0] * len(extent)], False, True, True))


def _adaptive_spans(size: int, count: int) -> tuple[Any, Any]:
    return np.arange(count) * size // count, -(-np.arange(1, count + 1) * size // count)


def _adaptive_cells(size: int, count: int) -> Any:
    starts, ends = _adaptive_spans(size, count)
    return np.minimum(starts[:, None] + np.arange((ends - starts).max()), ends[:, None] - 1)


@rounded_once
def _adaptive_max_pool(rank: int, input: Tensor, output_size: Any, return_indices: bool) -> Any:
    x, restore = as_batch(input, rank, "adaptive_max_pool")
    extent = _output_extent(x, rank, output_size)
    if exporting() and max(extent) == 1 and not return_indices:
        return restore(_C_ops.max(x, list(range(2, x.ndim)), True))
    if 0 in extent:
        nothing = restore(kernels.blank([*list(x.shape)[:2], *extent], x))
        return (nothing, nothing.long()) if return_indices else nothing
    found = kernel_maxima(x, extent, [1] * len(extent), [0] * len(extent), False, True, False)
    if found is None:
        source = fixed_sizes(x, len(extent), "adaptive max pooling")
        found = table_maxima(x, flat_cells(list(map(_adaptive_cells, source, extent)), source))
    values, indices = found
    return (restore(values), restore(indices)) if return_indices else restore(values)


def _fractional_cells(size: int, kernel: int, count: int, samples: Tensor) -> Any:
    if count < 1 or count + kernel - 1 > size:
        raise RuntimeError(f"{count} windows of size {kernel} do not fit an axis of size {size}")
    # In the dtype of the samples, since a rounding can move a window.
    step = samples.new_tensor(size - kernel) / samples.new_tensor(max(count - 1, 1))
    shift, windows = samples.unsqueeze(-1), samples.new_tensor(list(range(count)))
    starts = to_array(((windows + shift) * step).long() - (shift * step).long()).copy()
    starts[..., -1] = size - kernel
    return starts[..., None] + np.arange(kernel)


@autocast.full_precision
def _fractional_max_pool(
    rank: int,
    input: Tensor,
    kernel_size: Ints,
    output_size: Ints | None,
    output_ratio: Any,
    return_indices: bool,
    samples: Tensor | None,
) -> Any:
    if exporting():
        raise UnsupportedError("fractional max pooling cannot be exported")
    x, restore = as_batch(input, rank, "fractional_max_pool")
    batch, channels, *source = x.shape
    if output_size is None:
        if output_ratio is None:
            raise ValueError("fractional max pooling needs an output_size or an output_ratio")
        output_size = [int(size * ratio) for size, ratio in zip(source, np.broadcast_to(output_ratio, rank))]
    if samples is None:
        samples = rt.rand(batch, channels, rank, dtype=x.dtype, device=x.device)
    shifts = list(samples.detach()[:batch].unbind(-1))
    if rank == 2:
        shifts.reverse()  # In 2-D alone, the first sample belongs to the last axis.
    kernel, extent = per_axis(kernel_size, rank, "kernel_size"), per_axis(output_size, rank, "output_size")
    cells = flat_cells(list(map(_fractional_cells, source, kernel, extent, shifts)), source)
    values, indices = rounded_once(table_maxima)(x, cells)
    return (restore(values), restore(indices)) if return_indices else restore(values)


def adaptive_avg_pool1d(input: Tensor, output_size: Any) -> Tensor:
    return adaptive_average(1, input, output_size)


def adaptive_max_pool1d(input: Tensor, output_size: Any, return_indices: bool = False) -> Any:
    return _adaptive_max_pool(1, input, output_size, return_indices)


def adaptive_max_pool1d_with_indices(
    input: Tensor, output_size: Any, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    return _adaptive_max_pool(1, input, output_size, True)


def adaptive_avg_pool2d(input: Tensor, output_size: Any) -> Tensor:
    return adaptive_average(2, input, output_size)


def adaptive_max_pool2d(input: Tensor, output_size: Any, return_indices: bool = False) -> Any:
    return _adaptive_max_pool(2, input, output_size, return_indices)


def adaptive_max_pool2d_with_indices(
    input: Tensor, output_size: Any, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    return _adaptive_max_pool(2, input, output_size, True)


@autocast.full_precision
def adaptive_avg_pool3d(input: Tensor, output_size: Any) -> Tensor:
    return adaptive_average(3, input, output_size)


@autocast.full_precision
def adaptive_max_pool3d(input: Tensor, output_size: Any, return_indices: bool = False) -> Any:
    return _adaptive_max_pool(3, input, output_size, return_indices)


@autocast.full_precision
def adaptive_max_pool3d_with_indices(
    input: Tensor, output_size: Any, return_indices: bool = False
) -> tuple[Tensor, Tensor]:
    return _adaptive_max_pool(3, input, output_size, True)


def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Ints,
    output_size: Ints | None = None,
    output_ratio: Any = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    return _fractional_max_pool(2, input, kernel_size, output_size, output_ratio, return_indices, _random_samples)


def fractional_max_pool2d_with_indices(
    input: Tensor,
    kernel_size: Ints,
    output_size: Ints | None = None,
    output_ratio: Any = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    return _fractional_max_pool(2, input, kernel_size, output_size, output_ratio, True, _random_samples)


def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Ints,
    output_size: Ints | None = None,
    output_ratio: Any = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    return _fractional_max_pool(3, input, kernel_size, output_size, output_ratio, return_indices, _random_samples)


def fractional_max_pool3d_with_indices(
    input: Tensor,
    kernel_size: Ints,
    output_size: Ints | None = None,
    output_ratio: Any = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    return _fractional_max_pool(3, input, kernel_size, output_size, output_ratio, True, _random_samples)
