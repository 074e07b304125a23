"""Hurwitz's zeta function."""

from __future__ import annotations

import functools
import math
from fractions import Fraction
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, op, promote
from paddlify_rt.linalg._common import Formula, Tensors

# Enough for float64 accuracy at any argument.
_DIRECT_TERMS, _CORRECTIONS = 12, 10


@functools.cache
def _bernoulli_over_factorial(n: int) -> Fraction:
    """The Taylor coefficients of x / (exp(x) - 1)."""
    earlier = (_bernoulli_over_factorial(k) / math.factorial(n + 1 - k) for k in range(n))
    return -sum(earlier, Fraction(0)) if n else Fraction(1)


def _euler_maclaurin(s: Tensor, q: Tensor) -> Tensor:
    """For q > 0: the first terms one by one, and the rest as an integral with corrections."""
    edge = q + _DIRECT_TERMS
    last = edge**-s
    total = sum((q + k) ** -s for k in range(_DIRECT_TERMS)) + last * (edge / (s - 1) + 0.5)
    derivative = last * s / edge
    for n in range(2, 2 * _CORRECTIONS + 1, 2):
        total = total + rt.where(last == 0, 0.0, derivative * float(_bernoulli_over_factorial(n)))
        derivative = derivative * ((s + (n - 1)) / edge) * ((s + n) / edge)
    return total


def _zeta(s: Tensor, q: Tensor) -> Tensors:
    below = q < 0
    start = rt.where(below, q - q.floor(), q)
    value = _euler_maclaurin(s, start)
    if exporting() or bool(below.any()):
        # The terms with a negative base, which need a whole s, are the difference of two series.
        sign = rt.where(s == s.floor(), 1 - 2 * (s % 2), math.nan)
        value = value + rt.where(below, sign * (_euler_maclaurin(s, 1 - start) - _euler_maclaurin(s, 1 - q)), 0.0)
    value = rt.where((q <= 0) & (q == q.floor()), math.inf, value)
    return (rt.where(s == 1, math.inf, rt.where(s < 1, math.nan, value)),)


def _zeta_backward(inputs: Tensors, outputs: Tensors, grads: Tensors) -> Tensors:
    s, q = inputs
    if not s.stop_gradient:
        raise UnsupportedError("special.zeta has no gradient for its first argument")
    return None, -grads[0] * s * _ZETA(s + 1, q)[0]


_ZETA = Formula(_zeta, _zeta_backward)


@op
def zeta(input: Any, other: Any) -> Tensor:
    s, q = rt.broadcast_tensors(*promote(input, other, floating=True))
    if s.is_complex():
        raise RuntimeError("special.zeta takes real numbers")
    return cast(_ZETA(cast(s, paddle.float64), cast(q, paddle.float64))[0], s.dtype)
