"""The normalisations that also return their statistics, and the formulas of weight norm."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, kernels, op, wrap_dim
from paddlify_rt._core.dtypes import promote_types
from paddlify_rt._core.gradients import with_gradient

__all__ = [
    "_native_batch_norm_legit", "_weight_norm", "batch_norm_update_stats", "native_batch_norm", "native_group_norm",
    "native_layer_norm", "norm_except_dim",
]  # fmt: skip


def _moments(x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The mean and the biased variance, in at least float32."""
    x = cast(x, promote_types(x.dtype, paddle.float32))
    mean = x.mean(list(axes), keepdim=True)
    return mean, (x - mean).square().mean(list(axes), keepdim=True)


def _statistics_dtype(input: Tensor, *parameters: Tensor | None) -> Any:
    return next((parameter.dtype for parameter in parameters if parameter is not None), input.dtype)


def _statistics(x: Tensor, axes: Sequence[int], eps: float, dtype: Any) -> tuple[Tensor, Tensor]:
    mean, variance = _moments(x, axes)
    return cast(mean, dtype), cast(rt.rsqrt(variance + eps), dtype)


@op
def native_batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    from paddlify_rt.nn.functional._norm import normalize_channels

    if training and 0 in input.shape:
        raise RuntimeError(f"input tensor must have at least one element, but got input_sizes = {list(input.shape)}")
    output = normalize_channels(input, running_mean, running_var, weight, bias, training, momentum, eps)
    dtype = _statistics_dtype(input, weight, bias, running_mean, running_var)
    if not training:
        return output, input.new_empty(0, dtype=dtype), input.new_empty(0, dtype=dtype)
    mean, inverse = _statistics(input.detach(), [0, *range(2, input.ndim)], eps, dtype)
    return output, mean.flatten(), inverse.flatten()


@op
def _native_batch_norm_legit(input: Tensor, weight: Any, bias: Any, *args: Any, **kwargs: Any) -> tuple[Tensor, ...]:
    """`native_batch_norm`, which here may also be called without the two running statistics."""
    untracked = (None, None) if len(args) + len(kwargs) == 3 else ()
    return native_batch_norm(input, weight, bias, *untracked, *args, **kwargs)


def batch_norm_update_stats(
    input: Tensor, running_mean: Tensor | None, running_var: Tensor | None, momentum: float
) -> tuple[Tensor, Tensor]:
    rt.nn.functional.batch_norm(input.detach(), running_mean, running_var, training=True, momentum=momentum)
    mean, variance = _moments(input.detach(), [0, *range(2, input.ndim)])
    dtype = _statistics_dtype(input, running_mean, running_var)
    return cast(mean.flatten(), dtype), cast(variance.flatten(), dtype)


def native_layer_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    output = rt.nn.functional.layer_norm(input, normalized_shape, weight, bias, eps)
    axes = range(input.ndim - len(normalized_shape), input.ndim)
    mean, inverse = _statistics(input.detach(), axes, eps, _statistics_dtype(input, weight, bias))
    return output, rt.zeros_like(mean) if 0 in normalized_shape else mean, inverse


def native_group_norm(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, N: int, C: int, HxW: int, group: int, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    from paddlify_rt.nn.functional._norm import normalize_groups

    output = normalize_groups(input.reshape(N, C, HxW), group, weight, bias, eps).reshape(input.shape)
    rows = input.reshape(N, group, C // group * HxW)
    mean, inverse = _statistics(rows, [2], eps, _statistics_dtype(input, weight, bias))
    # In torch the statistics require grad whenever the output does.
    link = kernels.blank([], mean, *(operand for operand in (weight, bias) if operand is not None))
    return output, mean.squeeze(2) + link, inverse.squeeze(2) + link


def norm_except_dim(v: Tensor, pow: int = 2, dim: int = 0) -> Tensor:
    """The norm of each slice along `dim`. For torch, -1 means the whole tensor."""
    if dim == -1:
        return rt.linalg.vector_norm(v, pow)
    others = [axis for axis in range(v.ndim) if axis != wrap_dim(dim, v.ndim)]
    return rt.linalg.vector_norm(v, pow, others, keepdim=True) if others else rt.linalg.vector_norm(v[:, None], pow, 1)


def _weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Tensor:
    def value(v: Tensor, g: Tensor) -> Tensor:
        return v * (g / norm_except_dim(v, 2, dim))

    def backward(grad: Tensor, v: Tensor, g: Tensor) -> tuple[Tensor, Tensor]:
        norms = norm_except_dim(v.detach(), 2, dim)
        along = (grad * v).sum_to_size(g.shape) / norms
        return g / norms * (grad - v * (along / norms)), along

    # For these axes torch has a kernel, whose second derivative takes the norms to be constants.
    fused = dim in (0, v.ndim - 1) and v.dtype is g.dtype and v.dtype in (paddle.float32, paddle.float64)
    return with_gradient(value, backward, v, g) if fused else value(v, g)
