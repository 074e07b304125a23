"""Kullback-Leibler divergences in closed form, chosen by the classes of both distributions."""

from __future__ import annotations

import functools
import math
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.distributions import _mixed_divergences
from paddlify_rt.distributions._bases import softplus
from paddlify_rt.distributions._categories import Categorical, OneHotCategorical
from paddlify_rt.distributions._composites import Independent, TransformedDistribution
from paddlify_rt.distributions._counts import Bernoulli, Binomial, Geometric, Poisson
from paddlify_rt.distributions._gamma_family import Beta, Dirichlet, Gamma, expected_log_shares, log_beta
from paddlify_rt.distributions._location_scale import Cauchy, Exponential, Laplace, Normal, Uniform
from paddlify_rt.distributions._transformed import Gumbel
from paddlify_rt.distributions.distribution import Distribution
from paddlify_rt.distributions.exp_family import ExponentialFamily
from paddlify_rt.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from paddlify_rt.distributions.multivariate_normal import MultivariateNormal, _batch_mahalanobis
from paddlify_rt.distributions.utils import _sum_rightmost, euler_constant

__all__ = ["kl_divergence", "register_kl"]

_Rule = Callable[[Any, Any], Tensor]
_RULES = {(type_p, type_q): rule for type_p, type_q, rule in _mixed_divergences.rules()}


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
@register_kl(MultivariateNormal, LowRankMultivariateNormal)
@register_kl(LowRankMultivariateNormal, MultivariateNormal)
@register_kl(LowRankMultivariateNormal, LowRankMultivariateNormal)
def _multivariate_normal(p: Any, q: Any) -> Tensor:
    """The mean squared distance of p's samples under q is a trace, plus the distance of p's mean."""
    if p.event_shape != q.event_shape:
        raise ValueError("the two distributions have different event shapes")
    dense = isinstance(p, MultivariateNormal)
    if isinstance(q, MultivariateNormal):
        own, other = p._unbroadcasted_scale_tril if dense else p.scale_tril, q._unbroadcasted_scale_tril
        trace = (rt.linalg.solve_triangular(other, own, upper=False) ** 2).sum((-2, -1))
        distance = _batch_mahalanobis(other, q.loc - p.loc)
    else:
        trace = q._squared_lengths(p._unbroadcasted_scale_tril if dense else p._unbroadcasted_cov_factor)
        if not dense:
            trace = trace + (p._unbroadcasted_cov_diag * q._precision_diagonal()).sum(-1)
        distance = q._squared_lengths((q.loc - p.loc).unsqueeze(-1))
    return q._log_volume() - p._log_volume() + (trace + distance - p.event_shape[0]) * 0.5


@register_kl(ExponentialFamily, ExponentialFamily)
def _bregman(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    """How far the log normaliser at q lies above its tangent at p."""
    if type(p) is not type(q):
        raise NotImplementedError(f"no KL divergence is registered from {type(p).__name__} to {type(q).__name__}")
    tangent, pairs = p._linearised()
    for (own, slope), other in zip(pairs, q._natural_params):
        rise = (other - own) * slope
        tangent = tangent + _sum_rightmost(rise, min(len(q.event_shape), rise.ndim))
    return q._log_normalizer(*q._natural_params) - tangent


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
