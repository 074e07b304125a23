"""Kullback-Leibler divergences in closed form, chosen by the classes of both distributions."""

from __future__ import annotations

import functools
import math
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.distributions._bases import softplus
from paddlify_rt.distributions._categories import Categorical, OneHotCategorical
from paddlify_rt.distributions._composites import Independent, TransformedDistribution
from paddlify_rt.distributions._counts import Bernoulli, Binomial, Geometric, Poisson
from paddlify_rt.distributions._gamma_family import Beta, Dirichlet, Gamma, expected_log_shares, log_beta
from paddlify_rt.distributions._location_scale import LOG_ROOT_TWO_PI, Cauchy, Exponential, Laplace, Normal, Uniform
from paddlify_rt.distributions._transformed import Gumbel
from paddlify_rt.distributions.distribution import Distribution
from paddlify_rt.distributions.multivariate_normal import MultivariateNormal, _batch_mahalanobis, half_log_determinant
from paddlify_rt.distributions.utils import _sum_rightmost, euler_constant

__all__ = ["kl_divergence", "register_kl"]

_Rule = Callable[[Any, Any], Tensor]
_RULES: dict[tuple[type, type], _Rule] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[_Rule], _Rule]:
    if not (isinstance(type_p, type) and isinstance(type_q, type)):
        raise TypeError("register_kl takes two classes of distribution")

    def register(rule: _Rule) -> _Rule:
        _RULES[type_p, type_q] = rule
        _rule_for.cache_clear()
        return rule

    return register


@functools.cache
def _rule_for(type_p: type, type_q: type) -> _Rule:
    """The rule for the nearest base classes; that of the first distribution counts most."""
    for base_p in type_p.__mro__:
        for base_q in type_q.__mro__:
            if (base_p, base_q) in _RULES:
                return _RULES[base_p, base_q]
    raise NotImplementedError(f"no KL divergence is registered from {type_p.__name__} to {type_q.__name__}")


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    kinds: tuple[Any, Any] = type(p), type(q)
    return _rule_for(*kinds)(p, q)


@register_kl(Normal, Normal)
def _normal(p: Normal, q: Normal) -> Tensor:
    spread = (p.scale / q.scale) ** 2
    return (((p.loc - q.loc) / q.scale) ** 2 + spread - 1 - spread.log()) * 0.5


@register_kl(Beta, Normal)
@register_kl(Exponential, Normal)
@register_kl(Gamma, Normal)
@register_kl(Gumbel, Normal)
@register_kl(Laplace, Normal)
@register_kl(Uniform, Normal)
def _to_normal(p: Distribution, q: Normal) -> Tensor:
    """The cross entropy with a normal distribution depends on two moments only."""
    mean_square = p.variance + (p.mean - q.loc) ** 2
    return mean_square / (2 * q.scale**2) + q.scale.log() + LOG_ROOT_TWO_PI - p.entropy()


@register_kl(Normal, Laplace)
def _normal_to_laplace(p: Normal, q: Laplace) -> Tensor:
    offset = (p.loc - q.loc) / (p.scale * math.sqrt(2))
    mean_distance = p.scale * math.sqrt(2 / math.pi) * rt.exp(-(offset**2)) + (p.loc - q.loc) * rt.erf(offset)
    return mean_distance / q.scale + rt.log(2 * q.scale) - p.entropy()


@register_kl(Laplace, Laplace)
def _laplace(p: Laplace, q: Laplace) -> Tensor:
    gap = (p.loc - q.loc).abs()
    return (gap + p.scale * rt.exp(-gap / p.scale)) / q.scale - rt.log(p.scale / q.scale) - 1


@register_kl(Cauchy, Cauchy)
def _cauchy(p: Cauchy, q: Cauchy) -> Tensor:
    return rt.log(((p.scale + q.scale) ** 2 + (p.loc - q.loc) ** 2) / (4 * p.scale * q.scale))


