"""Rounding to a grid of integers and back, with a straight-through gradient inside the grid's range."""

from __future__ import annotations

from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, cast, exporting, is_tensor, wrap_dim
from paddlify_rt._core.dtypes import as_operand, promote_types

__all__ = ["fake_quantize_per_channel_affine", "fake_quantize_per_tensor_affine"]


def _fake_quantize(input: Tensor, scale: Tensor, zero_point: Tensor, lowest: int, highest: int) -> Tensor:
    if not input.is_floating_point():
        raise RuntimeError(f"fake quantization needs a floating-point input, but got {input.dtype}")
    if lowest > highest:
        raise RuntimeError("`quant_min` should be less than or equal to `quant_max`")
    rounds_zero = zero_point.is_floating_point()
    if not (rounds_zero or exporting() or bool(((zero_point >= lowest) & (zero_point <= highest)).all())):
        raise RuntimeError("`zero_point` must be between `quant_min` and `quant_max`")
    x = cast(input, promote_types(input.dtype, paddle.float32))
    scale, zero_point = cast(scale.detach(), paddle.float32), cast(zero_point.detach(), x.dtype)
    steps = x.detach() * cast(rt.reciprocal(scale), x.dtype)
    level = rt.round(steps + zero_point) if rounds_zero else rt.round(steps) + zero_point
    inside = (level >= lowest) & (level <= highest)
    # NaN goes to the lowest level.
    level = rt.where(inside, level, rt.where(level > highest, float(highest), float(lowest)))
    value = cast(level - zero_point, paddle.float32) * scale
    passed = rt.where(inside, x, 0.0)
    return cast(value + (passed - passed.detach()), input.dtype)


@autocast.full_precision
def fake_quantize_per_tensor_affine(
    input: Tensor, scale: Any, zero_point: Any, quant_min: int, quant_max: int
) -> Tensor:
    scale = as_operand(scale, paddle.float32, input).reshape([])
    zero_point = as_operand(zero_point if is_tensor(zero_point) else int(zero_point), paddle.int64, input).reshape([])
    return _fake_quantize(input, scale, zero_point, quant_min, quant_max)


def fake_quantize_per_channel_affine(
    input: Tensor, scale: Tensor, zero_point: Tensor, axis: int, quant_min: int, quant_max: int
) -> Tensor:
    axis = wrap_dim(axis, input.ndim)
    if list(scale.shape) != [input.shape[axis]] or list(zero_point.shape) != list(scale.shape):
        raise RuntimeError(f"scale and zero_point need one value for each of the {input.shape[axis]} channels")
    shape = [-1] + [1] * (input.ndim - 1 - axis)
    return _fake_quantize(input, scale.reshape(shape), zero_point.reshape(shape), quant_min, quant_max)
