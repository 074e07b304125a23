"""Distributions over a finite set of categories."""

from __future__ import annotations

import math
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, sizes
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._bases import enumerated, given_odds
from paddlify_rt.distributions._counts import Binomial
from paddlify_rt.distributions.distribution import Distribution
from paddlify_rt.distributions.utils import lazy_property, logits_to_probs, probs_to_logits

_WEIGHTS = {"probs": constraints.simplex, "logits": constraints.real_vector}


class Categorical(Distribution):
    arg_constraints = _WEIGHTS
    support = constraints.dependent_property(
        lambda self: constraints.integer_interval(0, self._num_events - 1), is_discrete=True, event_dim=0
    )
    has_enumerate_support = True

    param_shape = property(lambda self: self._param.size())
    mean = variance = property(lambda self: self._param.new_full(self._extended_shape(), math.nan))
    mode = property(lambda self: self.probs.argmax(-1))

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        name, weights = given_odds(probs, logits)
        if weights.ndim < 1:
            raise ValueError(f"{name} needs at least one dimension")
        if name == "probs":
            self._param = probs / probs.sum(-1, keepdim=True)
        else:
            self._param = logits - rt.logsumexp(logits, -1, keepdim=True)
        setattr(self, name, self._param)
        self._num_events = sizes(weights)[-1]
        super().__init__(sizes(weights)[:-1], validate_args=validate_args)

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        names = [name for name in ("probs", "logits", "_param") if name in vars(self)]
        return {name: vars(self)[name].expand(*batch_shape, self._num_events) for name in names}

    @lazy_property
    def probs(self) -> Tensor:
        return logits_to_probs(self.logits)

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self.probs)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        picks = rt.multinomial(self.probs.reshape(-1, self._num_events), math.prod(sample_shape), True)
        return picks.t().reshape(self._extended_shape(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        index, logits = rt.broadcast_tensors(self._checked(value).long().unsqueeze(-1), self.logits)
        return rt.gather(logits, -1, index[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        # A category that is masked with minus infinity adds nothing.
        return -(self.probs * rt.clamp(self.logits, min=rt.finfo(self.logits.dtype).min)).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return enumerated(self, rt.arange(self._num_events, device=self._param.device), expand)


class OverCategories(Distribution):
    """A distribution of vectors that is derived from a Categorical one."""

    arg_constraints = _WEIGHTS
    probs = property(lambda self: self._categorical.probs)
    logits = property(lambda self: self._categorical.logits)
    param_shape = property(lambda self: self._categorical.param_shape)
    _param = property(lambda self: self._categorical._param)

    def _set_categories(self, probs: Any, logits: Any, validate_args: bool | None) -> None:
        self._categorical = Categorical(probs, logits, validate_args)
        super().__init__(self._categorical.batch_shape, self.param_shape[-1:], validate_args)

    def _validate_parameters(self) -> None:
        """The Categorical distribution has checked them."""

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        return {"_categorical": self._categorical.expand(batch_shape)}

    def _one_hot(self, indices: Tensor) -> Tensor:
        return indices.unsqueeze(-1) == rt.arange(self.event_shape[0], device=indices.device)


class OneHotCategorical(OverCategories):
    support = constraints.one_hot
    has_enumerate_support = True

    mean = property(lambda self: self.probs)
    mode = property(lambda self: self._one_hot(self._categorical.mode).to(self._param.dtype))
    variance = property(lambda self: self.probs * (1 - self.probs))

    def __init__(self, probs: Any = None, logits: Any = None, validate_args: bool | None = None) -> None:
        self._set_categories(probs, logits, validate_args)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return self._one_hot(self._categorical.sample(sample_shape)).to(self._param.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._categorical.log_prob(self._checked(value).argmax(-1))

    def entropy(self) -> Tensor:
        return self._categorical.entropy()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return enumerated(self, rt.eye(self.event_shape[0], dtype=self._param.dtype, device=self._param.device), expand)


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """A sample has the gradient of the probabilities."""

    has_rsample = True

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())


class Multinomial(OverCategories):
    support = constraints.dependent_property(
        lambda self: constraints.multinomial(self.total_count), is_discrete=True, event_dim=1
    )
    mean = property(lambda self: self.probs * self.total_count)
    variance = property(lambda self: self.mean * (1 - self.probs))

    def __init__(
        self, total_count: int = 1, probs: Any = None, logits: Any = None, validate_args: bool | None = None
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError("total_count must be one integer for the whole batch")
        self.total_count = total_count
        self._set_categories(probs, logits, validate_args)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        picks = rt.movedim(self._categorical.sample((self.total_count, *sample_shape)), 0, -1)
        counts = picks.new_zeros(self._extended_shape(sample_shape)).scatter_add(-1, picks, rt.ones_like(picks))
        return counts.to(self._param.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        orders = rt.lgamma(self._checked(value).sum(-1) + 1) - rt.lgamma(value + 1).sum(-1)
        # An impossible category that did not occur adds nothing.
        logits = rt.where((value == 0) & (self.logits == -math.inf), 0.0, self.logits)
        return orders + (logits * value).sum(-1)

    def entropy(self) -> Tensor:
        marginal = Binomial(self.total_count, probs=self.probs, validate_args=False)
        counts = marginal.enumerate_support(False)[1:]
        expected_log_factorials = (marginal.log_prob(counts).exp() * rt.lgamma(counts + 1)).sum((0, -1))
        log_orders = math.lgamma(self.total_count + 1) - expected_log_factorials
        return self.total_count * self._categorical.entropy() - log_orders
