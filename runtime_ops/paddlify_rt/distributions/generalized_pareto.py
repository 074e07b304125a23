"""torch.distributions.generalized_pareto."""

from paddlify_rt.distributions._power_laws import GeneralizedPareto

__all__ = ["GeneralizedPareto"]
