"""Elementwise functions of one tensor."""

from __future__ import annotations

import builtins
import math
from typing import Any, Callable

import numpy as np
import paddle
from paddle import _C_ops

from .._core import holomorphic, kernels, native
from .._core.arrays import from_array, to_array
from .._core.devices import on_cpu
from .._core.dtypes import COMPLEX, FLOAT, KIND, cast, scalar, to_float, widen, widened
from .._core.gradients import with_gradient, with_gradient_of, with_linear_gradient
from .._core.registry import op
from .._core.results import named_result
from .._core.sizes import rank, sizes, wrap_dim
from .._core.tensors import DType, Eager, Tensor
from .._kernels import activations
from .arithmetic import choose, clamp, mul
from .constants import finfo

__all__ = [
    "abs", "absolute", "acos", "acosh", "angle", "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctanh", "asin",
    "asinh", "atan", "atanh", "bitwise_not", "ceil", "conj", "conj_physical", "cos", "cosh", "deg2rad", "digamma",
    "erf", "erfc", "erfinv", "exp", "exp2", "expm1", "fix", "floor", "frac", "frexp", "i0", "lgamma", "log", "log10",
    "log1p", "log2", "log_softmax", "logit", "nan_to_num", "neg", "negative", "polygamma", "positive", "rad2deg",
    "reciprocal", "relu", "round", "rsqrt", "sgn", "sigmoid", "sign", "signbit", "sin", "sinc", "sinh", "softmax",
    "sqrt", "square", "tan", "tanh", "trunc",
]  # fmt: skip

Kernel = Callable[[Tensor], Tensor]


def _declare(name: str, function: Kernel, aliases: tuple[str, ...]) -> Any:
    return op(function, name=name, method=True, inplace=True, aliases=aliases)


# The functions whose gradient Paddle cannot differentiate again.
_SLOPES: dict[str, Kernel] = {
    "acosh": lambda x: (x * x - 1).rsqrt(),
    "asin": lambda x: (1 - x * x).rsqrt(),
    "asinh": lambda x: (x * x + 1).rsqrt(),
    "atan": lambda x: 1 / (x * x + 1),
    "atanh": lambda x: 1 / (1 - x * x),
    "cosh": lambda x: x.sinh(),
    "erf": lambda x: 2 / math.sqrt(math.pi) * (-x * x).exp(),
    "erfinv": lambda x: math.sqrt(math.pi) / 2 * x.erfinv().square().exp(),
    "expm1": lambda x: x.exp(),
    "i0": lambda x: _i1(x),
    "lgamma": lambda x: x.digamma(),
    "log10": lambda x: 1 / (x * math.log(10)),
    "log1p": lambda x: 1 / (x + 1),
    "log2": lambda x: 1 / (x * math.log(2)),
    "sinh": lambda x: x.cosh(),
    "tan": lambda x: 1 + x.tan().square(),
}

# Those whose second derivative is wrong for complex input.
_COMPLEX_SLOPES: dict[str, Kernel] = {
    "acos": lambda z: -(1 - z * z).rsqrt(),
    "cos": lambda z: -z.sin(),
    "exp": lambda z: z.exp(),
    "log": lambda z: 1 / z,
    "reciprocal": lambda z: -1 / (z * z),
    "rsqrt": lambda z: -0.5 * z.rsqrt() / z,
    "sigmoid": lambda z: z.sigmoid() * (1 - z.sigmoid()),
    "sin": lambda z: z.cos(),
    "sqrt": lambda z: 0.5 / z.sqrt(),
    "tan": _SLOPES["tan"],
    "tanh": lambda z: 1 - z.tanh().square(),
}


def _kernel(name: str) -> Kernel:
    kernel, slope = getattr(_C_ops, name), _SLOPES.get(name)
    if slope is None:
        return kernel

    def run(input: Tensor) -> Tensor:
        if KIND[input.dtype] == COMPLEX:
            return kernel(input)
        return with_gradient(kernel, lambda grad, x: grad * slope(x), input)

    return run


