"""Elementwise operations of two or three operands, with torch's promotion."""

from __future__ import annotations

import builtins
from typing import Any, Callable

import paddle
from paddle import _C_ops

from .._core import holomorphic, kernels, native
from .._core.dtypes import BOOL, FLOAT, KIND, as_operand, cast, promote, result_type, scalar, widened
from .._core.gradients import needs_gradient, with_gradient, with_gradient_of, without_derivative
from .._core.registry import op
from .._core.sizes import broadcast_sizes, sizes
from .._core.tensors import Eager, Sparse, Tensor, is_tensor

__all__ = [
    "add", "addcmul", "arctan2", "atan2", "bitwise_and", "bitwise_left_shift", "bitwise_or", "bitwise_right_shift",
    "bitwise_xor", "clamp", "clamp_max", "clamp_min", "clip", "complex", "copysign", "fmax", "fmin", "gcd", "heaviside",
    "lcm", "lerp", "masked_fill", "maximum", "minimum", "mul", "multiply", "nextafter", "polar", "rsub", "sub",
    "subtract",
]  # fmt: skip

# Paddle's kernels for these dtypes agree with torch as they are.
FAST_FLOATS = frozenset((paddle.float32, paddle.float64))
_REALS = (int, float)
_REFLECTIONS = {
    _C_ops.add: "__radd__",
    _C_ops.subtract: "__rsub__",
    _C_ops.multiply: "__rmul__",
    _C_ops.divide: "__rtruediv__",
}


def binary(kernel: Callable[..., Tensor], input: Any, other: Any, floating: bool = False) -> Tensor:
    if is_tensor(input) and is_tensor(other) and (dtype := input.dtype) is other.dtype and dtype in FAST_FLOATS:
        return kernel(input, other)
    if isinstance(other, Sparse) and kernel in _REFLECTIONS:
        return getattr(other, _REFLECTIONS[kernel])(input)
    return widened(holomorphic.REPLACEMENTS.get(kernel, kernel), *promote(input, other, floating=floating))


def scales(input: Any, other: Any) -> bool:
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


def with_zero_gradient(result: Tensor, *operands: Any) -> Tensor:
    """A step function's result: part of the graph, with a gradient of zero."""
    for operand in operands:
        if is_tensor(operand) and needs_gradient(operand):
            result = choose(scalar(True, paddle.bool, result), result, cast(operand, result.dtype))
    return result


@op(method=True, inplace=True)
def mul(input: Any, other: Any) -> Tensor:
    # A bias of minus zero keeps the sign of a zero product.
    return _C_ops.scale(input, other, -0.0, True) if scales(input, other) else binary(_C_ops.multiply, input, other)


def times(other: Any, alpha: Any, beside: Any) -> Any:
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
    other = times(other, alpha, input)
    return _C_ops.scale(input, 1.0, other, True) if scales(input, other) else binary(_C_ops.add, input, other)


@op(method=True, inplace=True, aliases=("subtract",), paddle_form=_names_an_op)
def sub(input: Any, other: Any, *legacy: Any, alpha: Any = 1) -> Tensor:
    other, alpha = _old_order(other, alpha, legacy)
    other = times(other, alpha, input)
    if scales(input, other):
        return _C_ops.scale(input, 1.0, -other, True)
    if scales(other, input):
        return _C_ops.scale(other, -1.0, input, True)
    return binary(_C_ops.subtract, input, other)


@op
def rsub(input: Tensor, other: Any, alpha: Any = 1) -> Tensor:
    return sub(other, input, alpha=alpha)


def with_slopes(kernel: Callable[..., Tensor], slopes: Callable[..., Any]) -> Callable[..., Tensor]:
    """For a kernel whose gradient Paddle cannot differentiate again. `slopes` gives both partial derivatives."""

    def backward(grad: Tensor, *operands: Tensor) -> list[Tensor]:
        # Where a slope is zero, an infinite gradient must not turn into NaN.
        found = [choose((slope == 0) & ~grad.isfinite(), 0, grad) * slope.conj() for slope in slopes(*operands)]
        return [gradient.sum_to_size(sizes(operand)) for gradient, operand in zip(found, operands)]

    return lambda a, b: with_gradient(kernel, backward, a, b) if KIND[a.dtype] >= FLOAT else kernel(a, b)


