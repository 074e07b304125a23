"""Elementwise operations of two or three operands, with torch's promotion."""

from __future__ import annotations

import builtins
import math
from typing import Any, Callable

import paddle
from paddle import _C_ops

from .._core import kernels, native
from .._core.dtypes import BOOL, FLOAT, KIND, as_operand, cast, promote, result_type, scalar, widened
from .._core.gradients import with_gradient
from .._core.registry import op
from .._core.sizes import broadcast_sizes, sizes
from .._core.tensors import Eager, Tensor, is_tensor

__all__ = [
    "add", "addcdiv", "addcmul", "arctan2", "atan2", "bitwise_and", "bitwise_left_shift", "bitwise_or",
    "bitwise_right_shift", "bitwise_xor", "clamp", "clamp_max", "clamp_min", "clip", "complex", "copysign", "div",
    "divide", "float_power", "floor_divide", "fmax", "fmin", "fmod", "gcd", "heaviside", "hypot", "lcm", "ldexp",
    "lerp", "logaddexp", "logaddexp2", "masked_fill", "maximum", "minimum", "mul", "multiply", "nextafter", "polar",
    "pow", "remainder", "rsub", "sub", "subtract", "true_divide", "xlogy",
]  # fmt: skip

# Paddle's kernels for these dtypes agree with torch as they are.
FAST_FLOATS = frozenset((paddle.float32, paddle.float64))
_REALS = (int, float)


def binary(kernel: Callable[..., Tensor], input: Any, other: Any, floating: bool = False) -> Tensor:
    if is_tensor(input) and is_tensor(other) and (dtype := input.dtype) is other.dtype and dtype in FAST_FLOATS:
        return kernel(input, other)
    return widened(kernel, *promote(input, other, floating=floating))


def _scales(input: Any, other: Any) -> bool:
    return type(other) in _REALS and isinstance(input, Eager) and input.dtype in FAST_FLOATS


def choose(condition: Tensor, input: Any, other: Any) -> Tensor:
    """`where` with promotion and broadcasting."""
    if not is_tensor(input) and not is_tensor(other):
        input = scalar(input, result_type(input, other), condition)
    operands = [cast(condition, paddle.bool), *promote(input, other)]
    shapes = [native.dims(operand) for operand in operands]
    if not (shapes[0] == shapes[1] == shapes[2]) or -1 in shapes[0]:
        shape = broadcast_sizes(*map(sizes, operands))
        operands = [kernels.broadcast(operand, shape) for operand in operands]
    return widened(lambda first, second: _C_ops.where(operands[0], first, second), *operands[1:])


@op(method=True, inplace=True)
def mul(input: Any, other: Any) -> Tensor:
    # A bias of minus zero keeps the sign of a zero product.
    return _C_ops.scale(input, other, -0.0, True) if _scales(input, other) else binary(_C_ops.multiply, input, other)


def _times(other: Any, alpha: Any, beside: Any) -> Any:
    if type(alpha) in _REALS and alpha == 1:
        return other
    # Widened first, so that the product does not overflow or round in the narrower type.
    return mul(cast(other, result_type(beside, other)), alpha) if is_tensor(other) else other * alpha


def _old_order(other: Any, alpha: Any, legacy: tuple[Any, ...]) -> tuple[Any, Any]:
    """Old code writes `add(input, alpha, other)`."""
    return (legacy[0], other) if legacy else (other, alpha)


def _names_an_op(*args: Any) -> bool:
    return len(args) > 2 and isinstance(args[-1], str)


@op(method=True, inplace=True, paddle_form=_names_an_op)
def add(input: Any, other: Any, *legacy: Any, alpha: Any = 1) -> Tensor:
    other, alpha = _old_order(other, alpha, legacy)
    other = _times(other, alpha, input)
    return _C_ops.scale(input, 1.0, other, True) if _scales(input, other) else binary(_C_ops.add, input, other)


@op(method=True, inplace=True, aliases=("subtract",), paddle_form=_names_an_op)
def sub(input: Any, other: Any, *legacy: Any, alpha: Any = 1) -> Tensor:
    other, alpha = _old_order(other, alpha, legacy)
    other = _times(other, alpha, input)
    if _scales(input, other):
        return _C_ops.scale(input, 1.0, -other, True)
    if _scales(other, input):
        return _C_ops.scale(other, -1.0, input, True)
    return binary(_C_ops.subtract, input, other)


@op
def rsub(input: Tensor, other: Any, *, alpha: Any = 1) -> Tensor:
    return sub(other, input, alpha=alpha)


def _check_divisor(divisor: Tensor) -> None:
    if isinstance(divisor, Eager) and KIND[divisor.dtype] < FLOAT and not native.to_numpy(divisor).all():
        raise RuntimeError("ZeroDivisionError")


