"""The affine map between real numbers and the integers of a quantized tensor.

Each step has the precision and the order that torch's CPU kernels use, since those decide which way a tie goes.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, exporting, native
from paddlify_rt._ops import quantized_types as types

_SMALLEST_SCALE = float(np.float32(6.1e-5))


class Grid(NamedTuple):
    """Python numbers for a whole tensor; with an `axis`, tensors with a value for each channel."""

    scale: Any
    zero_point: Any
    axis: int | None = None

    @property
    def scheme(self) -> types.qscheme:
        if self.axis is None:
            return types.per_tensor_affine
        return (
            types.per_channel_affine_float_qparams if self.zero_point.is_floating_point() else types.per_channel_affine
        )

    def _along(self, like: Tensor) -> tuple[Tensor, Tensor]:
        if self.axis is None:
            return like.new_full([], self.scale, dtype=paddle.float32), self.zero_point
        shape = [-1] + [1] * (like.ndim - 1 - self.axis)
        return self.scale.reshape(shape), self.zero_point.reshape(shape)

    def levels_of(self, values: Tensor, stored_as: Any) -> Tensor:
        (scale, zero_point), limits = self._along(values), rt.iinfo(stored_as)
        steps = native.detach(values) * rt.reciprocal(cast(scale, paddle.float32))
        if self.scheme is types.per_channel_affine_float_qparams:
            levels = cast(rt.round(steps + zero_point), paddle.float64)
        else:
            levels = cast(rt.round(steps), paddle.float64) + zero_point
        for_nan = limits.min if stored_as is paddle.int32 else limits.max if self.axis is None else 0
        return cast(rt.where(rt.isnan(levels), float(for_nan), levels.clamp(limits.min, limits.max)), stored_as)

    def values_of(self, levels: Tensor) -> Tensor:
        scale, zero_point = self._along(levels)
        steps = cast(levels, paddle.int32 if self.axis is None else paddle.float32) - zero_point
        return cast(cast(steps, scale.dtype) * scale, paddle.float32)


def _check_zero_points(points: Any, stored_as: Any) -> None:
    limits = rt.iinfo(stored_as)
    if not all(limits.min <= point <= limits.max for point in points):
        raise RuntimeError(f"a zero point must lie between {limits.min} and {limits.max}, but got {points}")


def tensor_grid(scale: Any, zero_point: Any, stored_as: Any) -> Grid:
    _check_zero_points([int(zero_point)], stored_as)
    return Grid(float(scale), int(zero_point))


def channel_grid(scales: Tensor, zero_points: Tensor, axis: int, shape: list[int], stored_as: Any) -> Grid:
    if not 0 <= axis < len(shape):
        raise RuntimeError(f"the channel axis must lie in [0, {len(shape)}), but got {axis}")
    if not list(scales.shape) == list(zero_points.shape) == [shape[axis]] or not scales.is_floating_point():
        raise RuntimeError(f"each of the {shape[axis]} channels needs one floating-point scale and one zero point")
    if not exporting():
        _check_zero_points(zero_points.tolist(), stored_as)
    dtypes = (paddle.float32,) * 2 if zero_points.is_floating_point() else (paddle.float64, paddle.int64)
    return Grid(cast(scales.detach(), dtypes[0]).clone(), cast(zero_points.detach(), dtypes[1]).clone(), axis)


def fitted_grid(least: float, most: float, lowest: int, highest: int) -> Grid:
    """The finest grid on which the levels `lowest` to `highest` reach both numbers, and zero exactly."""
    if not least <= most:
        raise RuntimeError("a tensor that holds NaN has no range to quantize")
    least, most, count = min(least, 0.0), max(most, 0.0), highest - lowest
    scale = (most - least) / count
    if scale * float(np.finfo(np.float32).max) < 1:
        return Grid(0.1, lowest if -lowest < highest else highest)
    if scale < _SMALLEST_SCALE:
        least, scale = least * _SMALLEST_SCALE / scale, _SMALLEST_SCALE
    if math.isinf(scale):
        raise RuntimeError("a tensor that holds an infinity has no range to quantize")
    return Grid(scale, min(max(round(lowest - least / scale), lowest), highest))
