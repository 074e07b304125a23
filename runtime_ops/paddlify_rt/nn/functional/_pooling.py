"""Max, average and power-average pooling over sliding windows, and unpooling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, exporting, is_tensor, op
from paddlify_rt._core.gradients import with_gradient
from paddlify_rt._kernels import calls

from . import _window_kernels
from ._common import (
    Ints,
    as_batch,
    check_spatial_rank,
    fixed_sizes,
    has_values,
    index_range,
    per_axis,
    require_float,
    reshape_tail,
)
from ._padding import pad
from ._precision import rounded_once
from ._windows import (
    Sliding,
    averages_exactly,
    flat_cells,
    kernel_maxima,
    kernel_pool,
    sliding_axes,
    table_maxima,
    take_cells,
    window_means,
)

__all__ = [
    "avg_pool1d", "avg_pool2d", "avg_pool3d", "lp_pool1d", "lp_pool2d", "lp_pool3d", "max_pool1d",
    "max_pool1d_with_indices", "max_pool2d", "max_pool2d_with_indices", "max_pool3d", "max_pool3d_with_indices",
    "max_unpool1d", "max_unpool2d", "max_unpool3d",
]  # fmt: skip


def _kernel_pool(x: Tensor, axes: list[Sliding], kind: str, ceil_mode: bool, skip_padding: bool) -> Tensor:
    return kernel_pool(x, kind, list(map(list, zip(*axes)))[1:4], ceil_mode, skip_padding, False)


@rounded_once
def _max_pool(
    rank: int,
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
    return_indices: bool,
) -> Any:
    check_spatial_rank(input, rank, "max_pool")
    axes = sliding_axes(input, rank, kernel_size, stride, padding, dilation, ceil_mode)
    # A larger dilation may step over the whole input, which the composition refuses by name.
    if calls.serves(input) and all(axis.dilation <= axis.size for axis in axes):
        values, indices = _window_kernels.maxima(input, axes[-rank:], ceil_mode, return_indices)
        return (values, indices) if return_indices else values
    x, restore = as_batch(input, rank, "max_pool")
    ceil_mode = bool(ceil_mode) and any(axis.rounds_up() for axis in axes)
    extent, kernel, strides, paddings, dilations = map(list, zip(*axes))
    # Paddle has no dilation, and its rounding up may add a window that starts in the padding.
    found = None
    if max(dilations) == 1 and not (
        ceil_mode and any(axis.padding + axis.stride > axis.kernel or axis.size in range(axis.kernel) for axis in axes)
    ):
        if exporting() and not return_indices:
            return restore(_kernel_pool(x, axes, "max", ceil_mode, True))
        found = kernel_maxima(x, kernel, strides, paddings, False, False, ceil_mode)
    values, indices = found or table_maxima(x, flat_cells([axis.cells(ceil_mode) for axis in axes], extent))
    return (restore(values), restore(indices)) if return_indices else restore(values)


@rounded_once
def _avg_pool(
    rank: int,
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Ints,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Tensor:
    x, restore = as_batch(input, rank, "avg_pool")
    if x.dtype != paddle.int64:
        require_float(x, "avg_pool")
    axes = sliding_axes(x, rank, kernel_size, stride, padding, 1, ceil_mode)
    if divisor_override == 0:
        raise RuntimeError("divisor must be not zero")
    if averages_exactly(x) and divisor_override is None and not (ceil_mode and any(axis.rounds_up() for axis in axes)):
        return restore(_kernel_pool(x, axes, "avg", False, not count_include_pad))
    spans, counts = [], []
    for axis in axes:
        starts = axis.starts(ceil_mode)
        margin = axis.padding if count_include_pad else 0
        spans.append((starts, starts + axis.kernel))
        counts.append(np.minimum(starts + axis.kernel, axis.size + margin) - np.maximum(starts, -margin))
    return restore(window_means(x, spans, counts if divisor_override is None else [divisor_override]))


def _lp_pool(
    rank: int, input: Tensor, norm_type: float, kernel_size: Ints, stride: Ints | None, ceil_mode: bool
) -> Tensor:
    if norm_type == 0:
        raise ValueError("norm_type must not be zero")
    if math.isinf(norm_type):
        sign = math.copysign(1, norm_type)
        return _max_pool(rank, input.abs() * sign, kernel_size, stride, 0, 1, ceil_mode, False) * sign
    if calls.serves(input) and not is_tensor(norm_type):
        check_spatial_rank(input, rank, "lp_pool")
        axes = sliding_axes(input, rank, kernel_size, stride, 0, 1, ceil_mode)
        return _window_kernels.power_means(input, axes[-rank:], ceil_mode, float(norm_type))
    average = autocast.full_precision(_avg_pool) if rank == 3 else _avg_pool
    sums = average(rank, input**norm_type, kernel_size, stride, 0, ceil_mode, True, None)
    sums = sums * math.prod(per_axis(kernel_size, rank, "kernel_size"))
    # A window of zeros has gradient zero, not the root's infinite slope.
    empty = sums == 0
    return rt.where(empty, 0.0 if norm_type > 0 else math.inf, rt.where(empty, 1.0, sums) ** (1 / norm_type))


@autocast.full_precision
@rounded_once
def _max_unpool(
    rank: int,
    input: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None,
    padding: Ints,
    output_size: Sequence[int] | None,
) -> Tensor:
    if list(input.shape) != list(indices.shape) or indices.dtype != paddle.int64:
        raise RuntimeError(f"Expected int64 indices of shape {input.shape}, but got {indices.dtype} {indices.shape}")
    x, restore = as_batch(input, rank, "max_unpool")
    positions, _ = as_batch(indices, rank, "max_unpool")
    kernel = per_axis(kernel_size, rank, "kernel_size")
    strides = kernel if stride is None else per_axis(stride, rank, "stride")
    axes = zip(fixed_sizes(x, rank, "max_unpool"), kernel, strides, per_axis(padding, rank, "padding"))
    extent = [(size - 1) * step + window - 2 * amount for size, window, step, amount in axes]
    if output_size is not None:
        asked = [int(size) for size in list(output_size)[-rank:]]
        if len(output_size) not in (rank, rank + 2) or any(abs(a - b) >= s for a, b, s in zip(asked, extent, strides)):
            raise ValueError(f"invalid output_size {output_size}: it must be within a stride of {extent}")
        extent = asked
    cells = math.prod(extent)
    if has_values(positions):
        lowest, highest = index_range(positions)
        if lowest < 0 or highest >= cells:
            raise RuntimeError(f"Found an invalid max index for an output of size {extent}")

    def scatter(x: Tensor) -> Tensor:
        values = x.flatten(2)
        planes = pad(rt.zeros_like(values[..., :1]), [0, cells - 1])
        if 0 not in x.shape:
            planes = _C_ops.put_along_axis(planes, positions.flatten(2), values, 2, "assign", True)
        return reshape_tail(planes, 2, [1] * (rank == 1) + extent)

    # Every value that names a cell gets that cell's gradient, even if another overwrote it.
    return restore(with_gradient(scatter, lambda grad, _: take_cells(grad, positions), x))


def max_pool1d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    return _max_pool(1, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool1d_with_indices(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    return _max_pool(1, input, kernel_size, stride, padding, dilation, ceil_mode, True)


def avg_pool1d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    return _avg_pool(1, input, kernel_size, stride, padding, ceil_mode, count_include_pad, None)


def lp_pool1d(
    input: Tensor, norm_type: float, kernel_size: Ints, stride: Ints | None = None, ceil_mode: bool = False
) -> Tensor:
    return _lp_pool(1, input, norm_type, kernel_size, stride, ceil_mode)


def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    return _max_unpool(1, input, indices, kernel_size, stride, padding, output_size)


def max_pool2d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    return _max_pool(2, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool2d_with_indices(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    return _max_pool(2, input, kernel_size, stride, padding, dilation, ceil_mode, True)


@op
def avg_pool2d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    return _avg_pool(2, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)


def lp_pool2d(
    input: Tensor, norm_type: float, kernel_size: Ints, stride: Ints | None = None, ceil_mode: bool = False
) -> Tensor:
    return _lp_pool(2, input, norm_type, kernel_size, stride, ceil_mode)


def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    return _max_unpool(2, input, indices, kernel_size, stride, padding, output_size)


def max_pool3d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    pool = _max_pool if return_indices else autocast.full_precision(_max_pool)
    return pool(3, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool3d_with_indices(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    dilation: Ints = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Tensor, Tensor]:
    return _max_pool(3, input, kernel_size, stride, padding, dilation, ceil_mode, True)


@op
@autocast.full_precision
def avg_pool3d(
    input: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    return _avg_pool(3, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)


def lp_pool3d(
    input: Tensor, norm_type: float, kernel_size: Ints, stride: Ints | None = None, ceil_mode: bool = False
) -> Tensor:
    return _lp_pool(3, input, norm_type, kernel_size, stride, ceil_mode)


def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    return _max_unpool(3, input, indices, kernel_size, stride, padding, output_size)
