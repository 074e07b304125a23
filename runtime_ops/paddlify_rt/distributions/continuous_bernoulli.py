"""The distribution on the unit interval whose density is proportional to p^x (1 - p)^(1 - x)."""

from __future__ import annotations

import math
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._bases import Binary, softplus
from paddlify_rt.distributions.exp_family import ExponentialFamily
from paddlify_rt.distributions.utils import clamp_probs, lazy_property

__all__ = ["ContinuousBernoulli"]


def _logit(p: Tensor) -> Tensor:
    return p.log() - rt.log1p(-p)


class ContinuousBernoulli(Binary, ExponentialFamily):
    """The closed forms are 0/0 at p = 1/2. Between `lims`, torch's Taylor polynomials replace them."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.unit_interval
    has_rsample = True
    _mean_carrier_measure = 0
    _natural_params = property(lambda self: (self.logits,))

    def __init__(
        self, probs: Any = None, logits: Any = None, lims: Any = (0.499, 0.501), validate_args: bool | None = None
    ) -> None:
        self._lims = lims
        # torch checks probabilities before it clamps them only if it is asked outright.
        if probs is not None and validate_args is None:
            probs = clamp_probs(rt.as_tensor(probs) * 1.0)
        self._set_odds(probs, logits, validate_args)
        if probs is not None:
            self.probs = self._param = clamp_probs(self._param)

    @lazy_property
    def probs(self) -> Tensor:
        return clamp_probs(rt.sigmoid(self.logits))

    def _piecewise(self, closed_form: Callable[[Tensor], Tensor], near_half: Tensor) -> Tensor:
        low, high = self._lims
        near = (self.probs > low) & (self.probs <= high)
        return rt.where(near, near_half, closed_form(rt.where(near, low, self.probs)))

    def _cont_bern_log_norm(self) -> Tensor:
        square = (self.probs - 0.5) ** 2
        near_half = math.log(2) + square * 4 / 3 + square**2 * 104 / 45
        return self._piecewise(lambda p: rt.log(_logit(p) / (2 * p - 1)), near_half)

    @property
    def mean(self) -> Tensor:
        gap = self.probs - 0.5
        return self._piecewise(lambda p: p / (2 * p - 1) - 1 / _logit(p), 0.5 + gap / 3 + gap**3 * 16 / 45)

    @property
    def variance(self) -> Tensor:
        square = (self.probs - 0.5) ** 2
        near_half = 1 / 12 - square / 15 + square**2 * 128 / 945
        return self._piecewise(lambda p: _logit(p) ** -2 - p * (1 - p) / (2 * p - 1) ** 2, near_half)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return self.icdf(self._blank(self.probs, sample_shape).uniform_())

    def log_prob(self, value: Tensor) -> Tensor:
        return self._checked(value) * self.logits - softplus(self.logits) + self._cont_bern_log_norm()

    def cdf(self, value: Tensor) -> Tensor:
        inside = self._piecewise(lambda p: (1 - p) * rt.expm1(value * _logit(p)) / (2 * p - 1), self._checked(value))
        return rt.where(value <= 0, 0, rt.where(value >= 1, 1, inside))

    def icdf(self, value: Tensor) -> Tensor:
        return self._piecewise(lambda p: rt.log1p(value * (2 * p - 1) / (1 - p)) / _logit(p), value)

    def entropy(self) -> Tensor:
        return -(self.mean * _logit(self.probs) + rt.log1p(-self.probs) + self._cont_bern_log_norm())

    def _log_normalizer(self, x: Tensor) -> Tensor:
        low, high = (end - 0.5 for end in self._lims)
        near = (x > low) & (x <= high)
        far = rt.where(near, low, x)
        return rt.where(near, x / 2 + x**2 / 24 - x**4 / 2880, rt.log(rt.expm1(far) / far))