def _floating(name: str, kernel: Kernel | None = None, *aliases: str) -> Any:
    """Integers become the default float first."""
    run = kernel or _kernel(name)
    if name in _COMPLEX_SLOPES:
        run = holomorphic.unary(run, _COMPLEX_SLOPES[name])
    return _declare(name, lambda input: widened(run, to_float(input)), aliases)


def _keeping(name: str, kernel: Kernel, *aliases: str) -> Any:
    return _declare(name, lambda input: widened(kernel, input), aliases)


def _rounding(name: str, *aliases: str) -> Any:
    kernel = getattr(_C_ops, name)

    def run(input: Tensor) -> Tensor:
        if KIND[input.dtype] < FLOAT:
            return kernels.clone(input)
        return with_linear_gradient(kernel, paddle.zeros_like, input)

    return _keeping(name, run, *aliases)


# Paddle's exp never goes below its value here, where torch's reaches zero.
_EXP_FLOOR = {paddle.float32: -88.7, paddle.float64: -709.7}


def _zero_where_exp_vanishes(result: Tensor, exponent: Tensor) -> Tensor:
    if exponent.dtype not in _EXP_FLOOR:
        return result
    vanishes = _C_ops.less_than(exponent, scalar(_EXP_FLOOR[exponent.dtype], exponent.dtype, exponent))
    if isinstance(vanishes, Eager) and on_cpu(vanishes) and not native.to_numpy(vanishes).any():
        return result
    return _C_ops.multiply(result, cast(_C_ops.logical_not(vanishes), result.dtype))


def _exp(input: Tensor) -> Tensor:
    if input.dtype is not paddle.complex128:
        return _zero_where_exp_vanishes(_C_ops.exp(input), input)
    # Paddle's kernel has only single precision for this dtype.
    size, angle = _C_ops.exp(_C_ops.real(input)), _C_ops.imag(input)
    return _C_ops.complex(size * _C_ops.cos(angle), size * _C_ops.sin(angle))


def _sigmoid(input: Tensor) -> Tensor:
    return _zero_where_exp_vanishes(_C_ops.sigmoid(input), input)


def _erfc(input: Tensor) -> Tensor:
    # 1 - erf(x) loses every digit for large x; the incomplete gamma function keeps them.
    wide = cast(native.detach(input), paddle.float64)
    tail = _C_ops.gammaincc(
        kernels.broadcast(scalar(0.5, wide.dtype, wide), sizes(wide)), clamp(wide * wide, None, 1e3)
    )
    value = cast(choose(wide > 1, tail, 1 - _C_ops.erf(wide)), input.dtype)
    return with_gradient_of(value, 1 - erf(input))


def _i1(input: Tensor) -> Tensor:
    from ..special import i1  # which builds on this module

    return i1(input)


def _trigamma(input: Tensor) -> Tensor:
    # Paddle's kernel is wrong at some negative values, so those are reflected.
    mirrored = _C_ops.polygamma(choose(input < 0.5, 1 - input, input), 1)
    return choose(input < 0.5, (math.pi / _C_ops.sin(math.pi * input)) ** 2 - mirrored, mirrored)


def _polygamma(input: Tensor, n: int) -> Tensor:
    kernel = {0: _C_ops.digamma, 1: _trigamma}.get(n, lambda x: _C_ops.polygamma(x, n))
    return with_gradient(lambda x: widened(kernel, x), lambda grad, x: grad * _polygamma(x, n + 1), input)


def _reciprocal(input: Tensor) -> Tensor:
    # Unlike the kernel of that name, a division has a second derivative.
    return _C_ops.divide(scalar(1, input.dtype, input), input)


def _sinc(input: Tensor) -> Tensor:
    angle = math.pi * choose(input == 0, 1, input)
    return choose(input == 0, 1, sin(angle) / angle)


def _sign(input: Tensor) -> Tensor:
    return choose(input != input, 0, _C_ops.sign(input))


def _sgn(input: Tensor) -> Tensor:
    if KIND[input.dtype] != COMPLEX:
        return _sign(input)
    return input / choose(input == 0, 1, _C_ops.abs(input))


