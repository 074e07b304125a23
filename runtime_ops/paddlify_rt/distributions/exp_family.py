"""Distributions whose log density is linear in their natural parameters, apart from a normaliser."""

from __future__ import annotations

from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.distributions.distribution import Distribution, _unavailable

__all__ = ["ExponentialFamily"]


class ExponentialFamily(Distribution):
    """Subclasses that define the three members below get their entropy and divergence."""

    _natural_params: Any = property(_unavailable)
    _mean_carrier_measure: Any = property(_unavailable)

    def _log_normalizer(self, *natural_params: Any) -> Tensor:
        return _unavailable(self)

    def _linearised(self) -> tuple[Tensor, Any]:
        """The log normaliser, and each natural parameter with its expected statistic, which is the slope by it.

        As in torch, no gradient reaches the distribution's own parameters through these.
        """
        natural = [parameter.detach().requires_grad_() for parameter in self._natural_params]
        normaliser = self._log_normalizer(*natural)
        return normaliser, zip(natural, rt.autograd.grad(normaliser.sum(), natural, create_graph=True))

    def entropy(self) -> Tensor:
        carrier = self._mean_carrier_measure
        normaliser, pairs = self._linearised()
        energy = sum((natural * expected).reshape(*self.batch_shape, -1).sum(-1) for natural, expected in pairs)
        return normaliser - energy - carrier
