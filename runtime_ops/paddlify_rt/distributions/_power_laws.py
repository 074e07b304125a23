"""Distributions whose tails or distribution functions are powers."""

from __future__ import annotations

import math
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._bases import Elementwise, beyond
from paddlify_rt.distributions._composites import TransformedDistribution
from paddlify_rt.distributions._gamma_family import Gamma, log_beta
from paddlify_rt.distributions._location_scale import Exponential, Uniform
from paddlify_rt.distributions._transformed import WithParameters
from paddlify_rt.distributions.transforms import AffineTransform, ExpTransform, PowerTransform
from paddlify_rt.distributions.utils import broadcast_all, euler_constant


class Pareto(WithParameters):
    arg_constraints = {"alpha": constraints.positive, "scale": constraints.positive}
    support = constraints.dependent_property(
        lambda self: constraints.greater_than_eq(self.scale), is_discrete=False, event_dim=0
    )

    mode = property(lambda self: self.scale)
    mean = property(lambda self: beyond(self.alpha, 1, lambda a: self.scale * a / (a - 1), math.inf))
    variance = property(
        lambda self: beyond(self.alpha, 2, lambda a: (self.scale / (a - 1)) ** 2 * a / (a - 2), math.inf)
    )

    def __init__(self, scale: Any, alpha: Any, validate_args: bool | None = None) -> None:
        self.scale, self.alpha = broadcast_all(scale, alpha)
        steps = [ExpTransform(), AffineTransform(0, self.scale)]
        super().__init__(Exponential(self.alpha, validate_args), steps, validate_args)

    def entropy(self) -> Tensor:
        return rt.log(self.scale / self.alpha) + 1 / self.alpha + 1


class GeneralizedPareto(Elementwise):
    arg_constraints = {"loc": constraints.real, "scale": constraints.positive, "concentration": constraints.real}
    has_rsample = True

    loc: Tensor
    scale: Tensor
    concentration: Tensor
    mode = property(lambda self: self.loc)
    mean = property(lambda self: beyond(-self.concentration, -1, lambda c: self.loc + self.scale / (1 + c), math.nan))
    variance = property(
        lambda self: beyond(-self.concentration, -0.5, lambda c: (self.scale / (1 + c)) ** 2 / (1 + 2 * c), math.nan)
    )

    def __init__(self, loc: Any, scale: Any, concentration: Any, validate_args: bool | None = None) -> None:
        self._set_parameters(validate_args, loc=loc, scale=scale, concentration=concentration)

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> Any:
        return constraints.interval(
            self.loc, beyond(-self.concentration, 0, lambda c: self.loc + self.scale / c, math.inf)
        )

    def _deformed(self, function: Any, x: Tensor) -> Tensor:
        """`function(c x) / c` for the concentration c, which tends to x as c does to zero."""
        vanishing = self.concentration.abs() <= 1e-8
        concentration = rt.where(vanishing, 1, self.concentration)
        return rt.where(vanishing, x, function(concentration * x) / concentration)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return self.icdf(self._blank(self.loc, sample_shape).uniform_())

    def log_survival_function(self, value: Tensor) -> Tensor:
        return -self._deformed(rt.log1p, (self._checked(value) - self.loc) / self.scale)

    def log_prob(self, value: Tensor) -> Tensor:
        power = rt.where(self.concentration.abs() <= 1e-8, 1, 1 + self.concentration)
        return rt.where(power == 0, power, power * self.log_survival_function(value)) - self.scale.log()

    def log_cdf(self, value: Tensor) -> Tensor:
        return self.cdf(value).log()

    def cdf(self, value: Tensor) -> Tensor:
        return -rt.expm1(self.log_survival_function(value))

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * self._deformed(rt.expm1, -rt.log1p(-value))

    def entropy(self) -> Tensor:
        return self.scale.log() + self.concentration + 1


