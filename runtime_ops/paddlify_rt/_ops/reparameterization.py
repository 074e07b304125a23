"""Gradients of gamma and Dirichlet draws by their concentrations, at a fixed quantile: -(dF/d concentration) / density.

That has no closed form. torch uses the approximations of Jankowiak and Obermeyer, "Pathwise Derivatives Beyond the
Reparameterization Trick" (2018), which are up to 1e-3 off, so giving torch's numbers takes the same ones.
"""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import paddle
from numpy.polynomial.polynomial import polyval2d, polyval3d

from paddlify_rt._core import Tensor, UnsupportedError, cast
from paddlify_rt._core.gradients import with_gradient
from paddlify_rt._ops import draws

Array = Any

# The fitted rational functions, as a numerator and a denominator each.
_GAMMA_FIT = (
    [[0.16009398, -0.094634809, 0.025146376, -0.0030648343],
     [0.53487893, 0.1298071, 0.065735949, -0.0015649758],
     [0.040121004, -0.0065914022, -0.0026286047, -0.0013441777]],
    [[1, 0.32668115, 0.10406089, 0.0014179084],
     [0.16639465, 0.020070113, -0.0035938915, -0.00058392623],
     [0.017050642, -0.0021309326, 0.00085092367, -1.5247877e-07]],
)  # fmt: skip
_BETA_FIT = np.reshape([
    1.003668233, -0.01061107488, -0.0657888334, 0.01201642863, 0.6336835991, -0.3557432599, 0.05486251648,
    -0.001465281033, -0.03276231906, 0.004474107445, 0.002429354597, -0.0001557569013, 0.221950385, -0.3187676331,
    0.01799915743, 0.01074823814, -0.2951249643, 0.06219954479, 0.01535556598, 0.001550077057, 0.02155310298,
    0.004170831599, 0.001292462449, 6.976601077e-05, -0.05980841433, 0.008441916499, 0.01085618172, 0.002319392565,
    0.02911413504, 0.01400243777, -0.002721828457, 0.000751041181, 0.005900514878, -0.001936558688, -9.495446725e-06,
    5.385558597e-05,
    1, -0.02924021934, -0.04438342661, 0.007285809825, 0.6357567472, -0.3473456711, 0.05454656494, -0.002407477521,
    -0.03301322327, 0.004845219414, 0.00231480583, -0.0002307248149, 0.5925320577, -0.1757678135, 0.01505928619,
    0.000564515273, 0.1014815858, -0.06589186703, 0.01272886114, -0.0007316646956, -0.007258481865, 0.001096195486,
    0.0003934994223, -4.12701925e-05, 0.06469649321, -0.0236701437, 0.002902096474, -5.896963079e-05, 0.001925008108,
    -0.002869809258, 0.0008000589141, -6.063713228e-05, -0.0003477407336, 6.959756487e-05, 1.097287507e-05,
    -1.650964693e-06,
], (2, 3, 3, 4))  # fmt: skip


def _digamma(x: Array) -> Array:
    return paddle.digamma(draws.host_tensor(np.array(x), paddle.float64)).numpy()


def _stirling(x: Array) -> Array:
    """The gamma function over its leading asymptotic term."""
    return 1 + 1 / (12 * x) + 1 / (288 * x**2)


def _series_slope(shape: Array, offset: Array, ratio: Callable[[int], Array], terms: int) -> Array:
    """From the power series of a distribution function, whose n-th term is `ratio(n)` times the one before."""
    total, term = 0.0, 1.0
    for n in range(terms):
        total = total + term * (offset + 1 / (shape + n)) / (shape + n)
        term = term * ratio(n + 1)
    return total


def _gamma_slope(x: Array, a: Array) -> Array:
    near_zero = x * np.exp(x) * _series_slope(a, _digamma(a) - np.log(x), lambda n: -x / n, 6)
    log_ratio, root = np.log(x / a), np.sqrt(8 * a)
    at_mean = (1 + 24 * a + 288 * a**2) / (1244160 * a**4)
    at_mean = at_mean * (1440 * a**2 + (107 + 3600 * x) * a + 318 * x - (720 + 65 / a) * x**2)
    saddle = log_ratio * (root / (a - x) + np.sign(x - a) * (x - a - a * log_ratio) ** -1.5)
    saddle = x * _stirling(a) / root * (np.sqrt(2 / a) * (a + x) / (a - x) ** 2 - saddle)
    above, below = (polyval2d(log_ratio, np.log(a), part) for part in _GAMMA_FIT)
    regions = [x < 0.8, a <= 8, np.abs(x - a) <= 0.1 * a]
    return np.select(regions, [np.nan_to_num(near_zero), np.exp(above / below), at_mean], saddle)


