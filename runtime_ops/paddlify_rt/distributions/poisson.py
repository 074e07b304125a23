"""torch.distributions.poisson."""

from paddlify_rt.distributions._counts import Poisson

__all__ = ["Poisson"]
