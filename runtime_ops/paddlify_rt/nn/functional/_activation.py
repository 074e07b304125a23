"""Activation functions, with torch's gradients at their corners and in their tails."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, autocast, cast, exporting, op, sizes, wrap_dim, write
from paddlify_rt._core.gradients import building_higher_order, needs_gradient, with_gradient
from paddlify_rt._kernels import activations, calls

from ._common import channel_vector, require_float, require_same_dtype
from ._precision import rounded_once

__all__ = [
    "celu", "celu_", "elu", "elu_", "gelu", "glu", "gumbel_softmax", "hardshrink", "hardsigmoid", "hardswish",
    "hardtanh", "hardtanh_", "leaky_relu", "leaky_relu_", "log_softmax", "logsigmoid", "mish", "prelu", "relu", "relu6",
    "relu_", "rrelu", "rrelu_", "selu", "selu_", "sigmoid", "silu", "softmax", "softmin", "softplus", "softshrink",
    "softsign", "tanh", "tanhshrink", "threshold", "threshold_",
]  # fmt: skip

_SELU_ALPHA = 1.6732632423543772
_SELU_SCALE = 1.0507009873554805
# Beyond this, softplus(x) is x even in float64, and exp(x) still fits float32.
_SOFTPLUS_LINEAR = 40.0


def _result(input: Tensor, output: Tensor, inplace: bool) -> Tensor:
    return write(input, output, fresh=True) if inplace else output


def _pointwise(value: Callable[[Tensor], Tensor], slope: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    return with_gradient(value, lambda grad, x: grad * slope(x), x)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    return _result(input, rt.relu(input), inplace)


def relu_(input: Tensor) -> Tensor:
    return relu(input, True)


def sigmoid(input: Tensor) -> Tensor:
    return rt.sigmoid(input)


def tanh(input: Tensor) -> Tensor:
    return rt.tanh(input)


@rounded_once
def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    if min_val > max_val:
        raise ValueError("min_val cannot be greater than max_val")
    if input.dtype not in (paddle.float32, paddle.float64):
        return _result(input, cast(rt.clamp(input, min_val, max_val), input.dtype), inplace)
    lowest, highest = float(min_val), float(max_val)

    def backward(grad: Tensor, x: Tensor) -> Tensor:
        # The gradient kernel takes its bounds as float32.
        if building_higher_order() or x.dtype != paddle.float32:
            return rt.where((x <= lowest) | (x >= highest), 0.0, grad)
        return _C_ops.hardtanh_grad(x, grad, lowest, highest)

    if exporting():
        return _result(input, _C_ops.hardtanh(input, lowest, highest), inplace)
    output = with_gradient(lambda x: _C_ops.clip(x, lowest, highest), backward, input)
    return _result(input, output, inplace)


def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    return hardtanh(input, min_val, max_val, True)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    return hardtanh(input, 0, 6, inplace)


@rounded_once
def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    require_float(input, "hardsigmoid")
    return _result(input, (hardtanh(input, -3, 3) + 3) / 6, inplace)


@rounded_once
def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    def backward(grad: Tensor, x: Tensor) -> Tensor:
        if building_higher_order():
            return grad * rt.where(x <= -3, 0.0, rt.where(x < 3, x / 3 + 0.5, 1.0))
        return _C_ops.hardswish_grad(x, grad)

    require_float(input, "hardswish")
    return _result(input, with_gradient(_C_ops.hardswish, backward, input), inplace)


@rounded_once
def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    require_float(input, "leaky_relu")
    slope = float(negative_slope)

    def backward(grad: Tensor, x: Tensor) -> Tensor:
        # Paddle's own gradient at zero is 1, and torch's is the slope.
        if building_higher_order():
            return rt.where(x > 0, grad, grad * slope)
        return _C_ops.relu_grad(x, grad) * (1 - slope) + grad * slope

    output = with_gradient(lambda x: _C_ops.leaky_relu(x, slope), backward, input)
    return _result(input, output, inplace)


def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    return leaky_relu(input, negative_slope, True)


@autocast.low_precision
@rounded_once
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    require_same_dtype(input, weight, "prelu")
    slopes = math.prod(weight.shape)
    if weight.ndim > 1 or slopes not in (1, input.shape[1] if input.ndim > 1 else 1):
        raise RuntimeError(f"prelu needs one slope, or one for each channel of {input.shape}, but got {weight.shape}")
    slope = weight.reshape([]) if slopes == 1 else channel_vector(weight, input.ndim)
    return rt.where(input > 0, input, input * cast(slope, input.dtype))


def rrelu(
    input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False, inplace: bool = False
) -> Tensor:
    if lower > upper:
        raise RuntimeError(f"The lower bound {lower} is above the upper bound {upper}")
    if not training:
        return leaky_relu(input, (lower + upper) / 2, inplace)
    if exporting():
        raise UnsupportedError("rrelu can be exported only in evaluation mode")
    # One float64 draw for each cell that is not positive, in order.
    negative = input <= 0
    draws = rt.empty(int(negative.sum()), dtype=paddle.float64, device=input.device).uniform_(lower, upper)
    return _result(input, input * rt.ones_like(input).masked_scatter(negative, cast(draws, input.dtype)), inplace)


def rrelu_(input: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = False) -> Tensor:
    return rrelu(input, lower, upper, training, True)


def _exponential_unit(x: Tensor, alpha: float, rate: float) -> Tensor:
    require_float(x, "elu")

    def value(x: Tensor) -> Tensor:
        if alpha == 1 and rate == 1:
            return _C_ops.elu(x, 1.0)
        positive = x > 0
        return rt.where(positive, x, _C_ops.expm1(rt.where(positive, 0.0, x) * rate) * alpha)

    def backward(grad: Tensor, x: Tensor) -> Tensor:
        if alpha == 1 and rate == 1 and not building_higher_order():
            return _C_ops.elu_grad(x, value(x), grad, 1.0)
        positive = x > 0
        return rt.where(positive, grad, grad * _C_ops.exp(rt.where(positive, 0.0, x) * rate) * (alpha * rate))

    return with_gradient(value, backward, x)


@rounded_once
def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    return _result(input, _exponential_unit(input, alpha, 1), inplace)


def elu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    return elu(input, alpha, True)


@rounded_once
def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    if alpha == 0:
        raise RuntimeError("alpha cannot be 0 for CELU")
    return _result(input, _exponential_unit(input, alpha, 1 / alpha), inplace)


def celu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    return celu(input, alpha, True)


@rounded_once
def selu(input: Tensor, inplace: bool = False) -> Tensor:
    return _result(input, _exponential_unit(input, _SELU_ALPHA, 1) * _SELU_SCALE, inplace)


def selu_(input: Tensor) -> Tensor:
    return selu(input, True)


def _by_kernel(name: str, *operands: Tensor) -> Tensor:
    result = calls.empty(sizes(operands[0]), operands[0])
    calls.launch(name, *map(calls.dense, operands), result)
    return result


def _silu_backward(grad: Tensor, x: Tensor) -> Tensor:
    if not building_higher_order():
        return _by_kernel("silu_backward", x, grad)
    gate = rt.sigmoid(x)
    return grad * gate * (x * (1 - gate) + 1)


@rounded_once
def silu(input: Tensor, inplace: bool = False) -> Tensor:
    if rt.is_complex(input):
        return _result(input, input * rt.sigmoid(input), inplace)
    require_float(input, "silu")
    if calls.takes(input):
        return _result(input, with_gradient(partial(_by_kernel, "silu"), _silu_backward, input), inplace)
    # The gradient of Paddle's kernel is NaN below about -88.
    output = input * _C_ops.sigmoid(input) if needs_gradient(input) else _C_ops.silu(input)
    return _result(input, output, inplace)


def _normal_density(x: Tensor) -> Tensor:
    return _C_ops.exp(x * x * -0.5) / math.sqrt(2 * math.pi)


def _gelu_slope(x: Tensor, by_tanh: bool) -> Tensor:
    if not by_tanh:
        cumulative = _pointwise(lambda x: (_C_ops.erf(x / math.sqrt(2)) + 1) * 0.5, _normal_density, x)
        return cumulative + x * _normal_density(x)
    rate, cubic = math.sqrt(2 / math.pi), 0.044715
    gate = _C_ops.tanh((x + x * x * x * cubic) * rate)
    return (gate + 1 + x * (1 - gate * gate) * (x * x * (3 * cubic) + 1) * rate) * 0.5


@op
@rounded_once
def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise RuntimeError("approximate argument must be either none or tanh")
    require_float(input, "gelu")
    by_tanh = approximate == "tanh"
    if activations.fits(input):
        return activations.apply("gelu", input, lambda grad, x: grad * _gelu_slope(x, by_tanh), by_tanh)

    def backward(grad: Tensor, x: Tensor) -> Tensor:
        return grad * _gelu_slope(x, by_tanh) if building_higher_order() else _C_ops.gelu_grad(x, grad, by_tanh)

    return with_gradient(lambda x: _C_ops.gelu(x, by_tanh), backward, input)


@op
@rounded_once
def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    # Paddle's kernel takes log(1 + t), which is 0 for a small t: fatal to a logarithm or a division that follows.
    def value(x: Tensor) -> Tensor:
        scaled = x * beta
        linear = scaled > threshold
        return rt.where(linear, x, _C_ops.log1p(_C_ops.exp(rt.where(linear, 0.0, scaled))) / beta)

    require_float(input, "softplus")
    return _pointwise(value, lambda x: rt.where(x * beta > threshold, 1.0, _C_ops.sigmoid(x * beta)), input)


@op
def logsigmoid(input: Tensor) -> Tensor:
    return softplus(input, -1.0, _SOFTPLUS_LINEAR)


@rounded_once
def mish(input: Tensor, inplace: bool = False) -> Tensor:
    return _result(input, input * _C_ops.tanh(softplus(input, 1.0, _SOFTPLUS_LINEAR)), inplace)


def softsign(input: Tensor) -> Tensor:
    return input / (input.abs() + 1)


def tanhshrink(input: Tensor) -> Tensor:
    return input - rt.tanh(input)


@op
def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    return rt.where(input.abs() <= lambd, 0, input)


@op
@rounded_once
def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    if lambd < 0:
        raise RuntimeError(f"lambda must not be negative, but got {lambd}")
    return rt.where(input.abs() <= lambd, 0, input - rt.sign(input.detach()) * lambd)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    return _result(input, cast(rt.where(input <= threshold, value, input), input.dtype), inplace)


_threshold = threshold


def threshold_(input: Tensor, threshold: float, value: float) -> Tensor:
    return _threshold(input, threshold, value, True)


@rounded_once
def glu(input: Tensor, dim: int = -1) -> Tensor:
    if input.ndim == 0 or input.shape[wrap_dim(dim, input.ndim)] % 2:
        raise RuntimeError(f"glu halves axis {dim}, whose size must be even, but the shape is {list(input.shape)}")
    values, gates = input.chunk(2, dim)
    return values * rt.sigmoid(gates)


def _softmax_axis(input: Tensor, dim: int | None, stacklevel: int) -> int:
    if dim is not None:
        return dim
    warnings.warn("Implicit dimension choice for softmax is deprecated: pass dim", stacklevel=stacklevel)
    return 0 if input.ndim in (0, 1, 3) else 1


def softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None) -> Tensor:
    return rt.softmax(input, _softmax_axis(input, dim, _stacklevel), dtype=dtype)


def softmin(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None) -> Tensor:
    return rt.softmax(-input, _softmax_axis(input, dim, _stacklevel), dtype=dtype)


def log_softmax(input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: Any = None) -> Tensor:
    return rt.log_softmax(input, _softmax_axis(input, dim, _stacklevel), dtype=dtype)


def gumbel_softmax(logits: Tensor, tau: float = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1) -> Tensor:
    if eps != 1e-10:
        warnings.warn("eps is deprecated and has no effect", stacklevel=2)
    noise = -rt.log(rt.empty_like(logits).exponential_())
    soft = rt.softmax((logits + noise) / tau, dim)
    if not hard:
        return soft
    chosen = rt.zeros_like(soft).scatter(dim, rt.argmax(soft, dim, keepdim=True), 1.0)
    return chosen - soft.detach() + soft