class Weibull(WithParameters):
    arg_constraints = {"scale": constraints.positive, "concentration": constraints.positive}
    support = constraints.positive

    concentration_reciprocal = property(lambda self: 1 / self.concentration)
    mean = property(lambda self: self._moment(1))
    mode = property(lambda self: self.scale * (1 - 1 / self.concentration) ** (1 / self.concentration))
    variance = property(lambda self: self._moment(2) - self.mean**2)

    def __init__(self, scale: Any, concentration: Any, validate_args: bool | None = None) -> None:
        self.scale, self.concentration = broadcast_all(scale, concentration)
        steps = [PowerTransform(1 / self.concentration), AffineTransform(0, self.scale)]
        super().__init__(Exponential(rt.ones_like(self.scale), validate_args), steps, validate_args)

    def _moment(self, order: int) -> Tensor:
        return self.scale**order * rt.lgamma(1 + order / self.concentration).exp()

    def entropy(self) -> Tensor:
        return rt.log(self.scale / self.concentration) + euler_constant * (1 - 1 / self.concentration) + 1


class Kumaraswamy(WithParameters):
    arg_constraints = {"concentration1": constraints.positive, "concentration0": constraints.positive}
    support = constraints.unit_interval
    has_rsample = True

    mean = property(lambda self: self._moment(1))
    # torch's formula gives NaN for all parameters.
    mode = property(lambda self: self.concentration1 * self.concentration0 * math.nan)
    variance = property(lambda self: self._moment(2) - self.mean**2)

    def __init__(self, concentration1: Any, concentration0: Any, validate_args: bool | None = None) -> None:
        a, b = self.concentration1, self.concentration0 = broadcast_all(concentration1, concentration0)
        steps = [PowerTransform(1 / b), AffineTransform(1.0, -1.0), PowerTransform(1 / a)]
        super().__init__(Uniform(rt.zeros_like(a), rt.ones_like(a), validate_args), steps, validate_args)

    def _moment(self, order: int) -> Tensor:
        return (
            self.concentration0 * log_beta(rt.stack([1 + order / self.concentration1, self.concentration0], -1)).exp()
        )

    def entropy(self) -> Tensor:
        a, b = self.concentration1, self.concentration0
        return (1 - 1 / a) * (rt.digamma(b + 1) + euler_constant) + 1 - 1 / b - rt.log(a * b)


class InverseGamma(TransformedDistribution):
    arg_constraints = Gamma.arg_constraints
    support = constraints.positive
    has_rsample = True

    concentration = property(lambda self: self.base_dist.concentration)
    rate = property(lambda self: self.base_dist.rate)
    mean = property(lambda self: beyond(self.concentration, 1, lambda a: self.rate / (a - 1), math.inf))
    mode = property(lambda self: self.rate / (self.concentration + 1))
    variance = property(
        lambda self: beyond(self.concentration, 2, lambda a: (self.rate / (a - 1)) ** 2 / (a - 2), math.inf)
    )

    def __init__(self, concentration: Any, rate: Any, validate_args: bool | None = None) -> None:
        base = Gamma(concentration, rate, validate_args)
        super().__init__(base, PowerTransform(base.rate.new_full((), -1)), validate_args)

    def entropy(self) -> Tensor:
        shape = self.concentration
        return rt.lgamma(shape) + shape - (shape + 1) * rt.digamma(shape) + self.rate.log()


class FisherSnedecor(Elementwise):
    arg_constraints = {"df1": constraints.positive, "df2": constraints.positive}
    support = constraints.positive
    has_rsample = True

    df1: Tensor
    df2: Tensor
    mean = property(lambda self: beyond(self.df2, 2, lambda n: n / (n - 2), math.nan))
    mode = property(lambda self: beyond(self.df1, 2, lambda m: (1 - 2 / m) / (1 + 2 / self.df2), math.nan))
    variance = property(
        lambda self: beyond(
            self.df2, 4, lambda n: 2 * (n / (n - 2)) ** 2 * (1 + (n - 2) / self.df1) / (n - 4), math.nan
        )
    )

    def __init__(self, df1: Any, df2: Any, validate_args: bool | None = None) -> None:
        self._set_parameters(validate_args, df1=df1, df2=df2)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        above, below = (Gamma(df / 2, df, validate_args=False).rsample(sample_shape) for df in (self.df1, self.df2))
        return rt.clamp(above / below, min=rt.finfo(above.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        odds = self._checked(value) * self.df1 / self.df2
        powers = self.df1 * odds.log() - (self.df1 + self.df2) * rt.log1p(odds)
        return powers / 2 - value.log() - log_beta(rt.stack([self.df1, self.df2], -1) / 2)