def _atan2_slopes(y: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    squares = y * y + x * x
    squares = choose(squares == 0, 1, squares)
    return x / squares, -y / squares


def declare_binary(
    name: str, kernel: Callable[..., Tensor], floating: bool = False, aliases: tuple[str, ...] = ()
) -> Any:
    def function(input: Any, other: Any) -> Tensor:
        return binary(kernel, input, other, floating)

    return op(function, name=name, method=True, inplace=True, aliases=aliases)


def _broadcasting(kernel: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def call(input: Tensor, other: Tensor) -> Tensor:
        shape = broadcast_sizes(sizes(input), sizes(other))
        return kernel(kernels.broadcast(input, shape), kernels.broadcast(other, shape))

    return call


def _skip_nan(pick: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda input, other: choose(other != other, input, choose(input != input, other, pick(input, other)))


def _copysign(input: Tensor, other: Tensor) -> Tensor:
    value = _C_ops.copysign(native.detach(input), native.detach(other))
    if needs_gradient(input):
        value = with_gradient_of(value, input * (value.sign() * native.detach(input).sign()))
    return with_zero_gradient(value, other)


def _next_half(input: Tensor, other: Tensor) -> Tensor:
    """By counting in the bits, since the neighbour in a wider dtype would round back."""
    size = input.abs().view(paddle.int16)
    outward = (input == 0) | ((other > input) == (input > 0))
    moved = choose(outward, size + 1, size - 1).view(input.dtype).copysign(choose(input == 0, other, input))
    return choose((input < other) | (input > other), moved, choose(input != input, input, other))


@op(method=True, inplace=True)
def nextafter(input: Tensor, other: Tensor) -> Tensor:
    input, other = promote(input, other)
    kernel = _next_half if input.dtype in (paddle.float16, paddle.bfloat16) else _C_ops.nextafter
    value = _broadcasting(kernel)(native.detach(input), native.detach(other))
    return with_zero_gradient(with_gradient_of(value, choose(input != other, input, 0)), other)


def _shift(kernel: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda input, other: kernel(input, other, True)


def _shares(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Of the larger one's gradient. Equal operands halve it, which Paddle's second derivative forgets."""
    half = cast(first == second, first.dtype) / 2
    return cast(~(first < second), first.dtype) - half, cast(~(first > second), first.dtype) - half


maximum = declare_binary("maximum", with_slopes(_C_ops.maximum, _shares))
minimum = declare_binary("minimum", with_slopes(_C_ops.minimum, lambda input, other: _shares(other, input)))
fmax = declare_binary("fmax", _skip_nan(maximum))
fmin = declare_binary("fmin", _skip_nan(minimum))
atan2 = arctan2 = declare_binary("atan2", _broadcasting(with_slopes(_C_ops.atan2, _atan2_slopes)), True, ("arctan2",))
copysign = declare_binary("copysign", _broadcasting(_copysign), True)
gcd = declare_binary("gcd", paddle.gcd)
lcm = declare_binary("lcm", paddle.lcm)
bitwise_and = declare_binary("bitwise_and", _C_ops.bitwise_and)
bitwise_or = declare_binary("bitwise_or", _C_ops.bitwise_or)
bitwise_xor = declare_binary("bitwise_xor", _C_ops.bitwise_xor)
bitwise_left_shift = declare_binary("bitwise_left_shift", _shift(_C_ops.bitwise_left_shift))
bitwise_right_shift = declare_binary("bitwise_right_shift", _shift(_C_ops.bitwise_right_shift))
multiply = declare_binary("multiply", _C_ops.multiply)
subtract = sub


@op(method=True, inplace=True)
def heaviside(input: Tensor, values: Tensor) -> Tensor:
    steps = choose(input == 0, native.detach(values), cast(input > 0, input.dtype))
    return without_derivative("heaviside", steps, input, values)


@op(method=True, inplace=True)
def addcmul(input: Tensor, tensor1: Any, tensor2: Tensor, *legacy: Tensor, value: Any = 1) -> Tensor:
    if legacy:
        value, tensor1, tensor2 = tensor1, tensor2, legacy[0]
    return add(input, mul(times(tensor1, value, input), tensor2))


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
        result = raised if max is None else minimum(raised, max)
        if len(bounds) == 1 or not needs_gradient(result):
            return result
        # Where the bounds meet there is no tie to share: the gradient goes to the side that the input is on.
        pinned = choose(input < min, min, choose(input > max, max, input))
        return choose(result.new_ones(()) * min == max, pinned, result)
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
    return holomorphic.joined(real, imag)


@op
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    # torch takes the direction from the result, so a length of zero gets no gradient.
    length = with_gradient_of(abs, abs.abs())
    return holomorphic.joined(length * _C_ops.cos(angle), length * _C_ops.sin(angle))
