"""Distributions that are built from other distributions."""

from __future__ import annotations

from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, sizes
from paddlify_rt.distributions import constraints
from paddlify_rt.distributions._categories import Categorical
from paddlify_rt.distributions._composite_transforms import ComposeTransform, _widened
from paddlify_rt.distributions._transform_base import Transform
from paddlify_rt.distributions.distribution import Distribution
from paddlify_rt.distributions.utils import _sum_rightmost


class Independent(Distribution):
    """Counts the last batch dimensions of a distribution as part of its event."""

    arg_constraints: Any = {}
    support = constraints.dependent_property(lambda self: _widened(self.base_dist.support, len(self.event_shape)))
    has_rsample = property(lambda self: self.base_dist.has_rsample)
    has_enumerate_support = property(
        lambda self: self.base_dist.has_enumerate_support and not self.reinterpreted_batch_ndims
    )
    mean = property(lambda self: self.base_dist.mean)
    mode = property(lambda self: self.base_dist.mode)
    variance = property(lambda self: self.base_dist.variance)

    def __init__(
        self, base_distribution: Distribution, reinterpreted_batch_ndims: int, validate_args: bool | None = None
    ) -> None:
        batch = tuple(base_distribution.batch_shape)
        cut = len(batch) - reinterpreted_batch_ndims
        if cut < 0:
            raise ValueError(f"cannot reinterpret {reinterpreted_batch_ndims} of {len(batch)} batch dimensions")
        self.base_dist, self.reinterpreted_batch_ndims = base_distribution, reinterpreted_batch_ndims
        super().__init__(batch[:cut], (*batch[cut:], *base_distribution.event_shape), validate_args)

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        return {"base_dist": self.base_dist.expand(batch_shape + self.event_shape[: self.reinterpreted_batch_ndims])}

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return self.base_dist.sample(rt.Size(sample_shape))

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return self.base_dist.rsample(rt.Size(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        return _sum_rightmost(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return _sum_rightmost(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.reinterpreted_batch_ndims:
            raise NotImplementedError("the support of a product of distributions cannot be enumerated")
        return self.base_dist.enumerate_support(expand)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"


class TransformedDistribution(Distribution):
    arg_constraints: Any = {}
    has_rsample: Any = property(lambda self: self.base_dist.has_rsample)

    def __init__(self, base_distribution: Distribution, transforms: Any, validate_args: bool | None = None) -> None:
        self.transforms = [transforms] if isinstance(transforms, Transform) else transforms
        if not isinstance(self.transforms, list) or not all(isinstance(t, Transform) for t in self.transforms):
            raise ValueError("transforms must be a Transform or a list of them")
        whole, base = ComposeTransform(self.transforms), base_distribution
        base_shape, base_rank = rt.Size((*base.batch_shape, *base.event_shape)), len(base.event_shape)
        if len(base_shape) < whole.domain.event_dim:
            raise ValueError(f"the transforms need {whole.domain.event_dim} dimensions, got shape {list(base_shape)}")
        shape = whole.forward_shape(base_shape)
        # The parameters of a transform may broadcast the base, and its events may span the base's batch.
        needed = whole.inverse_shape(shape)
        if base_shape != needed:
            base = base.expand(needed[: len(needed) - base_rank])
        spanned = whole.domain.event_dim - base_rank
        self.base_dist: Any = Independent(base, spanned) if spanned > 0 else base
        cut = len(shape) - whole.codomain.event_dim - max(-spanned, 0)
        super().__init__(shape[:cut], shape[cut:], validate_args)

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        shape = ComposeTransform(self.transforms).inverse_shape(batch_shape + self.event_shape)
        return {"base_dist": self.base_dist.expand(shape[: len(shape) - len(self.base_dist.event_shape)])}

    @constraints.dependent_property(is_discrete=False)
    def support(self) -> Any:
        if not self.transforms:
            return self.base_dist.support
        return _widened(self.transforms[-1].codomain, len(self.event_shape))

    def _pushed(self, x: Tensor) -> Tensor:
        for transform in self.transforms:
            x = transform(x)
        return x

    def sample(self, sample_shape: Any = ()) -> Tensor:
        with rt.no_grad():
            return self._pushed(self.base_dist.sample(rt.Size(sample_shape)))

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        return self._pushed(self.base_dist.rsample(rt.Size(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        y, rank, log_volume = self._checked(value), len(self.event_shape), 0.0
        for transform in reversed(self.transforms):
            x = transform.inv(y)
            spanned = rank - transform.codomain.event_dim
            log_volume = log_volume + _sum_rightmost(transform.log_abs_det_jacobian(x, y), spanned)
            y, rank = x, spanned + transform.domain.event_dim
        return _sum_rightmost(self.base_dist.log_prob(y), rank - len(self.base_dist.event_shape)) - log_volume

    def _mirrored_if_falling(self, probability: Tensor) -> Tensor:
        sign = ComposeTransform(self.transforms).sign
        return probability if isinstance(sign, int) and sign == 1 else (probability - 0.5) * sign + 0.5

    def cdf(self, value: Tensor) -> Tensor:
        return self._mirrored_if_falling(self.base_dist.cdf(ComposeTransform(self.transforms).inv(value)))

    def icdf(self, value: Tensor) -> Tensor:
        return self._pushed(self.base_dist.icdf(self._mirrored_if_falling(value)))


class MixtureSameFamily(Distribution):
    """The last batch dimension of the components is the one that is mixed."""

    arg_constraints: Any = {}
    support = constraints.dependent_property(
        lambda self: constraints.MixtureSameFamilyConstraint(self.component_distribution.support)
    )
    mixture_distribution = property(lambda self: self._mixture_distribution)
    component_distribution = property(lambda self: self._component_distribution)
    mean = property(lambda self: self._average(self.component_distribution.mean))

    def __init__(
        self, mixture_distribution: Categorical, component_distribution: Distribution, validate_args: bool | None = None
    ) -> None:
        if not isinstance(mixture_distribution, Categorical) or not isinstance(component_distribution, Distribution):
            raise ValueError("a mixture needs a Categorical distribution and a distribution of components")
        pairs = zip(mixture_distribution.param_shape[::-1], component_distribution.batch_shape[::-1])
        known = [pair for pair in pairs if all(isinstance(length, int) for length in pair)]
        if not known or known[0][0] != known[0][1] or any(1 != a != b != 1 for a, b in known):
            raise ValueError("the shape of the mixture's weights does not fit the batch shape of its components")
        self._mixture_distribution, self._component_distribution = mixture_distribution, component_distribution
        self._axis = -1 - len(component_distribution.event_shape)
        super().__init__(component_distribution.batch_shape[:-1], component_distribution.event_shape, validate_args)

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        components = self.component_distribution
        return {
            "_mixture_distribution": self.mixture_distribution.expand(batch_shape),
            "_component_distribution": components.expand(batch_shape + components.batch_shape[-1:]),
        }

    def _average(self, values: Tensor) -> Tensor:
        weights = self.mixture_distribution.probs
        return (values * weights.reshape(*sizes(weights), *(1 for _ in self.event_shape))).sum(self._axis)

    @property
    def variance(self) -> Tensor:
        components = self.component_distribution
        return self._average(components.variance + (components.mean - self.mean.unsqueeze(self._axis)) ** 2)

    def cdf(self, x: Tensor) -> Tensor:
        return self._average(self.component_distribution.cdf(x.unsqueeze(self._axis)))

    def log_prob(self, x: Tensor) -> Tensor:
        each = self.component_distribution.log_prob(self._checked(x).unsqueeze(self._axis))
        return rt.logsumexp(each + rt.log_softmax(self.mixture_distribution.logits, -1), -1)

    def sample(self, sample_shape: Any = ()) -> Tensor:
        with rt.no_grad():
            picks = self.mixture_distribution.sample(sample_shape)
            candidates = self.component_distribution.sample(rt.Size(sample_shape))
            index = picks.reshape(*sizes(picks), 1, *(1 for _ in self.event_shape))
            return rt.gather(candidates, self._axis, index.expand(*sizes(picks), 1, *self.event_shape)).squeeze(
                self._axis
            )

    def __repr__(self) -> str:
        return f"MixtureSameFamily({self.mixture_distribution}, {self.component_distribution})"
