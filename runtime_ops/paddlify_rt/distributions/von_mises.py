"""The normal distribution's counterpart on the circle."""

from __future__ import annotations

import functools
import math
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._bases import Elementwise

__all__ = ["VonMises"]

# torch takes I0 and I1 from the polynomials 9.8.1 to 9.8.4 of Abramowitz and Stegun, which hold to about 1e-7.
_SPLIT = 3.75
_BELOW_SPLIT = (
    (1.0, 3.5156229, 3.0899424, 1.2067492, 0.2659732, 0.0360768, 0.0045813),
    (0.5, 0.87890594, 0.51498869, 0.15084934, 0.02658733, 0.00301532, 0.00032411),
)
_ABOVE_SPLIT = (
    (0.39894228, 0.01328592, 0.00225319, -0.00157565, 0.00916281, -0.02057706, 0.02635537, -0.01647633, 0.00392377),
    (0.39894228, -0.03988024, -0.00362018, 0.00163801, -0.01031555, 0.02282967, -0.02895312, 0.01787654, -0.00420059),
)


def _polynomial(coefficients: tuple[float, ...], x: Tensor) -> Tensor:
    return functools.reduce(lambda total, coefficient: total * x + coefficient, reversed(coefficients))


def _log_bessel(order: int, x: Tensor) -> Tensor:
    below = x < _SPLIT
    small, large = rt.where(below, x, 1.0), rt.where(below, _SPLIT, x)
    near = rt.log(_polynomial(_BELOW_SPLIT[order], (small / _SPLIT) ** 2) * (small if order else 1))
    return rt.where(below, near, large + rt.log(_polynomial(_ABOVE_SPLIT[order], _SPLIT / large) * large.rsqrt()))


def _envelope(kappa: Tensor) -> Tensor:
    """The parameter r of the wrapped Cauchy proposal of Best and Fisher (1979)."""
    tau = 1 + rt.sqrt(1 + 4 * kappa**2)
    rho = (tau - rt.sqrt(2 * tau)) / (2 * kappa)
    return rt.where(kappa < 1e-5, kappa + 1 / kappa, (1 + rho**2) / (2 * rho))


class VonMises(Elementwise):
    arg_constraints = {"loc": constraints.real, "concentration": constraints.positive}
    support = constraints.real

    loc: Tensor
    concentration: Tensor
    mean = mode = property(lambda self: self.loc)
    variance = property(lambda self: -rt.expm1(_log_bessel(1, self.concentration) - _log_bessel(0, self.concentration)))

    def __init__(self, loc: Any, concentration: Any, validate_args: bool | None = None) -> None:
        self._set_parameters(validate_args, loc=loc, concentration=concentration)

    def log_prob(self, value: Tensor) -> Tensor:
        normaliser = _log_bessel(0, self.concentration) + math.log(2 * math.pi)
        return self.concentration * rt.cos(self._checked(value) - self.loc) - normaliser

    def sample(self, sample_shape: Any = ()) -> Tensor:
        """Every cell draws in each round, and keeps its last accepted angle, until all have one."""
        kappa = self.concentration.detach().double()
        if bool(kappa.isnan().any()):
            raise ValueError("cannot draw from a VonMises distribution whose concentration is NaN")
        r, angles = _envelope(kappa), kappa.new_full(self._extended_shape(sample_shape), math.nan)
        while bool(angles.isnan().any()):
            position, height, side = self._blank(kappa, (3, *sample_shape)).uniform_()
            z = rt.cos(math.pi * position)
            cosine = (1 + r * z) / (r + z)
            c = kappa * (r - cosine)
            accepted = (c * (2 - c) > height) | (rt.log(c / height) + 1 >= c)
            angles = rt.where(accepted, rt.sign(side - 0.5) * rt.acos(cosine), angles)
        return ((angles + math.pi + self.loc.detach().double()) % (2 * math.pi) - math.pi).to(self.loc.dtype)
