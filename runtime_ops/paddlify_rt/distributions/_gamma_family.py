"""Distributions that are sampled through gamma draws."""

from __future__ import annotations

import math
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, sizes
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._bases import Elementwise
from paddlify_rt.distributions.exp_family import ExponentialFamily
from paddlify_rt.distributions.utils import _standard_normal, broadcast_all


class Gamma(Elementwise, ExponentialFamily):
    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True

    concentration: Tensor
    rate: Tensor
    mean = property(lambda self: self.concentration / self.rate)
    mode = property(lambda self: rt.clamp((self.concentration - 1) / self.rate, min=0))
    variance = property(lambda self: self.concentration / self.rate**2)
    _mean_carrier_measure = 0
    _natural_params = property(lambda self: (self.concentration - 1, -self.rate))

    def __init__(self, concentration: Any, rate: Any, validate_args: bool | None = None) -> None:
        self._set_parameters(validate_args, concentration=concentration, rate=rate)

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        return {"concentration": self.concentration.expand(batch_shape), "rate": self.rate.expand(batch_shape)}

    def sample(self, sample_shape: Any = (), *, generator: Any = None) -> Tensor:
        # A subclass's own rsample may take no generator.
        with rt.no_grad():
            return self.rsample(sample_shape) if generator is None else self.rsample(sample_shape, generator)

    def rsample(self, sample_shape: Any = (), generator: Any = None) -> Tensor:
        value = rt._standard_gamma(self.concentration.expand(self._extended_shape(sample_shape)), generator) / self.rate
        # Lifted off zero without touching the gradient.
        return value + rt.clamp(rt.finfo(value.dtype).tiny - value.detach(), min=0)

    def log_prob(self, value: Any) -> Tensor:
        value = self._checked(rt.as_tensor(value, dtype=self.rate.dtype, device=self.rate.device))
        shape = self.concentration
        return rt.xlogy(shape, self.rate) - rt.lgamma(shape) + rt.xlogy(shape - 1, value) - self.rate * value

    def cdf(self, value: Tensor) -> Tensor:
        return rt.special.gammainc(self.concentration, self.rate * self._checked(value))

    def entropy(self) -> Tensor:
        shape = self.concentration
        return rt.lgamma(shape) + shape - (shape - 1) * rt.digamma(shape) - self.rate.log()

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        return rt.lgamma(x + 1) - (x + 1) * rt.log(-y)


class Chi2(Gamma):
    arg_constraints = {"df": constraints.positive}
    df = property(lambda self: 2 * self.concentration)

    def __init__(self, df: Any, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5, validate_args)


def log_beta(concentration: Tensor) -> Tensor:
    """The logarithm of the multivariate beta function of the last dimension."""
    return rt.lgamma(concentration).sum(-1) - rt.lgamma(concentration.sum(-1))


def expected_log_shares(concentration: Tensor) -> Tensor:
    return rt.digamma(concentration) - rt.digamma(concentration.sum(-1, keepdim=True))


class Dirichlet(ExponentialFamily):
    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True

    mean = property(lambda self: self.concentration / self.concentration.sum(-1, keepdim=True))
    variance = property(lambda self: self.mean * (1 - self.mean) / (self.concentration.sum(-1, keepdim=True) + 1))
    _natural_params = property(lambda self: (self.concentration,))

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if concentration.ndim < 1:
            raise ValueError("concentration needs at least one dimension")
        self.concentration = concentration
        super().__init__(sizes(concentration)[:-1], sizes(concentration)[-1:], validate_args)

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        return {"concentration": self.concentration.expand(batch_shape + self.event_shape)}

    @property
    def mode(self) -> Tensor:
        excess = rt.clamp(self.concentration - 1, min=0)
        shares = excess / excess.sum(-1, keepdim=True)
        # With every concentration below one, all corners are modes; torch names the first.
        first_corner = (rt.arange(excess.shape[-1], device=excess.device) == 0).to(excess.dtype)
        return rt.where((self.concentration < 1).all(-1, keepdim=True), first_corner, shares)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return rt._sample_dirichlet(self.concentration.expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        return rt.xlogy(self.concentration - 1, self._checked(value)).sum(-1) - log_beta(self.concentration)

    def entropy(self) -> Tensor:
        return log_beta(self.concentration) - ((self.concentration - 1) * expected_log_shares(self.concentration)).sum(
            -1
        )

    def _log_normalizer(self, x: Tensor) -> Tensor:
        return log_beta(x)


class Beta(ExponentialFamily):
    """The first share of a Dirichlet distribution over two."""

    arg_constraints = {"concentration1": constraints.positive, "concentration0": constraints.positive}
    support = constraints.unit_interval
    has_rsample = True

    concentration1 = property(lambda self: self._dirichlet.concentration[..., 0])
    concentration0 = property(lambda self: self._dirichlet.concentration[..., 1])
    mean = property(lambda self: self._dirichlet.mean[..., 0])
    mode = property(lambda self: self._dirichlet.mode[..., 0])
    variance = property(lambda self: self._dirichlet.variance[..., 0])
    _natural_params = property(lambda self: (self.concentration1, self.concentration0))

    def __init__(self, concentration1: Any, concentration0: Any, validate_args: bool | None = None) -> None:
        self._dirichlet = Dirichlet(rt.stack(broadcast_all(concentration1, concentration0), -1), validate_args=False)
        super().__init__(self._dirichlet.batch_shape, validate_args=validate_args)

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        return {"_dirichlet": self._dirichlet.expand(batch_shape)}

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return self._dirichlet.rsample(sample_shape)[..., 0]

    def log_prob(self, value: Tensor) -> Tensor:
        return self._dirichlet.log_prob(rt.stack([self._checked(value), 1.0 - value], -1))

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        return log_beta(rt.stack([x, y], -1))


class StudentT(Elementwise):
    arg_constraints = {"df": constraints.positive, "loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True

    df: Tensor
    loc: Tensor
    scale: Tensor
    mean = property(lambda self: rt.where(self.df > 1, self.loc, math.nan))
    mode = property(lambda self: self.loc)

    def __init__(self, df: Any, loc: Any = 0.0, scale: Any = 1.0, validate_args: bool | None = None) -> None:
        self._set_parameters(validate_args, df=df, loc=loc, scale=scale)

    @property
    def variance(self) -> Tensor:
        finite = self.scale**2 * self.df / rt.where(self.df > 2, self.df - 2, 1.0)
        return rt.where(self.df > 2, finite, rt.where(self.df > 1, rt.full_like(finite, math.inf), math.nan))

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        noise = _standard_normal(self._extended_shape(sample_shape), self.df.dtype, self.df.device)
        squares = Chi2(self.df, validate_args=False).rsample(sample_shape)
        return self.loc + self.scale * noise * rt.rsqrt(squares / self.df)

    def _log_normaliser(self) -> Tensor:
        half = self.df / 2
        return self.scale.log() + rt.log(math.pi * self.df) / 2 + rt.lgamma(half) - rt.lgamma(half + 0.5)

    def log_prob(self, value: Tensor) -> Tensor:
        distance = (self._checked(value) - self.loc) / self.scale
        return (self.df + 1) * -0.5 * rt.log1p(distance**2 / self.df) - self._log_normaliser()

    def entropy(self) -> Tensor:
        half = self.df / 2
        return self._log_normaliser() + (half + 0.5) * (rt.digamma(half + 0.5) - rt.digamma(half))
