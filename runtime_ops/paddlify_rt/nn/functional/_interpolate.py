"""Resizing, one spatial axis at a time."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops

from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, from_array, is_tensor

from ._adaptive_pooling import adaptive_average, adaptive_avg_pool3d
from ._common import has_values, per_axis, require_float, select
from ._precision import rounded_once
from ._taps import Resampling, antialias_taps, area_taps, fixed_point, interpolation_taps, nearest_cells

__all__ = ["interpolate", "upsample", "upsample_bilinear", "upsample_nearest"]

_ANY_RANK = ("nearest", "nearest-exact", "area")
_RANKS = {"linear": 1, "bilinear": 2, "bicubic": 2, "lanczos": 2, "inter-area": 2, "trilinear": 3}


def _check_mode(mode: str, rank: int, align_corners: bool | None, antialias: bool) -> None:
    if mode in (*_ANY_RANK, "inter-area") and align_corners is not None:
        raise ValueError("align_corners option can only be set with the interpolating modes")
    if antialias and (rank != 2 or mode not in ("bilinear", "bicubic", "lanczos")):
        raise ValueError("antialias needs a 4-D input and the bilinear, bicubic or lanczos mode")
    if not 1 <= rank <= 3 or (mode not in _ANY_RANK and _RANKS.get(mode) != rank):
        raise NotImplementedError(f"Got {rank + 2}D input, which mode '{mode}' cannot resize")
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("mode 'lanczos' needs antialias=True and does not support align_corners=True")


def _spatial_values(value: Any, rank: int, name: str) -> list[Any]:
    values = list(value) if isinstance(value, (list, tuple)) else [value] * rank
    if len(values) != rank:
        raise ValueError(f"The input has {rank} spatial dimensions, but {name} is {value}")
    return values


def interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    rank = input.ndim - 2
    _check_mode(mode, rank, align_corners, antialias)
    if (size is None) == (scale_factor is None):
        raise ValueError("exactly one of size and scale_factor should be defined")
    source = list(input.shape)[2:]
    factors: list[Any] = [None] * rank
    if size is not None:
        if recompute_scale_factor:
            raise ValueError("recompute_scale_factor is not meaningful with an explicit size")
        target = _spatial_values(size, rank, "size")
    else:
        factors = [float(factor) for factor in _spatial_values(scale_factor, rank, "scale_factor")]
        target = [math.floor(old * factor) for old, factor in zip(source, factors)]
    if exporting() and (-1 in source or any(map(is_tensor, target))):
        return _resize_dynamic(input, target, factors, mode, bool(align_corners), antialias)
    target = per_axis(target, rank, "size")
    if min(*source, *target) < 1:
        raise RuntimeError(f"Input and output sizes should be greater than 0, but got {source} and {target}")
    if mode == "area":
        return adaptive_avg_pool3d(input, target) if rank == 3 else adaptive_average(rank, input, target)
    if recompute_scale_factor:
        factors = [None] * rank
    axes = [Resampling(*settings, bool(align_corners)) for settings in zip(source, target, factors)]
    if input.dtype != paddle.uint8:
        require_float(input, "interpolate")
    output = _resize_nearest(input, axes, mode) if mode in _ANY_RANK else _resize_smooth(input, axes, mode, antialias)
    return input.clone() if output is input else output


@rounded_once
def _resize_nearest(x: Tensor, axes: list[Resampling], mode: str) -> Tensor:
    # torch has two CPU kernels. The one for small images works in float32 and ignores the factor for sizes 1x and 2x.
    small_image = len(axes) == 2 and axes[0].target + axes[1].target <= 128
    real = np.float64 if x.dtype == paddle.float64 and not small_image else np.float32
    for position, axis in reversed(list(enumerate(axes, 2))):
        if small_image and mode == "nearest" and axis.target in (axis.source, 2 * axis.source):
            axis = axis._replace(scale_factor=None)
        x = select(x, nearest_cells(axis, mode == "nearest-exact", real), position)
    return x


def _suits_dense_product(x: Tensor, position: int) -> bool:
    """On the CPU one matrix product beats the gathers on a short axis, but its zeros would spread an inf or a NaN."""
    return (
        has_values(x)
        and x.place.is_cpu_place()
        and position >= x.ndim - 2
        and x.shape[position] <= 256
        and math.isfinite(paddle.sum(x.detach()).item())
    )


def _weighted_sum(x: Tensor, cells: Any, weights: Any, position: int) -> Tensor:
    if _suits_dense_product(x, position):
        matrix = np.zeros((cells.shape[1], x.shape[position]), weights.dtype)
        np.add.at(matrix, (np.arange(cells.shape[1]), cells), weights)
        operator = from_array(matrix, like=x)
        if position == x.ndim - 1:
            return _C_ops.matmul(x, operator, False, True)
        return _C_ops.matmul(operator, x, False, False)
    shape = [-1] + [1] * (x.ndim - 1 - position)
    terms = (
        select(x, tap_cells, position) * cast(from_array(tap_weights.reshape(shape), like=x), x.dtype)
        for tap_cells, tap_weights in zip(cells, weights)
    )
    return sum(terms, next(terms))


def _resize_smooth(x: Tensor, axes: list[Resampling], mode: str, antialias: bool) -> Tensor:
    as_bytes = x.dtype == paddle.uint8
    if as_bytes and len(axes) != 2:
        raise UnsupportedError(f"interpolate does not support uint8 input in mode '{mode}'")
    real = np.float64 if as_bytes or x.dtype == paddle.float64 else np.float32
    # float32 holds the fixed-point sums of bytes exactly only up to 2**24.
    work = cast(x, paddle.float64 if real is np.float64 else paddle.float32)
    for position, axis in reversed(list(enumerate(axes, 2))):
        if axis.source == axis.target and (antialias or as_bytes or mode != "bicubic"):
            continue
        if mode == "inter-area":
            cells, weights = area_taps(axis, all(each.step(np.float64) >= 1 for each in axes), real)
        elif antialias:
            cells, weights = antialias_taps(axis, mode, real)
        else:
            cells, weights = interpolation_taps(axis, mode == "bicubic", real)
        if as_bytes:
            weights, bits = fixed_point(cells, weights)
            work = _C_ops.floor(_weighted_sum(work, cells, weights / 2**bits, position) + 0.5)
            work = _C_ops.clip(work, 0.0, 255.0)
        else:
            work = _weighted_sum(work, cells, weights, position)
    return cast(work, x.dtype)


def _resize_dynamic(
    x: Tensor, target: list[Any], factors: list[Any], mode: str, align_corners: bool, antialias: bool
) -> Tensor:
    """Export with sizes that are unknown until run time, in the cases where Paddle's kernels agree with torch."""
    by_factor = factors[0] is not None
    if (
        antialias
        or mode not in ("nearest", "bilinear", "trilinear")
        or x.ndim == 3
        or (by_factor and not all(factor.is_integer() for factor in factors))
    ):
        raise UnsupportedError("interpolate with these arguments can be exported only with fixed spatial sizes")
    return paddle.nn.functional.interpolate(
        x,
        size=None if by_factor else target,
        scale_factor=factors if by_factor else None,
        mode=mode,
        align_corners=align_corners,
    )


def upsample(
    input: Tensor, size: Any = None, scale_factor: Any = None, mode: str = "nearest", align_corners: bool | None = None
) -> Tensor:
    warnings.warn("upsample is deprecated: use interpolate", stacklevel=2)
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(input: Tensor, size: Any = None, scale_factor: Any = None) -> Tensor:
    return upsample(input, size, scale_factor)


def upsample_bilinear(input: Tensor, size: Any = None, scale_factor: Any = None) -> Tensor:
    return upsample(input, size, scale_factor, "bilinear", True)