def _angle(input: Tensor) -> Tensor:
    return _C_ops.angle(input) if KIND[input.dtype] == COMPLEX else choose(input < 0, math.pi, _C_ops.sign(input) * 0)


def _relu(input: Tensor) -> Tensor:
    if KIND[input.dtype] != FLOAT:
        return clamp(input, 0)
    # Paddle's kernel turns NaN into 0, which would hide a run that has diverged. A sum is the cheapest way to find one.
    if isinstance(input, Eager) and on_cpu(input) and math.isnan(_C_ops.sum(native.detach(input), [], None, False)):
        return choose(input <= 0, 0, input)
    return _C_ops.relu(input)


acos = arccos = _floating("acos", None, "arccos")
acosh = arccosh = _floating("acosh", None, "arccosh")
asin = arcsin = _floating("asin", None, "arcsin")
asinh = arcsinh = _floating("asinh", None, "arcsinh")
atan = arctan = _floating("atan", None, "arctan")
atanh = arctanh = _floating("atanh", None, "arctanh")
angle = _floating("angle", _angle)
cos = _floating("cos")
cosh = _floating("cosh")
deg2rad = _floating("deg2rad", lambda input: mul(input, math.pi / 180))
digamma = _floating("digamma", lambda input: _polygamma(input, 0))
erf = _floating("erf")
erfc = _floating("erfc", _erfc)
erfinv = _floating("erfinv")
exp = _floating("exp", _exp)
exp2 = _floating("exp2", lambda input: 2.0**input)
expm1 = _floating("expm1")
i0 = _floating("i0")
lgamma = _floating("lgamma")
log = _floating("log")
log10 = _floating("log10")
log1p = _floating("log1p")
log2 = _floating("log2")
rad2deg = _floating("rad2deg", lambda input: mul(input, 180 / math.pi))
reciprocal = _floating("reciprocal", _reciprocal)
rsqrt = _floating("rsqrt", lambda x: _reciprocal(_C_ops.sqrt(x)) if KIND[x.dtype] == COMPLEX else _C_ops.rsqrt(x))
sigmoid = _floating("sigmoid", _sigmoid)
sin = _floating("sin")
sinc = _floating("sinc", _sinc)
sinh = _floating("sinh")
sqrt = _floating("sqrt", kernels.sqrt)
tan = _floating("tan")
tanh = _floating("tanh")

abs = absolute = _keeping("abs", _C_ops.abs, "absolute")
neg = negative = _keeping("neg", lambda input: mul(input, -1), "negative")
frac = _keeping("frac", lambda input: input - _C_ops.trunc(native.detach(input)))
relu = _keeping("relu", _relu)
sgn = _keeping("sgn", _sgn)
sign = _keeping("sign", _sign)
ceil = _rounding("ceil")
floor = _rounding("floor")
trunc = fix = _rounding("trunc", "fix")


@op(method=True, inplace=True)
def square(input: Tensor) -> Tensor:
    return input**2


@op(method=True)
def positive(input: Tensor) -> Tensor:
    return input


@op(method=True, inplace=True)
def bitwise_not(input: Tensor) -> Tensor:
    return _C_ops.bitwise_not(input)


@op(method=True)
def conj(input: Tensor) -> Tensor:
    return _C_ops.conj(input) if KIND[input.dtype] == COMPLEX else input


@op(method=True, inplace=True)
def conj_physical(input: Tensor) -> Tensor:
    return conj(input)


@op(method=True)
def signbit(input: Tensor) -> Tensor:
    if KIND[input.dtype] < FLOAT:
        return input < 0
    wide = widen(native.detach(input))
    return _C_ops.copysign(kernels.broadcast(scalar(1, wide.dtype, wide), sizes(wide)), wide) < 0


@op(method=True, inplace=True)
def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    if KIND[input.dtype] < FLOAT:
        return kernels.clone(input)
    if decimals == 0:
        return widened(_C_ops.round, input, 0)
    scale = 10.0 ** builtins.abs(decimals)
    return round(input * scale) / scale if decimals > 0 else round(input / scale) * scale


