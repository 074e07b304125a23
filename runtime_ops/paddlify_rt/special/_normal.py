"""The normal distribution's integral and its inverse, accurate in the tails, and terms of an entropy."""

from __future__ import annotations

import math
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, op, promote, to_float
from paddlify_rt._core.gradients import with_gradient
from paddlify_rt.special._elementwise import elementwise

_ROOT_TWO = math.sqrt(2)
_ROOT_PI = math.sqrt(math.pi)
# From here on 1 - erf(x) has lost digits, and this many levels of the continued fraction reach float64 accuracy.
_FRACTION_START, _FRACTION_DEPTH = 2.5, 40
_NEWTON_STEPS = 5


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


erfcx = elementwise("erfcx", _erfcx, lambda x, y: 2 * x * y - 2 / _ROOT_PI)
log_ndtr = elementwise("log_ndtr", _log_ndtr, _log_ndtr_slope)
ndtri = elementwise("ndtri", _ndtri, lambda p, x: _ROOT_TWO * _ROOT_PI * rt.exp(x * x / 2))
entr = elementwise("entr", _entr, lambda x, y: -1 - rt.log(x))


@op
def ndtr(input: Tensor) -> Tensor:
    return (1 + rt.erf(to_float(input) / _ROOT_TWO)) * 0.5


def _xlog1py(x: Tensor, y: Tensor) -> Tensor:
    # Where x is zero the product is zero, even if the logarithm is not finite.
    return x * rt.log1p(rt.where((x == 0) & ((y <= -1) | (y == math.inf)), 0.0, y))


def _xlog1py_gradients(grad: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    return rt.where((x == 0) & (y <= -1), 0.0, xlog1py(grad, y)), grad * x / (y + 1)


@op
def xlog1py(input: Any, other: Any) -> Tensor:
    return with_gradient(_xlog1py, _xlog1py_gradients, *rt.broadcast_tensors(*promote(input, other, floating=True)))
