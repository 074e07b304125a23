"""torch.special: the top-level functions under their other names, and the normal and Bessel families."""

from __future__ import annotations

import math
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, is_tensor, op, promote, to_float
from paddlify_rt.linalg._common import Formula

__all__ = [
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "exp2",
    "expit",
    "expm1",
    "gammainc",
    "gammaincc",
    "gammaln",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "log1p",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "multigammaln",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "round",
    "sinc",
    "softmax",
    "xlog1py",
    "xlogy",
]

digamma = psi = rt.digamma
erf, erfc, erfinv = rt.erf, rt.erfc, rt.erfinv
exp2, expm1, log1p = rt.exp2, rt.expm1, rt.log1p
expit, logit = rt.sigmoid, rt.logit
gammaln, polygamma = rt.lgamma, rt.polygamma
log_softmax, logsumexp, softmax = rt.log_softmax, rt.logsumexp, rt.softmax
i0, round, sinc, xlogy = rt.i0, rt.round, rt.sinc, rt.xlogy

_ROOT_TWO = math.sqrt(2)
_ROOT_PI = math.sqrt(math.pi)
# From here on 1 - erf(x) has lost digits, and this many levels of the continued fraction reach float64 accuracy.
_FRACTION_START, _FRACTION_DEPTH = 2.5, 40
_NEWTON_STEPS = 5


def _elementwise(name: str, value: Callable[[Tensor], Tensor], slope: Callable[[Tensor, Tensor], Tensor]) -> Any:
    """A function that is computed in float64, with the derivative `slope(x, value(x))`."""
    formula = Formula(lambda x: (value(x),), lambda inputs, outputs, grads: (grads[0] * slope(*inputs, *outputs),))

    def function(input: Tensor) -> Tensor:
        input = to_float(input)
        if input.is_complex():
            raise RuntimeError(f"special.{name} takes real numbers")
        return cast(formula(cast(input, paddle.float64))[0], input.dtype)

    return op(function, name=name)


def _erfcx(x: Tensor) -> Tensor:
    far = denominator = rt.clamp(x, min=_FRACTION_START)
    for level in range(_FRACTION_DEPTH, 0, -1):
        denominator = far + (level / 2) / denominator
    return rt.where(x > _FRACTION_START, 1 / (_ROOT_PI * denominator), rt.exp(x * x) * (1 - rt.erf(x)))


def _log_ndtr(x: Tensor) -> Tensor:
    log_tail = rt.log(_erfcx(x.abs() / _ROOT_TWO) / 2) - x * x / 2
    return rt.where(x < 0, log_tail, rt.log1p(-rt.exp(log_tail)))


def _log_ndtr_slope(x: Tensor, log_probability: Tensor) -> Tensor:
    return rt.exp(-log_probability - x * x / 2) / (_ROOT_TWO * _ROOT_PI)


def _ndtri(p: Tensor) -> Tensor:
    # Newton's method on the logarithm of the nearer tail, where erfinv(2p - 1) would round p away.
    log_tail = rt.log(rt.minimum(p, 1 - p))
    x = -rt.sqrt(-2 * log_tail)
    for _ in range(_NEWTON_STEPS):
        reached = _log_ndtr(x)
        x = x - (reached - log_tail) / _log_ndtr_slope(x, reached)
    x = rt.where(log_tail == -math.inf, -math.inf, x)
    return rt.where(log_tail > -3, _ROOT_TWO * rt.erfinv(2 * p - 1), rt.where(p > 0.5, -x, x))


def _entr(x: Tensor) -> Tensor:
    return rt.where(x < 0, -math.inf, rt.where(x == 0, 0.0, -x * rt.log(x)))


def _over_x(x: Tensor, first_order: Tensor) -> Tensor:
    """I1(x) / x, scaled or not, whose limit at zero is one half."""
    return rt.where(x == 0, 0.5, first_order / rt.where(x == 0, 1.0, x))


erfcx = _elementwise("erfcx", _erfcx, lambda x, y: 2 * x * y - 2 / _ROOT_PI)
log_ndtr = _elementwise("log_ndtr", _log_ndtr, _log_ndtr_slope)
ndtri = _elementwise("ndtri", _ndtri, lambda p, x: _ROOT_TWO * _ROOT_PI * rt.exp(x * x / 2))
entr = _elementwise("entr", _entr, lambda x, y: -1 - rt.log(x))
i0e: Any = _elementwise("i0e", paddle.i0e, lambda x, y: i1e(x) - rt.sign(x) * y)
i1e: Any = _elementwise("i1e", paddle.i1e, lambda x, y: i0e(x) - rt.sign(x) * y - _over_x(x, y))
i1 = _elementwise("i1", paddle.i1, lambda x, y: rt.i0(x) - _over_x(x, y))


@op
def ndtr(input: Tensor) -> Tensor:
    return (1 + rt.erf(to_float(input) / _ROOT_TWO)) * 0.5


@op
def xlog1py(input: Any, other: Any) -> Tensor:
    x, y = promote(input, other, floating=True)
    # Where x is zero the product is zero, even if the logarithm is not finite.
    return x * rt.log1p(rt.where((x == 0) & ((y <= -1) | (y == math.inf)), 0.0, y))


@op
def multigammaln(input: Tensor, p: int) -> Tensor:
    if p < 1:
        raise RuntimeError(f"special.multigammaln needs p >= 1, got {p}")
    return sum(rt.lgamma(to_float(input) - index / 2) for index in range(p)) + p * (p - 1) / 4 * math.log(math.pi)


@op
def gammaincc(input: Tensor, other: Tensor) -> Tensor:
    return _incomplete_gamma(input, other, upper=True)


@op
def gammainc(input: Tensor, other: Tensor) -> Tensor:
    return _incomplete_gamma(input, other, upper=False)


def _upper_gamma(a: Tensor, x: Tensor) -> tuple[Tensor]:
    # The kernel refuses what lies outside its domain, and the edges are limits.
    inside = (a > 0) & (x > 0) & rt.isfinite(a) & rt.isfinite(x)
    value = paddle.gammaincc(rt.where(inside, a, 1.0), rt.where(inside, x, 1.0))
    whole, nothing = (x == 0) | (a == math.inf), ((a == 0) & (x > 0)) | (x == math.inf)
    edge = rt.where((whole == nothing) | (a < 0) | (x < 0) | (a == x), math.nan, cast(whole, a.dtype))
    return (rt.where(inside, value, edge),)


def _upper_gamma_backward(inputs: Any, outputs: Any, grads: Any) -> tuple[Tensor | None, Tensor]:
    a, x = inputs
    if not a.stop_gradient:
        raise UnsupportedError("the incomplete gamma function has no gradient for its first argument")
    return None, -grads[0] * rt.exp((a - 1) * rt.log(x) - x - rt.lgamma(a))


def _incomplete_gamma(input: Tensor, other: Tensor, upper: bool) -> Tensor:
    if not (is_tensor(input) and is_tensor(other)):
        raise TypeError("the incomplete gamma function takes two tensors")
    a, x = rt.broadcast_tensors(*promote(input, other, floating=True))
    (value,) = Formula(_upper_gamma, _upper_gamma_backward)(cast(a, paddle.float64), cast(x, paddle.float64))
    return cast(value if upper else 1 - value, a.dtype)
