"""Distributions of single trials and of counts."""

from __future__ import annotations

import math
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, exporting
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._bases import Binary, Elementwise, enumerated, softplus
from paddlify_rt.distributions.exp_family import ExponentialFamily
from paddlify_rt.distributions.utils import broadcast_all

_ODDS = {"probs": constraints.unit_interval, "logits": constraints.real}


def _cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    logits, target = broadcast_all(logits, target)
    return rt.nn.functional.binary_cross_entropy_with_logits(logits, target, reduction="none")


class Bernoulli(Binary, ExponentialFamily):
    arg_constraints = _ODDS
    support = constraints.boolean
    has_enumerate_support = True

    mean = property(lambda self: self.probs)
    mode = property(lambda self: rt.where(self.probs == 0.5, math.nan, (self.probs > 0.5).to(self.probs.dtype)))
    variance = property(lambda self: self.probs * (1 - self.probs))
    _mean_carrier_measure = 0
    _natural_params = property(lambda self: (rt.logit(self.probs),))

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        self._set_odds(probs, logits, validate_args)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return rt.bernoulli(self.probs.detach().expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        return -_cross_entropy(self.logits, self._checked(value))

    def entropy(self) -> Tensor:
        return _cross_entropy(self.logits, self.probs)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return enumerated(self, self._param.new_tensor([0, 1]), expand)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return softplus(x)


def log_choose(total: Tensor, chosen: Tensor) -> Tensor:
    return rt.lgamma(total + 1) - rt.lgamma(chosen + 1) - rt.lgamma(total - chosen + 1)


class Binomial(Binary):
    arg_constraints = {"total_count": constraints.nonnegative_integer, **_ODDS}
    support = constraints.dependent_property(
        lambda self: constraints.integer_interval(0, self.total_count), is_discrete=True, event_dim=0
    )
    has_enumerate_support = True

    total_count: Tensor
    mean = property(lambda self: self.total_count * self.probs)
    mode = property(lambda self: rt.clamp(((self.total_count + 1) * self.probs).floor(), max=self.total_count))
    variance = property(lambda self: self.mean * (1 - self.probs))

    def __init__(
        self, total_count: Any = 1, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        self._set_odds(probs, logits, validate_args, total_count=total_count)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return rt.binomial(self.total_count.expand(self._extended_shape(sample_shape)), self.probs)

    def log_prob(self, value: Tensor) -> Tensor:
        total = self.total_count
        return log_choose(total, self._checked(value)) + value * self.logits - total * softplus(self.logits)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        most = int(rt.max(self.total_count))
        if most != int(rt.min(self.total_count)):
            raise NotImplementedError("the support cannot be enumerated when total_count varies")
        return enumerated(self, rt.arange(most + 1, dtype=self._param.dtype, device=self._param.device), expand)

    def entropy(self) -> Tensor:
        log_probs = self.log_prob(self.enumerate_support(False))
        return -(log_probs.exp() * log_probs).sum(0)


class NegativeBinomial(Binary):
    """The number of successes before `total_count` failures."""

    arg_constraints = {
        "total_count": constraints.nonnegative,
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer

    total_count: Tensor
    mean = property(lambda self: self.total_count * self.logits.exp())
    mode = property(lambda self: rt.clamp(((self.total_count - 1) * self.logits.exp()).floor(), min=0.0))
    variance = property(lambda self: self.mean / rt.sigmoid(-self.logits))

    def __init__(
        self, total_count: Any, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        self._set_odds(probs, logits, validate_args, total_count=total_count)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        with rt.no_grad():
            gammas = rt._standard_gamma(self.total_count.expand(self._extended_shape(sample_shape)))
            return rt.poisson(gammas / rt.exp(-self.logits))

    def log_prob(self, value: Tensor) -> Tensor:
        total = self.total_count
        orders = rt.where(total + self._checked(value) == 0, 0.0, log_choose(total + value - 1, value))
        return orders - total * softplus(self.logits) - value * softplus(-self.logits)


class Geometric(Binary):
    """The number of failures before the first success."""

    arg_constraints = _ODDS
    support = constraints.nonnegative_integer

    mean = property(lambda self: 1 / self.probs - 1)
    mode = property(lambda self: rt.zeros_like(self.probs))
    variance = property(lambda self: self.mean / self.probs)

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        self._set_odds(probs, logits, validate_args)
        if self._validate_args and probs is not None and not exporting():
            self._require("parameter probs", self.probs, constraints.positive)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        unit = self._blank(self.probs, sample_shape).uniform_(rt.finfo(self.probs.dtype).tiny, 1)
        return (unit.log() / rt.log1p(-self.probs.detach())).floor()

    def log_prob(self, value: Tensor) -> Tensor:
        # No failures at a certain success must give 0, not 0 times infinity.
        failing = rt.where((self.probs == 1) & (self._checked(value) == 0), 0.0, self.probs)
        return value * rt.log1p(-failing) + self.probs.log()

    def entropy(self) -> Tensor:
        return _cross_entropy(self.logits, self.probs) / self.probs


class Poisson(Elementwise, ExponentialFamily):
    arg_constraints = {"rate": constraints.nonnegative}
    support = constraints.nonnegative_integer

    rate: Tensor
    mean = variance = property(lambda self: self.rate)
    mode = property(lambda self: self.rate.floor())
    _natural_params = property(lambda self: (self.rate.log(),))

    def __init__(self, rate: Any, validate_args: bool | None = None) -> None:
        self._set_parameters(validate_args, rate=rate)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return rt.poisson(self.rate.detach().expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        return rt.xlogy(self._checked(value), self.rate) - self.rate - rt.lgamma(value + 1)

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return x.exp()
