"""Divergences between distributions of different families: a cross entropy less the entropy of the first.

Each cross entropy needs only a few expectations of the first distribution.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.distributions._counts import Bernoulli, Binomial, Poisson
from paddlify_rt.distributions._gamma_family import Beta, Gamma, expected_log_shares, log_beta
from paddlify_rt.distributions._location_scale import LOG_ROOT_TWO_PI, Exponential, Laplace, Normal, Uniform
from paddlify_rt.distributions._power_laws import Pareto
from paddlify_rt.distributions._transformed import Gumbel
from paddlify_rt.distributions.continuous_bernoulli import ContinuousBernoulli
from paddlify_rt.distributions.utils import euler_constant

Rule = Callable[[Any, Any], Tensor]


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    return (rt.xlogy(high, high) - rt.xlogy(low, low)) / (high - low) - 1


def _mean_log(p: Any) -> Tensor:
    if isinstance(p, Beta):
        return expected_log_shares(p._dirichlet.concentration)[..., 0]
    if isinstance(p, Exponential):
        return -p.rate.log() - euler_constant
    return p.scale.log() + 1 / p.alpha if isinstance(p, Pareto) else _mean_log_between(p.low, p.high)


def _mean_decay(p: Any, start: Tensor, length: Tensor) -> Tensor:
    """The expectation of exp((start - x) / length)."""
    if isinstance(p, Normal):
        return rt.exp((start - p.loc) / length + (p.scale / length) ** 2 / 2)
    if isinstance(p, Uniform):
        return (rt.exp((start - p.low) / length) - rt.exp((start - p.high) / length)) * length / (p.high - p.low)
    return rt.exp(start / length - getattr(p, "concentration", 1) * rt.log1p(1 / (p.rate * length)))


def _infinite_where(outside: Tensor, value: Tensor) -> Tensor:
    return rt.where(outside, math.inf, value)


def _on_half_line(p: Any, value: Tensor) -> Tensor:
    if isinstance(p, Pareto):
        return _infinite_where(p.alpha <= 1, value)
    return _infinite_where(p.low < 0, value) if isinstance(p, Uniform) else value


def _to_normal(p: Any, q: Normal) -> Tensor:
    value = (p.variance + (p.mean - q.loc) ** 2) / (2 * q.scale**2) + q.scale.log() + LOG_ROOT_TWO_PI
    return _infinite_where(p.alpha <= 2, value) if isinstance(p, Pareto) else value


def _to_laplace(p: Normal, q: Laplace) -> Tensor:
    offset = (p.loc - q.loc) / (p.scale * math.sqrt(2))
    mean_distance = p.scale * math.sqrt(2 / math.pi) * rt.exp(-(offset**2)) + (p.loc - q.loc) * rt.erf(offset)
    return mean_distance / q.scale + rt.log(2 * q.scale)


def _to_gumbel(p: Any, q: Gumbel) -> Tensor:
    return (p.mean - q.loc) / q.scale + _mean_decay(p, q.loc, q.scale) + q.scale.log()


def _to_exponential(p: Any, q: Exponential) -> Tensor:
    return _on_half_line(p, q.rate * p.mean - q.rate.log())


def _to_gamma(p: Any, q: Gamma) -> Tensor:
    shape = q.concentration
    return _on_half_line(p, q.rate * p.mean - (shape - 1) * _mean_log(p) + rt.lgamma(shape) - shape * q.rate.log())


def _to_pareto(p: Any, q: Pareto) -> Tensor:
    value = (q.alpha + 1) * _mean_log(p) - q.alpha * q.scale.log() - q.alpha.log()
    return _infinite_where(p.support.lower_bound < q.scale, value)


def _to_uniform(p: Any, q: Uniform) -> Tensor:
    # For a continuous Bernoulli distribution, torch counts a shared end as outside.
    outside = (q.low > 0) | (q.high < 1) if isinstance(p, Beta) else (q.low >= 0) | (q.high <= 1)
    return _infinite_where(outside, q.entropy())


def _to_beta(p: Uniform, q: Beta) -> Tensor:
    ones = (q.concentration1 - 1) * _mean_log(p)
    zeros = (q.concentration0 - 1) * _mean_log_between(1 - p.high, 1 - p.low)
    return _infinite_where((p.low < 0) | (p.high > 1), log_beta(q._dirichlet.concentration) - ones - zeros)


def _to_continuous_bernoulli(p: Any, q: ContinuousBernoulli) -> Tensor:
    value = -(p.mean * q.logits + rt.log1p(-q.probs) + q._cont_bern_log_norm())
    return _infinite_where((p.low <= 0) | (p.high >= 1), value) if isinstance(p, Uniform) else value


def _to_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - p.probs * q.rate.log()


_CROSS_ENTROPIES: dict[type, tuple[Rule, tuple[type, ...]]] = {
    Normal: (_to_normal, (Beta, ContinuousBernoulli, Exponential, Gamma, Gumbel, Laplace, Pareto, Uniform)),
    Laplace: (_to_laplace, (Normal,)),
    Gumbel: (_to_gumbel, (Exponential, Gamma, Normal, Uniform)),
    Exponential: (_to_exponential, (Beta, ContinuousBernoulli, Gamma, Pareto, Uniform)),
    Gamma: (_to_gamma, (Beta, Exponential, Pareto, Uniform)),
    Pareto: (_to_pareto, (Pareto, Uniform)),
    Uniform: (_to_uniform, (Beta, ContinuousBernoulli)),
    Beta: (_to_beta, (Uniform,)),
    ContinuousBernoulli: (_to_continuous_bernoulli, (Beta, ContinuousBernoulli, Uniform)),
    Poisson: (_to_poisson, (Bernoulli,)),
}

_BOUNDED = (Beta, ContinuousBernoulli, Uniform)
# The first distribution has mass outside the support of these, whatever the parameters.
_DISJOINT: dict[type, tuple[type, ...]] = {
    **dict.fromkeys((Gumbel, Laplace, Normal), (*_BOUNDED, Pareto, Exponential, Gamma)),
    **dict.fromkeys((Exponential, Gamma), (*_BOUNDED, Pareto)),
    **dict.fromkeys((Beta, ContinuousBernoulli), (Pareto,)),
    Pareto: _BOUNDED,
    Poisson: (Bernoulli, Binomial),
}


def _less_entropy(cross_entropy: Rule) -> Rule:
    return lambda p, q: cross_entropy(p, q) - p.entropy()


def rules() -> Iterator[tuple[type, type, Rule]]:
    for type_q, (cross_entropy, sources) in _CROSS_ENTROPIES.items():
        yield from ((type_p, type_q, _less_entropy(cross_entropy)) for type_p in sources)
    for type_p, targets in _DISJOINT.items():
        yield from ((type_p, type_q, lambda p, q: rt.full_like(p.mean, math.inf)) for type_q in targets)