def _zero_gradient(result: Tensor, *operands: Tensor) -> Tensor:
    """A step function's result: part of the graph, with a gradient of zero."""
    for operand in operands:
        if not operand.stop_gradient:
            result = choose(scalar(True, paddle.bool, result), result, operand)
    return result


def _floor_divide(input: Tensor, other: Tensor) -> Tensor:
    _check_divisor(other)
    if KIND[input.dtype] < FLOAT:
        return _C_ops.floor_divide(input, other)
    a, b = native.detach(input), native.detach(other)
    # Taking the exact remainder off first keeps 1 // 0.1 at 9.
    quotient = _C_ops.round(_C_ops.divide(_C_ops.subtract(a, _C_ops.remainder(a, b)), b), 0)
    return _zero_gradient(choose(b == 0, _C_ops.divide(a, b), quotient), input, other)


def _truncated_divide(input: Tensor, other: Tensor) -> Tensor:
    if KIND[input.dtype] >= FLOAT:
        return _C_ops.trunc(_C_ops.divide(input, other))
    return _C_ops.floor_divide(_C_ops.subtract(input, _fmod(input, other)), other)


@op(method=True, inplace=True, aliases=("divide",))
def div(input: Any, other: Any, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode is None:
        if _scales(input, other):
            return _C_ops.divide(input, scalar(other, input.dtype, input))
        return binary(_C_ops.divide, input, other, floating=True)
    if rounding_mode not in ("floor", "trunc"):
        raise RuntimeError(f"rounding_mode must be None, 'trunc' or 'floor', not {rounding_mode!r}")
    return binary(_floor_divide if rounding_mode == "floor" else _truncated_divide, input, other)


@op(method=True, inplace=True)
def true_divide(input: Any, other: Any) -> Tensor:
    return div(input, other)


@op(method=True, inplace=True)
def floor_divide(input: Any, other: Any) -> Tensor:
    return binary(_floor_divide, input, other)


def with_gradient_of(value: Tensor, surrogate: Tensor) -> Tensor:
    """`value`, with the gradient that `surrogate` has."""
    if surrogate.stop_gradient:
        return native.detach(value)
    finite = choose(_C_ops.isfinite(surrogate), surrogate, 0)
    return _C_ops.add(native.detach(value), _C_ops.subtract(finite, native.detach(finite)))


def _with_quotient_gradient(value: Tensor, input: Tensor, other: Tensor) -> Tensor:
    if input.stop_gradient and other.stop_gradient:
        return value
    quotient = native.detach(_C_ops.round(_C_ops.divide(_C_ops.subtract(input, value), other), 0))
    return with_gradient_of(value, _C_ops.subtract(input, _C_ops.multiply(other, quotient)))


def _remainder(input: Tensor, other: Tensor) -> Tensor:
    _check_divisor(other)
    return _with_quotient_gradient(_C_ops.remainder(native.detach(input), native.detach(other)), input, other)


def _fmod(input: Tensor, other: Tensor) -> Tensor:
    _check_divisor(other)
    size = _C_ops.remainder(_C_ops.abs(native.detach(input)), _C_ops.abs(native.detach(other)))
    return _with_quotient_gradient(choose(input < 0, mul(size, -1), size), input, other)


@op(method=True, inplace=True)
def remainder(input: Any, other: Any) -> Tensor:
    return binary(_remainder, input, other)


@op(method=True, inplace=True)
def fmod(input: Any, other: Any) -> Tensor:
    return binary(_fmod, input, other)


def _integer_power(base: Tensor, exponent: Tensor) -> Tensor:
    """By squaring: Paddle's kernel goes through floating point and loses large results."""
    bits = 63
    if isinstance(exponent, Eager):
        bits = int(builtins.abs(native.to_numpy(exponent)).max(initial=0)).bit_length()
    count = _C_ops.abs(exponent)
    result = kernels.broadcast(scalar(1, base.dtype, base), broadcast_sizes(sizes(base), sizes(exponent)))
    square = base
    for bit in range(bits):
        result = choose(bitwise_and(count, 1 << bit) != 0, _C_ops.multiply(result, square), result)
        square = _C_ops.multiply(square, square)
    return choose((exponent < 0) & (_C_ops.abs(base) != 1), 0, result)


def _with_slopes(kernel: Callable[..., Tensor], slopes: Callable[..., Any]) -> Callable[..., Tensor]:
    """For a kernel whose gradient Paddle cannot differentiate again. `slopes` gives both partial derivatives."""

    def backward(grad: Tensor, *operands: Tensor) -> list[Tensor]:
        # Where a slope is zero, an infinite gradient must not turn into NaN.
        found = [choose((slope == 0) & ~grad.isfinite(), 0, grad) * slope for slope in slopes(*operands)]
        return [gradient.sum_to_size(sizes(operand)) for gradient, operand in zip(found, operands)]

    return lambda a, b: with_gradient(kernel, backward, a, b) if KIND[a.dtype] == FLOAT else kernel(a, b)


def _atan2_slopes(y: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    squares = y * y + x * x
    squares = choose(squares == 0, 1, squares)
    return x / squares, -y / squares


_tensor_power = _with_slopes(_C_ops.elementwise_pow, lambda a, b: (b * _power(a, b - 1), _power(a, b) * a.log()))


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
        return _C_ops.multiply(base, base)
    if KIND[base.dtype] < FLOAT:
        if exponent < 0:
            raise RuntimeError("integers cannot be raised to a negative integer power")
        result = kernels.broadcast(scalar(1, base.dtype, base), sizes(base))
        for bit in bin(exponent)[2:]:
            result = _C_ops.multiply(result, result)
            result = _C_ops.multiply(result, base) if bit == "1" else result
        return result
    if exponent == 0:
        return _zero_gradient(kernels.broadcast(scalar(1, base.dtype, base), sizes(base)), base)
    if exponent == 0.5:
        return _C_ops.sqrt(base)
    if base.dtype is paddle.float64 and not (float(exponent) * 16).is_integer():
        # Paddle's kernel would round the exponent to float32.
        return _tensor_power(base, scalar(exponent, base.dtype, base))
    return _C_ops.pow(base, float(exponent))


@op(method=True, inplace=True)
def pow(input: Any, exponent: Any) -> Tensor:
    if isinstance(exponent, _REALS):
        return widened(_power_of_number, cast(input, result_type(input, exponent)), exponent)
    return binary(_power, input, exponent)


@op(method=True, inplace=True)
def float_power(input: Any, exponent: Any) -> Tensor:
    wide = paddle.complex128 if result_type(input, exponent).is_complex else paddle.float64
    return pow(*(cast(item, wide) if is_tensor(item) else item for item in (input, exponent)))


def _declare(name: str, kernel: Callable[..., Tensor], floating: bool = False, aliases: tuple[str, ...] = ()) -> Any:
    def function(input: Any, other: Any) -> Tensor:
        return binary(kernel, input, other, floating)

    return op(function, name=name, method=True, inplace=True, aliases=aliases)


def _broadcasting(kernel: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def call(input: Tensor, other: Tensor) -> Tensor:
        shape = broadcast_sizes(sizes(input), sizes(other))
        return kernel(kernels.broadcast(input, shape), kernels.broadcast(other, shape))

    return call


def _skip_nan(pick: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda input, other: choose(pick(input, other) | (other != other), input, other)


def _logaddexp(input: Tensor, other: Tensor) -> Tensor:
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


def _hypot(input: Tensor, other: Tensor) -> Tensor:
    # Scaled, so that the squares cannot overflow.
    scale = native.detach(_C_ops.maximum(_C_ops.abs(input), _C_ops.abs(other)))
    scale = choose((scale > 0) & _C_ops.isfinite(scale), scale, 1)
    return scale * _C_ops.sqrt((input / scale) ** 2 + (other / scale) ** 2)


def _nextafter(input: Tensor, other: Tensor) -> Tensor:
    value = _broadcasting(_C_ops.nextafter)(native.detach(input), native.detach(other))
    return _zero_gradient(with_gradient_of(value, input), other)


def _shift(kernel: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda input, other: kernel(input, other, True)


def _shares(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Of the larger one's gradient. Equal operands halve it, which Paddle's second derivative forgets."""
    half = cast(first == second, first.dtype) / 2
    return cast(~(first < second), first.dtype) - half, cast(~(first > second), first.dtype) - half


maximum = _declare("maximum", _with_slopes(_C_ops.maximum, _shares))
minimum = _declare("minimum", _with_slopes(_C_ops.minimum, lambda input, other: _shares(other, input)))
fmax = _declare("fmax", _skip_nan(_C_ops.greater_equal))
fmin = _declare("fmin", _skip_nan(_C_ops.less_equal))
atan2 = arctan2 = _declare("atan2", _broadcasting(_with_slopes(_C_ops.atan2, _atan2_slopes)), True, ("arctan2",))
copysign = _declare("copysign", _broadcasting(_C_ops.copysign), True)
hypot = _declare("hypot", _hypot, True)
logaddexp = _declare("logaddexp", _logaddexp, True)
logaddexp2 = _declare("logaddexp2", lambda a, b: _logaddexp(a * math.log(2), b * math.log(2)) / math.log(2), True)
xlogy = _declare("xlogy", _xlogy, True)
nextafter = _declare("nextafter", _nextafter)
ldexp = _declare("ldexp", lambda input, other: input * _power(scalar(2, other.dtype, other), other), True)
gcd = _declare("gcd", paddle.gcd)
lcm = _declare("lcm", paddle.lcm)
bitwise_and = _declare("bitwise_and", _C_ops.bitwise_and)
bitwise_or = _declare("bitwise_or", _C_ops.bitwise_or)
bitwise_xor = _declare("bitwise_xor", _C_ops.bitwise_xor)
bitwise_left_shift = _declare("bitwise_left_shift", _shift(_C_ops.bitwise_left_shift))
bitwise_right_shift = _declare("bitwise_right_shift", _shift(_C_ops.bitwise_right_shift))
multiply = _declare("multiply", _C_ops.multiply)
subtract, divide = sub, div


@op(method=True, inplace=True)
def heaviside(input: Tensor, values: Tensor) -> Tensor:
    return choose(input == 0, values, cast(input > 0, input.dtype))


@op(method=True, inplace=True)
def addcmul(input: Tensor, tensor1: Any, tensor2: Tensor, *legacy: Tensor, value: Any = 1) -> Tensor:
    if legacy:
        value, tensor1, tensor2 = tensor1, tensor2, legacy[0]
    return add(input, mul(_times(tensor1, value, input), tensor2))


@op(method=True, inplace=True)
def addcdiv(input: Tensor, tensor1: Any, tensor2: Tensor, *legacy: Tensor, value: Any = 1) -> Tensor:
    if legacy:
        value, tensor1, tensor2 = tensor1, tensor2, legacy[0]
    return add(input, div(_times(tensor1, value, input), tensor2))


@op(method=True, inplace=True)
def lerp(input: Tensor, end: Tensor, weight: Any) -> Tensor:
    if input.dtype in (paddle.float16, paddle.bfloat16) and end.dtype is input.dtype:
        # torch rounds to half precision once, not after each step.
        return cast(lerp(input.float(), end.float(), weight.float() if is_tensor(weight) else weight), input.dtype)
    # Measured from the nearer end, so that weights of 0 and 1 give the ends exactly.
    span = sub(end, input)
    if is_tensor(weight):
        return choose(_C_ops.abs(weight) < 0.5, input + weight * span, end - span * (1 - weight))
    return add(input, mul(span, weight)) if builtins.abs(weight) < 0.5 else sub(end, mul(span, 1 - weight))


def _clip(input: Tensor, low: Any, high: Any) -> Tensor:
    # Paddle's clip passes a gradient at the bounds, where torch's is zero, and rounds its bounds to float32.
    result, inside = native.detach(input), None
    for bound, limit, within in ((low, _C_ops.maximum, _C_ops.greater_than), (high, _C_ops.minimum, _C_ops.less_than)):
        if bound is not None:
            edge = scalar(bound, input.dtype, input)
            result = limit(result, edge)
            if not input.stop_gradient:
                passes = within(native.detach(input), edge)
                inside = passes if inside is None else _C_ops.logical_and(inside, passes)
    return result if inside is None else _C_ops.where(inside, input, result)


@op(method=True, inplace=True, aliases=("clip",))
def clamp(input: Tensor, min: Any = None, max: Any = None) -> Tensor:
    bounds = [bound for bound in (min, max) if bound is not None]
    if not bounds:
        raise RuntimeError("clamp needs at least one of min and max")
    if any(map(is_tensor, bounds)):
        raised = input if min is None else maximum(input, min)
        return raised if max is None else minimum(raised, max)
    return widened(_clip, cast(input, result_type(input, *bounds)), min, max)


clip = clamp


@op(method=True, inplace=True)
def clamp_min(input: Tensor, min: Any) -> Tensor:
    return clamp(input, min)


@op(method=True, inplace=True)
def clamp_max(input: Tensor, max: Any) -> Tensor:
    return clamp(input, None, max)


@op(method=True, inplace=True)
def masked_fill(input: Tensor, mask: Tensor, value: Any) -> Tensor:
    if KIND[mask.dtype] != BOOL and mask.dtype is not paddle.uint8:
        raise RuntimeError("masked_fill needs a boolean mask")
    return choose(mask, as_operand(value, input.dtype, input), input)


@op
def complex(real: Tensor, imag: Tensor) -> Tensor:
    return _C_ops.complex(real, imag)


@op
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    return _C_ops.complex(abs * _C_ops.cos(angle), abs * _C_ops.sin(angle))