@register_kl(Gumbel, Gumbel)
def _gumbel(p: Gumbel, q: Gumbel) -> Tensor:
    ratio, gap = p.scale / q.scale, (p.loc - q.loc) / q.scale
    return gap + euler_constant * (ratio - 1) + rt.exp(rt.lgamma(1 + ratio) - gap) - ratio.log() - 1


@register_kl(Uniform, Uniform)
def _uniform(p: Uniform, q: Uniform) -> Tensor:
    return rt.where((p.low < q.low) | (p.high > q.high), math.inf, q.entropy() - p.entropy())


@register_kl(Exponential, Exponential)
def _exponential(p: Exponential, q: Exponential) -> Tensor:
    ratio = q.rate / p.rate
    return ratio - 1 - ratio.log()


@register_kl(Gamma, Gamma)
def _gamma(p: Gamma, q: Gamma) -> Tensor:
    a, b = p.concentration, q.concentration
    shapes = (a - b) * rt.digamma(a) + rt.lgamma(b) - rt.lgamma(a)
    return shapes + b * rt.log(p.rate / q.rate) + a * (q.rate / p.rate - 1)


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Dirichlet, q: Dirichlet) -> Tensor:
    a, b = p.concentration, q.concentration
    return ((a - b) * expected_log_shares(a)).sum(-1) + log_beta(b) - log_beta(a)


@register_kl(Beta, Beta)
def _beta(p: Beta, q: Beta) -> Tensor:
    return _dirichlet(p._dirichlet, q._dirichlet)


def _outcome(chance: Tensor, log_ratio: Tensor, impossible_in_p: Tensor, impossible_in_q: Tensor) -> Tensor:
    return rt.where(impossible_in_p, 0.0, rt.where(impossible_in_q, math.inf, chance * log_ratio))


@register_kl(Bernoulli, Bernoulli)
def _bernoulli(p: Bernoulli, q: Bernoulli) -> Tensor:
    success = _outcome(p.probs, softplus(-q.logits) - softplus(-p.logits), p.probs == 0, q.probs == 0)
    return success + _outcome(1 - p.probs, softplus(q.logits) - softplus(p.logits), p.probs == 1, q.probs == 1)


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categorical(p: Categorical, q: Categorical) -> Tensor:
    return _outcome(p.probs, p.logits - q.logits, p.probs == 0, q.probs == 0).sum(-1)


@register_kl(Binomial, Binomial)
def _binomial(p: Binomial, q: Binomial) -> Tensor:
    if bool((p.total_count < q.total_count).any()):
        raise NotImplementedError("the KL divergence to a Binomial with more trials has no closed form")
    each = p.probs * (p.logits - q.logits) + rt.log1p(-p.probs) - rt.log1p(-q.probs)
    return rt.where(p.total_count > q.total_count, math.inf, p.total_count * each)


@register_kl(Geometric, Geometric)
def _geometric(p: Geometric, q: Geometric) -> Tensor:
    return -p.entropy() - q.logits - rt.log1p(-q.probs) / p.probs


@register_kl(Poisson, Poisson)
def _poisson(p: Poisson, q: Poisson) -> Tensor:
    return p.rate * rt.log(p.rate / q.rate) + q.rate - p.rate


@register_kl(MultivariateNormal, MultivariateNormal)
def _multivariate_normal(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError("the two distributions have different event shapes")
    own, other = p._unbroadcasted_scale_tril, q._unbroadcasted_scale_tril
    trace = (rt.linalg.solve_triangular(other, own, upper=False) ** 2).sum((-2, -1))
    volume = half_log_determinant(other) - half_log_determinant(own)
    return volume + (trace + _batch_mahalanobis(other, q.loc - p.loc) - p.event_shape[0]) * 0.5


@register_kl(Independent, Independent)
def _independent(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("the two distributions reinterpret different numbers of dimensions")
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.transforms != q.transforms or p.event_shape != q.event_shape:
        raise NotImplementedError("the two distributions have different transforms")
    return kl_divergence(p.base_dist, q.base_dist)
