"""What families of built-in distributions have in common."""

from __future__ import annotations

from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, sizes
from paddlify_rt.distributions.distribution import Distribution
from paddlify_rt.distributions.utils import broadcast_all, lazy_property, logits_to_probs, probs_to_logits


class Elementwise(Distribution):
    """A distribution of scalars, whose tensor parameters all have the batch shape."""

    def _set_parameters(self, validate_args: bool | None, **parameters: Any) -> None:
        tensors = broadcast_all(*parameters.values())
        for name, tensor in zip(parameters, tensors):
            setattr(self, name, tensor)
        # Through `super`, so that a user's other base classes, such as a Module, are initialised too.
        super().__init__(sizes(tensors[0]), validate_args=validate_args)

    def _expanded_parts(self, batch_shape: Any) -> dict[str, Any]:
        names = [name for name in (*self.arg_constraints, "_param") if name in vars(self)]
        return {name: vars(self)[name].expand(batch_shape) for name in names}

    def _blank(self, like: Tensor, sample_shape: Any) -> Tensor:
        return like.new_empty(self._extended_shape(sample_shape))


def given_odds(probs: Any, logits: Any) -> tuple[str, Any]:
    """The name and value of the one that was given."""
    if (probs is None) == (logits is None):
        raise ValueError("give either probs or logits, and not both")
    return ("probs", probs) if logits is None else ("logits", logits)


class Binary(Elementwise):
    """Built on trials that succeed with `probs`, or equally with `logits`."""

    param_shape = property(lambda self: self._param.size())

    def _set_odds(self, probs: Any, logits: Any, validate_args: bool | None, **others: Any) -> None:
        name, odds = given_odds(probs, logits)
        *rest, self._param = broadcast_all(*others.values(), odds)
        rest = [tensor.to(self._param.dtype) for tensor in rest]
        self._set_parameters(validate_args, **dict(zip(others, rest)), **{name: self._param})

    @lazy_property
    def probs(self) -> Tensor:
        return logits_to_probs(self.logits, is_binary=True)

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self.probs, is_binary=True)


def enumerated(distribution: Distribution, values: Tensor, expand: bool) -> Tensor:
    """The list of possible `values`, with the batch dimensions put in after the first."""
    batch, event = tuple(distribution.batch_shape), tuple(distribution.event_shape)
    values = values.reshape(-1, *(1 for _ in batch), *event)
    return values.expand(-1, *batch, *event) if expand else values


def softplus(x: Tensor) -> Tensor:
    """log(1 + exp(x)), with no threshold at which it turns linear."""
    return -rt.nn.functional.logsigmoid(-x)


def beyond(parameter: Tensor, bound: float, formula: Callable[[Tensor], Tensor], otherwise: float) -> Tensor:
    """A formula that holds only where `parameter` is above `bound`. It is kept away from the rest."""
    holds = parameter > bound
    return rt.where(holds, formula(rt.where(holds, parameter, bound + 1)), otherwise)