def _beta_slope_near_one(x: Array, a: Array, b: Array) -> Array:
    """By the series in 1 - x, whose coefficients are polynomials in `a`, kept together with their derivatives."""
    offset, total, coefficient, derivative = _digamma(a + b) - _digamma(a), 0.0, 1.0, 0.0
    for n in range(9):
        total = total + (derivative + offset * coefficient) / (b + n)
        step = (x - 1) / (n + 1)
        coefficient, derivative = step * coefficient * (a - n - 1), step * (derivative * (a - n - 1) + coefficient)
    return x ** (1 - a) * total


def _beta_slope_by_saddle(x: Array, a: Array, b: Array) -> Array:
    total, y = a + b, 1 - x
    at_mean = 47 * x * b**4 + a * b**3 * (43 + (320 + 540 * b) * x) + a**2 * b**2 * (177 + 540 * b - 270 * x)
    at_mean = at_mean + a**3 * b * (453 + 1620 * b * y - 455 * x) + a**4 * y * (1080 * b - 88)
    at_mean = at_mean * (1 + 12 * a) * (1 + 12 * b) / (12960 * a**3 * b**2 * total**2 * (1 + 12 * total) * y)
    excess, width, log_ratio = b * x - a * y, np.sqrt(2 * a * b / total), np.log(a / (total * x))
    divergence = a * log_ratio + b * np.log(b / (total * y))
    away = (a * y * (2 * a + b) + x * b**2) * b / (width * total**2 * excess**2)
    away = away - log_ratio * (width / excess - np.sign(excess) * divergence**-1.5 / 2)
    away = away * x / width * _stirling(a) * _stirling(b) / _stirling(total)
    return np.where(np.abs(excess) <= 0.1 * np.sqrt(a * b / (total + 1)), at_mean, away)


def _share_slope(x: Array, a: Array) -> Array:
    """For each share of a Dirichlet draw, which is a beta draw: its slope over 1 - x."""
    total = np.broadcast_to(a.sum(-1, keepdims=True), a.shape)
    b, spread, gap, log_x = total - a, total * x * (1 - x), _digamma(total) - _digamma(a), np.log(x)
    near_zero = x * (1 - x) ** -b * _series_slope(a, -gap - log_x, lambda n: (n - b) * x / n, 11)
    above, below = (polyval3d(log_x, np.log(a) - log_x, np.log(total / a) + log_x, part) for part in _BETA_FIT)
    regions = [(x <= 0.5) & (spread < 2.5), (x >= 0.5) & (spread < 0.75), (a > 6) & (b > 6)]
    slopes = [np.nan_to_num(near_zero), np.nan_to_num(_beta_slope_near_one(x, a, b)), _beta_slope_by_saddle(x, a, b)]
    return np.select(regions, slopes, above / below * x * gap / b)


def _refuse(grad: Tensor, concentration: Tensor) -> Tensor:
    raise UnsupportedError("a gamma or Dirichlet draw has no second derivative by its concentration, as in torch")


def _slope(formula: Callable[[Array, Array], Array], sample: Tensor, concentration: Tensor) -> Tensor:
    def evaluate(concentration: Tensor) -> Tensor:
        # Every formula is computed everywhere, also where it does not hold.
        with np.errstate(all="ignore"):
            values = formula(*(draws.host_array(cast(each, paddle.float64)) for each in (sample, concentration)))
        return draws.beside(draws.host_tensor(np.array(values), sample.dtype), sample)

    return with_gradient(evaluate, _refuse, concentration)


def as_gamma_draw(sample: Tensor, concentration: Tensor) -> Tensor:
    return with_gradient(
        lambda _: sample.clone(), lambda grad, shape: grad * _slope(_gamma_slope, sample, shape), concentration
    )


def as_dirichlet_draw(sample: Tensor, concentration: Tensor) -> Tensor:
    def backward(grad: Tensor, shape: Tensor) -> Tensor:
        # One share grows at the cost of all, in proportion.
        return (grad - (grad * sample).sum(-1, keepdim=True)) * _slope(_share_slope, sample, shape)

    return with_gradient(lambda _: sample.clone(), backward, concentration)