@op(method=True, inplace=True)
def logit(input: Tensor, eps: float | None = None) -> Tensor:
    def log_odds(x: Tensor) -> Tensor:
        x = x if eps is None else choose(x < eps, eps, choose(x > 1 - eps, 1 - eps, x))
        return log(x / (1 - x))

    def gradient(grad: Tensor, x: Tensor) -> Tensor:
        outside = (x < (eps or 0)) | (x > 1 - (eps or 0))
        return choose(outside, math.nan if eps is None else 0, grad / choose(outside, 1, x * (1 - x)))

    return widened(lambda x: with_gradient(log_odds, gradient, x), to_float(input))


@op
def polygamma(n: int, input: Tensor) -> Tensor:
    if n < 0:
        raise RuntimeError(f"polygamma needs an order of at least 0, got {n}")
    return _polygamma(to_float(input), n)


op(lambda input, n: polygamma(n, input), name="polygamma", method=True, inplace=True)


@op(method=True)
def frexp(input: Tensor) -> tuple[Tensor, Tensor]:
    mantissa, exponent = (from_array(part, input) for part in np.frexp(to_array(input)))
    mantissa = with_gradient_of(cast(mantissa, input.dtype), cast(input / exp2(exponent), input.dtype))
    return named_result("frexp", "mantissa exponent")(mantissa, exponent)


@op(method=True, inplace=True)
def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    if KIND[input.dtype] == COMPLEX:
        return _C_ops.as_complex(nan_to_num(_C_ops.as_real(input), nan, posinf, neginf))
    if KIND[input.dtype] < FLOAT:
        return kernels.clone(input)
    limits = finfo(input.dtype)
    result = choose(input != input, 0.0 if nan is None else nan, input)
    result = choose(input == math.inf, limits.max if posinf is None else posinf, result)
    return choose(input == -math.inf, limits.min if neginf is None else neginf, result)


def _along(kernel: Callable[[Tensor, int], Tensor], input: Tensor, dim: int, dtype: DType) -> Tensor:
    input = input if dtype is None else cast(input, dtype)
    if KIND[input.dtype] < FLOAT and 0 not in native.dims(input):
        raise RuntimeError("softmax needs a floating-point tensor")
    axis = wrap_dim(dim, rank(input))
    if rank(input) == 0:
        return kernels.reshape(widened(kernel, kernels.reshape(input, [1]), 0), [])
    return kernels.clone(input) if 0 in native.dims(input) else widened(kernel, input, axis)


def fused_softmax(input: Tensor, scale: float = 1.0, is_causal: bool = False) -> Tensor:
    """Of `input * scale`, along the last axis, for a tensor that the kernel fits."""

    def gradient(grad: Tensor, x: Tensor) -> Tensor:
        shares = fused_softmax(x, scale, is_causal)
        return shares * (grad - (grad * shares).sum(-1, keepdim=True)) * scale

    return activations.apply("softmax", input, gradient, scale, is_causal)


def _softmax(input: Tensor, axis: int) -> Tensor:
    if axis == rank(input) - 1 and activations.fits(input):
        return fused_softmax(input)
    # Paddle's kernel clips its exponents at -64, so masked cells would not be exactly zero.
    weights = _exp(_shifted(input, axis))
    return _C_ops.divide(weights, kernels.total(weights, [axis], True))


def _log_softmax(input: Tensor, axis: int) -> Tensor:
    shifted = _shifted(input, axis)
    return _C_ops.subtract(shifted, _C_ops.log(kernels.total(_C_ops.exp(shifted), [axis], True)))


def _shifted(input: Tensor, axis: int) -> Tensor:
    return _C_ops.subtract(input, _C_ops.max(native.detach(input), [axis], True))


@op(method=True)
def softmax(input: Tensor, dim: int, dtype: DType = None) -> Tensor:
    return _along(_softmax, input, dim, dtype)


@op(method=True)
def log_softmax(input: Tensor, dim: int, dtype: DType = None) -> Tensor:
    return _along(_log_softmax, input, dim, dtype)
