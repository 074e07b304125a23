"""torch.distributions.pareto."""

from paddlify_rt.distributions._power_laws import Pareto

__all__ = ["Pareto"]
