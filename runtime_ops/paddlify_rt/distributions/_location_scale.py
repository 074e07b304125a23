"""Continuous distributions of scalars that are sampled by reshaping a uniform or a normal draw."""

from __future__ import annotations

import math
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._bases import Elementwise
from paddlify_rt.distributions.exp_family import ExponentialFamily
from paddlify_rt.distributions.utils import _standard_normal

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class _LocationScale(Elementwise):
    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True

    loc: Tensor
    scale: Tensor
    mean = property(lambda self: self.loc)
    mode = property(lambda self: self.loc)

    def __init__(self, loc: Any, scale: Any, validate_args: bool | None = None) -> None:
        self._set_parameters(validate_args, loc=loc, scale=scale)

    def _standardised(self, value: Tensor) -> Tensor:
        return (self._checked(value) - self.loc) / self.scale


class Normal(_LocationScale, ExponentialFamily):
    _mean_carrier_measure = 0
    _natural_params = property(lambda self: (self.loc / self.variance, -0.5 / self.variance))
    stddev = property(lambda self: self.scale)
    variance = property(lambda self: self.scale**2)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        noise = _standard_normal(self._extended_shape(sample_shape), self.loc.dtype, self.loc.device)
        return self.loc + noise * self.scale

    def sample(self, sample_shape: Any = ()) -> Tensor:
        # Not through self.rsample, which subclasses often define in terms of this.
        with rt.no_grad():
            return Normal.rsample(self, sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._standardised(value) ** 2 * -0.5 - self.scale.log() - LOG_ROOT_TWO_PI

    def cdf(self, value: Tensor) -> Tensor:
        return (1 + rt.erf(self._standardised(value) / math.sqrt(2))) * 0.5

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * (math.sqrt(2) * rt.erfinv(2 * value - 1))

    def entropy(self) -> Tensor:
        return self.scale.log() + (0.5 + LOG_ROOT_TWO_PI)

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        return rt.log(-math.pi / y) / 2 - x**2 / (4 * y)


class Laplace(_LocationScale):
    stddev = property(lambda self: math.sqrt(2) * self.scale)
    variance = property(lambda self: 2 * self.scale**2)

    def _from_signed_unit(self, signed: Tensor) -> Tensor:
        return self.loc - self.scale * signed.sign() * rt.log1p(-signed.abs())

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        lowest = rt.finfo(self.loc.dtype).eps - 1
        return self._from_signed_unit(self._blank(self.loc, sample_shape).uniform_(lowest, 1))

    def log_prob(self, value: Tensor) -> Tensor:
        return -self._standardised(value).abs() - rt.log(2 * self.scale)

    def cdf(self, value: Tensor) -> Tensor:
        distance = self._standardised(value)
        return (1 - distance.sign() * rt.expm1(-distance.abs())) * 0.5

    def icdf(self, value: Tensor) -> Tensor:
        return self._from_signed_unit(2 * value - 1)

    def entropy(self) -> Tensor:
        return rt.log(2 * self.scale) + 1


class Cauchy(_LocationScale):
    mean = property(lambda self: rt.full_like(self.loc, math.nan))
    variance = property(lambda self: rt.full_like(self.loc, math.inf))

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return self.loc + self.scale * self._blank(self.loc, sample_shape).cauchy_()

    def log_prob(self, value: Tensor) -> Tensor:
        return -rt.log1p(self._standardised(value) ** 2) - rt.log(math.pi * self.scale)

    def cdf(self, value: Tensor) -> Tensor:
        return 0.5 + rt.atan(self._standardised(value)) / math.pi

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * rt.tan((value - 0.5) * math.pi)

    def entropy(self) -> Tensor:
        return rt.log(4 * math.pi * self.scale)


class Uniform(Elementwise):
    has_rsample = True

    low: Tensor
    high: Tensor
    _width = property(lambda self: self.high - self.low)
    mean = property(lambda self: (self.low + self.high) / 2)
    mode = property(lambda self: self.high * math.nan)
    stddev = property(lambda self: self._width / math.sqrt(12))
    variance = property(lambda self: self._width**2 / 12)
    arg_constraints = property(
        lambda self: {"low": constraints.less_than(self.high), "high": constraints.greater_than(self.low)}
    )
    support = constraints.dependent_property(
        lambda self: constraints.interval(self.low, self.high), is_discrete=False, event_dim=0
    )

    def __init__(self, low: Any, high: Any, validate_args: bool | None = None) -> None:
        self._set_parameters(validate_args, low=low, high=high)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return self.low + self._width * self._blank(self.low, sample_shape).uniform_()

    def log_prob(self, value: Tensor) -> Tensor:
        inside = (self.low <= self._checked(value)) & (self.high > value)
        return inside.to(self.low.dtype).log() - self._width.log()

    def cdf(self, value: Tensor) -> Tensor:
        return rt.clamp((self._checked(value) - self.low) / self._width, 0, 1)

    def icdf(self, value: Tensor) -> Tensor:
        return self.low + self._width * value

    def entropy(self) -> Tensor:
        return self._width.log()


class Exponential(Elementwise, ExponentialFamily):
    arg_constraints = {"rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True

    rate: Tensor
    mean = stddev = property(lambda self: 1 / self.rate)
    mode = property(lambda self: rt.zeros_like(self.rate))
    variance = property(lambda self: self.rate**-2)
    _mean_carrier_measure = 0
    _natural_params = property(lambda self: (-self.rate,))

    def __init__(self, rate: Any, validate_args: bool | None = None) -> None:
        self._set_parameters(validate_args, rate=rate)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return self._blank(self.rate, sample_shape).exponential_() / self.rate

    def log_prob(self, value: Tensor) -> Tensor:
        return self.rate.log() - self.rate * self._checked(value)

    def cdf(self, value: Tensor) -> Tensor:
        return -rt.expm1(-self.rate * self._checked(value))

    def icdf(self, value: Tensor) -> Tensor:
        return -rt.log1p(-value) / self.rate

    def entropy(self) -> Tensor:
        return 1 - self.rate.log()

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return -rt.log(-x)
