"""Named distributions that are transforms of simpler ones."""

from __future__ import annotations

import math
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._bases import Binary, softplus
from paddlify_rt.distributions._categories import OverCategories
from paddlify_rt.distributions._composites import TransformedDistribution
from paddlify_rt.distributions._location_scale import Cauchy, Normal, Uniform
from paddlify_rt.distributions.transforms import (
    AbsTransform,
    AffineTransform,
    ExpTransform,
    SigmoidTransform,
    StickBreakingTransform,
)
from paddlify_rt.distributions.utils import broadcast_all, clamp_probs, euler_constant


class WithParameters(TransformedDistribution):
    """Holds the parameters of `arg_constraints` itself, in the batch shape."""

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        own = {name: getattr(self, name).expand(batch_shape) for name in self.arg_constraints}
        return {**super()._expanded_parts(batch_shape), **own}


class LogisticNormal(TransformedDistribution):
    """On the simplex, whose points have one more coordinate than `loc`."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.simplex
    has_rsample = True

    loc = property(lambda self: self.base_dist.base_dist.loc)
    scale = property(lambda self: self.base_dist.base_dist.scale)

    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        base = Normal(loc, scale, validate_args)
        super().__init__(base if base.batch_shape else base.expand((1,)), StickBreakingTransform(), validate_args)


class LogNormal(TransformedDistribution):
    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.positive
    has_rsample = True

    loc = property(lambda self: self.base_dist.loc)
    scale = property(lambda self: self.base_dist.scale)
    mean = property(lambda self: rt.exp(self.loc + self.scale**2 / 2))
    mode = property(lambda self: rt.exp(self.loc - self.scale**2))
    variance = property(lambda self: rt.expm1(self.scale**2) * rt.exp(2 * self.loc + self.scale**2))

    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    def entropy(self) -> Tensor:
        return self.loc + self.base_dist.entropy()


class _Folded(TransformedDistribution):
    """The absolute value of a distribution that is symmetric about zero."""

    arg_constraints = {"scale": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True

    _unfolded: Any
    scale = property(lambda self: self.base_dist.scale)
    mode = property(lambda self: rt.zeros_like(self.scale))

    def __init__(self, scale: Any, validate_args: bool | None = None) -> None:
        super().__init__(self._unfolded(0, scale, validate_args=False), AbsTransform(), validate_args)

    def log_prob(self, value: Tensor) -> Tensor:
        return rt.where(self._checked(value) >= 0, self.base_dist.log_prob(value) + math.log(2), -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        return 2 * self.base_dist.cdf(self._checked(value)) - 1

    def icdf(self, prob: Tensor) -> Tensor:
        return self.base_dist.icdf((prob + 1) / 2)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() - math.log(2)


class HalfNormal(_Folded):
    _unfolded = Normal
    mean = property(lambda self: self.scale * math.sqrt(2 / math.pi))
    variance = property(lambda self: self.scale**2 * (1 - 2 / math.pi))


class HalfCauchy(_Folded):
    _unfolded = Cauchy
    mean = variance = property(lambda self: rt.full_like(self.scale, math.inf))


class Gumbel(WithParameters):
    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real

    mean = property(lambda self: self.loc + euler_constant * self.scale)
    mode = property(lambda self: self.loc)
    stddev = property(lambda self: self.scale * (math.pi / math.sqrt(6)))
    variance = property(lambda self: self.stddev**2)

    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        limits = rt.finfo(self.loc.dtype)
        unit = Uniform(rt.full_like(self.loc, limits.tiny), rt.full_like(self.loc, 1 - limits.eps), validate_args=False)
        logarithm = ExpTransform().inv
        steps = [logarithm, AffineTransform(0, -1.0), logarithm, AffineTransform(self.loc, -self.scale)]
        super().__init__(unit, steps, validate_args)

    def log_prob(self, value: Tensor) -> Tensor:
        below = (self.loc - self._checked(value)) / self.scale
        return below - below.exp() - self.scale.log()

    def entropy(self) -> Tensor:
        return self.scale.log() + (euler_constant + 1)


class LogitRelaxedBernoulli(Binary):
    """The logit of a relaxed Bernoulli variable: a logistic distribution."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.real

    def __init__(
        self, temperature: Any, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        self.temperature = temperature
        self._set_odds(probs, logits, validate_args)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        noise, odds = clamp_probs(self._blank(self.probs, sample_shape).uniform_()), clamp_probs(self.probs)
        return (rt.logit(noise) + rt.logit(odds)) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        gap = self.logits - self._checked(value) * self.temperature
        return rt.log(rt.as_tensor(self.temperature)) + gap - 2 * softplus(gap)


class ExpRelaxedCategorical(OverCategories):
    """The logarithm of a relaxed one-hot variable."""

    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self, temperature: Any, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        self.temperature = temperature
        self._set_categories(probs, logits, validate_args)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        unit = clamp_probs(self._param.new_empty(self._extended_shape(sample_shape)).uniform_())
        return rt.log_softmax((self.logits - rt.log(-unit.log())) / self.temperature, -1)

    def log_prob(self, value: Tensor) -> Tensor:
        count = self.event_shape[0]
        scores = rt.log_softmax(self.logits - self._checked(value) * self.temperature, -1)
        return scores.sum(-1) + (count - 1) * rt.log(rt.as_tensor(self.temperature)) + math.lgamma(count)


class _Relaxed(TransformedDistribution):
    has_rsample = True
    temperature = property(lambda self: self.base_dist.temperature)
    probs = property(lambda self: self.base_dist.probs)
    logits = property(lambda self: self.base_dist.logits)

    def _validate_parameters(self) -> None:
        """The base distribution has checked them."""


class RelaxedBernoulli(_Relaxed):
    arg_constraints = LogitRelaxedBernoulli.arg_constraints
    support = constraints.unit_interval

    def __init__(
        self, temperature: Any, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        base = LogitRelaxedBernoulli(temperature, probs, logits, validate_args)
        super().__init__(base, SigmoidTransform(), validate_args)


class RelaxedOneHotCategorical(_Relaxed):
    arg_constraints = ExpRelaxedCategorical.arg_constraints
    support = constraints.simplex

    def __init__(
        self, temperature: Any, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        base = ExpRelaxedCategorical(temperature, probs, logits, validate_args)
        super().__init__(base, ExpTransform(), validate_args)
