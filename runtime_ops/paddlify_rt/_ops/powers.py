"""Powers, and the functions of two operands that are built on exponentials and logarithms."""

from __future__ import annotations

import math
from typing import Any

import paddle
from paddle import _C_ops

from .._core import holomorphic, kernels, native
from .._core.dtypes import COMPLEX, FLOAT, KIND, cast, result_type, scalar, widened
from .._core.gradients import with_gradient, with_gradient_of
from .._core.registry import op
from .._core.sizes import broadcast_sizes, sizes
from .._core.tensors import Eager, Tensor, is_tensor
from .arithmetic import binary, bitwise_and, choose, declare_binary, with_slopes, with_zero_gradient

__all__ = ["float_power", "hypot", "ldexp", "logaddexp", "logaddexp2", "pow", "xlogy"]


def _integer_power(base: Tensor, exponent: Tensor) -> Tensor:
    """By squaring: Paddle's kernel goes through floating point and loses large results."""
    bits = 63
    if isinstance(exponent, Eager):
        bits = int(abs(native.to_numpy(exponent)).max(initial=0)).bit_length()
    count = _C_ops.abs(exponent)
    result = kernels.broadcast(scalar(1, base.dtype, base), broadcast_sizes(sizes(base), sizes(exponent)))
    square = base
    for bit in range(bits):
        result = choose(bitwise_and(count, 1 << bit) != 0, _C_ops.multiply(result, square), result)
        square = _C_ops.multiply(square, square)
    return choose((exponent < 0) & (_C_ops.abs(base) != 1), 0, result)


_tensor_power = with_slopes(_C_ops.elementwise_pow, lambda a, b: (b * _power(a, b - 1), _power(a, b) * a.log()))


def _power(base: Tensor, exponent: Tensor) -> Tensor:
    if KIND[base.dtype] < FLOAT:
        return _integer_power(base, exponent)
    if base.stop_gradient and exponent.stop_gradient:
        return _C_ops.elementwise_pow(base, exponent)
    # At a base of zero torch defines the exponent's gradient as zero, and the base's too when the exponent is zero.
    at_zero = (base == 0) & (exponent >= 0) if KIND[base.dtype] == FLOAT else base != base
    exponent = choose(at_zero, native.detach(exponent), exponent)
    return _tensor_power(choose(at_zero & (exponent == 0), 1, base), exponent)


def _power_of_number(base: Tensor, exponent: Any) -> Tensor:
    if exponent == 2:
        return holomorphic.multiply(base, base)
    if KIND[base.dtype] < FLOAT:
        if exponent < 0:
            raise RuntimeError("integers cannot be raised to a negative integer power")
        result = kernels.broadcast(scalar(1, base.dtype, base), sizes(base))
        for bit in bin(exponent)[2:]:
            result = _C_ops.multiply(result, result)
            result = _C_ops.multiply(result, base) if bit == "1" else result
        return result
    if exponent == 0:
        return with_zero_gradient(kernels.broadcast(scalar(1, base.dtype, base), sizes(base)), base)
    if exponent == 0.5:
        return kernels.sqrt(base)
    if base.dtype is paddle.float64 and not (float(exponent) * 16).is_integer():
        # Paddle's kernel would round the exponent to float32.
        return _tensor_power(base, scalar(exponent, base.dtype, base))
    if KIND[base.dtype] == COMPLEX:
        return holomorphic.unary(lambda z: _C_ops.pow(z, float(exponent)), lambda z: exponent * z ** (exponent - 1))(
            base
        )
    return _C_ops.pow(base, float(exponent))


@op(method=True, inplace=True)
def pow(input: Any, exponent: Any) -> Tensor:
    if isinstance(exponent, (int, float)):
        return widened(_power_of_number, cast(input, result_type(input, exponent)), exponent)
    return binary(_power, input, exponent)


@op(method=True, inplace=True)
def float_power(input: Any, exponent: Any) -> Tensor:
    wide = paddle.complex128 if result_type(input, exponent).is_complex else paddle.float64
    return pow(*(cast(item, wide) if is_tensor(item) else item for item in (input, exponent)))


def _logaddexp(input: Tensor, other: Tensor) -> Tensor:
    if KIND[input.dtype] == COMPLEX:
        ahead = _C_ops.real(input) >= _C_ops.real(other)
        larger = choose(ahead, input, other)
        return larger + (choose(ahead, other, input) - larger).exp().log1p()
    larger = native.detach(_C_ops.maximum(input, other))
    shift = choose(_C_ops.isfinite(larger), larger, 0)
    total = shift + _C_ops.log((input - shift).exp() + (other - shift).exp())
    # log1p keeps the small term that the sum above rounds away.
    close = larger + _C_ops.log1p((-_C_ops.abs(native.detach(input) - native.detach(other))).exp())
    return with_gradient_of(choose(_C_ops.isinf(larger), larger, close), total)


def _xlogy(input: Tensor, other: Tensor) -> Tensor:
    skipped = (input == 0) & (other == other)
    return choose(
        skipped & ((other <= 0) | _C_ops.isinf(other)), 0, input * _C_ops.log(choose(skipped & (other <= 0), 1, other))
    )


def _xlogy_gradients(grad: Tensor, input: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    for_input = choose((input == 0) & (other <= 0), 0, _xlogy(grad, other))
    return for_input.sum_to_size(sizes(input)), (grad * input / other).sum_to_size(sizes(other))


def _hypot(input: Tensor, other: Tensor) -> Tensor:
    # Scaled, so that the squares cannot overflow.
    scale = native.detach(_C_ops.maximum(_C_ops.abs(input), _C_ops.abs(other)))
    scale = choose((scale > 0) & _C_ops.isfinite(scale), scale, 1)
    return scale * kernels.sqrt((input / scale) ** 2 + (other / scale) ** 2)


hypot = declare_binary("hypot", _hypot, True)
logaddexp = declare_binary("logaddexp", _logaddexp, True)
logaddexp2 = declare_binary("logaddexp2", lambda a, b: _logaddexp(a * math.log(2), b * math.log(2)) / math.log(2), True)
xlogy = declare_binary("xlogy", lambda input, other: with_gradient(_xlogy, _xlogy_gradients, input, other), True)
ldexp = declare_binary("ldexp", lambda input, other: input * _power(scalar(2, other.dtype, other), other), True)
