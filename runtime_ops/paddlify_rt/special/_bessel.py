"""Bessel functions, and Airy's, which is one of order 1/3.

Near zero they are power series. Further out they all follow from one integral,

    K(v, z) = sqrt(pi / 2z) exp(-z) E[(1 + t / 2z) ** (v - 1/2)],   t ~ Gamma(v + 1/2),

which gives J and Y on the imaginary axis. Gauss-Laguerre quadrature takes the mean.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.special._elementwise import elementwise, power_series

# With these lengths, both methods reach float64 accuracy at the argument where one hands over to the other.
_HANDOVER, _SERIES_TERMS, _QUADRATURE_POINTS = 2.0, 14, 48


@functools.cache
def _quadrature(order: float) -> list[tuple[float, float]]:
    """The points and weights that matter, as eigenpairs of the Laguerre recurrence (Golub and Welsch)."""
    k = np.arange(_QUADRATURE_POINTS)
    beside = np.sqrt(k[1:] * (k[1:] + order - 0.5))
    points, vectors = np.linalg.eigh(np.diag(2 * k + order + 0.5) + np.diag(beside, -1))
    return [(float(point), float(weight)) for point, weight in zip(points, vectors[0] ** 2) if weight > 1e-19]


def _far_scaled_k(order: float, x: Tensor) -> Tensor:
    step = 0.5 / x
    mean = sum(weight * (step * point + 1) ** (order - 0.5) for point, weight in _quadrature(order))
    return mean * rt.sqrt(step * math.pi)


def _far_j_and_y(order: float, x: Tensor) -> tuple[Tensor, Tensor]:
    step, power, lag = 0.5 / x, order - 0.5, (order / 2 + 0.25) * math.pi
    real = imaginary = 0.0
    for point, weight in _quadrature(order):
        slope = step * point
        size, angle = weight * (slope * slope + 1) ** (power / 2), power * rt.atan(slope) - lag
        real, imaginary = real + size * rt.cos(angle), imaginary + size * rt.sin(angle)
    # The rotation by x is kept apart, since adding an angle to a large x would round it away.
    amplitude, cosine, sine = rt.sqrt(step * (4 / math.pi)), rt.cos(x), rt.sin(x)
    return amplitude * (real * cosine - imaginary * sine), amplitude * (real * sine + imaginary * cosine)


def _near(order: int, x: Tensor, sign: int, second_kind: bool = False) -> Tensor:
    """The series of J (`sign` -1) or I (`sign` 1), or the regular part of that of Y or K."""
    terms = [sign**k / (math.factorial(k) * math.factorial(k + order)) for k in range(_SERIES_TERMS)]
    if second_kind:
        digamma = np.cumsum([-np.euler_gamma, *(1 / np.arange(1, _SERIES_TERMS + 1))]).tolist()
        terms = [term * (digamma[k] + digamma[k + order]) / 2 for k, term in enumerate(terms)]
    total = power_series(terms, x * x / 4)
    return total * x / 2 if order else total


def _near_singular(order: int, x: Tensor, sign: int) -> Tensor:
    """K for `sign` 1, and Y times -pi/2 for `sign` -1."""
    total = _near(order, x, sign, second_kind=True) - rt.log(x / 2) * _near(order, x, sign)
    return rt.where(x == 0, math.inf, 1 / x - sign * total) if order else total


def _j(order: int, x: Tensor) -> Tensor:
    far = _far_j_and_y(order, x.abs())[0]
    return rt.where(x.abs() <= _HANDOVER, _near(order, x, -1), far * rt.sign(x) if order else far)


def _y(order: int, x: Tensor) -> Tensor:
    return rt.where(x <= _HANDOVER, _near_singular(order, x, -1) * (-2 / math.pi), _far_j_and_y(order, x)[1])


def _k(order: int, x: Tensor) -> Tensor:
    return rt.where(x <= _HANDOVER, _near_singular(order, x, 1), _far_scaled_k(order, x) * rt.exp(-x))


def _scaled_k(order: int, x: Tensor) -> Tensor:
    return rt.where(x <= _HANDOVER, _near_singular(order, x, 1) * rt.exp(x), _far_scaled_k(order, x))


def _airy_ai(x: Tensor) -> Tensor:
    # Ai'' = x Ai makes each coefficient follow from the one three places before it.
    terms = [3 ** (-2 / 3) / math.gamma(2 / 3), -(3 ** (-1 / 3)) / math.gamma(1 / 3), 0.0]
    for k in range(3, 3 * _SERIES_TERMS):
        terms.append(terms[k - 3] / (k * (k - 1)))
    root = x.abs().sqrt()
    phase = x.abs() * root * (2 / 3)
    j, y = _far_j_and_y(1 / 3, phase)
    decaying = _far_scaled_k(1 / 3, phase) * rt.exp(-phase) / (math.pi * math.sqrt(3))
    far = root * rt.where(x > 0, decaying, (j - y / math.sqrt(3)) / 2)
    return rt.where(phase <= _HANDOVER, power_series(terms, x), far)


def _spherical_j0(x: Tensor) -> Tensor:
    return rt.where(x == 0, 1.0, rt.where(rt.isinf(x), 0.0, rt.sin(x) / x))


def _over_x(x: Tensor, first_order: Tensor) -> Tensor:
    """J1(x) / x or I1(x) / x, scaled or not, whose limit at zero is one half."""
    return rt.where(x == 0, 0.5, first_order / rt.where(x == 0, 1.0, x))


def _y1_slope(x: Tensor, y1: Tensor) -> Tensor:
    return rt.where(x == 0, math.inf, bessel_y0(x) - y1 / x)


i0e: Any = elementwise("i0e", paddle.i0e, lambda x, y: i1e(x) - rt.sign(x) * y)
i1e: Any = elementwise("i1e", paddle.i1e, lambda x, y: i0e(x) - rt.sign(x) * y - _over_x(x, y))
i1 = modified_bessel_i1 = elementwise("i1", paddle.i1, lambda x, y: modified_bessel_i0(x) - _over_x(x, y))
modified_bessel_i0: Any = elementwise("modified_bessel_i0", paddle.i0, lambda x, y: i1(x))

bessel_j0: Any = elementwise("bessel_j0", lambda x: _j(0, x), lambda x, y: -bessel_j1(x))
bessel_j1: Any = elementwise("bessel_j1", lambda x: _j(1, x), lambda x, y: bessel_j0(x) - _over_x(x, y))
bessel_y0: Any = elementwise("bessel_y0", lambda x: _y(0, x), lambda x, y: -bessel_y1(x))
bessel_y1: Any = elementwise("bessel_y1", lambda x: _y(1, x), _y1_slope)
modified_bessel_k0: Any = elementwise("modified_bessel_k0", lambda x: _k(0, x), lambda x, y: -modified_bessel_k1(x))
modified_bessel_k1: Any = elementwise(
    "modified_bessel_k1", lambda x: _k(1, x), lambda x, y: -modified_bessel_k0(x) - y / x
)

# torch gives these no gradient.
scaled_modified_bessel_k0 = elementwise("scaled_modified_bessel_k0", lambda x: _scaled_k(0, x))
scaled_modified_bessel_k1 = elementwise("scaled_modified_bessel_k1", lambda x: _scaled_k(1, x))
spherical_bessel_j0 = elementwise("spherical_bessel_j0", _spherical_j0)
airy_ai = elementwise("airy_ai", _airy_ai)
