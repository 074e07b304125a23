"""torch.distributions.geometric."""

from paddlify_rt.distributions._counts import Geometric

__all__ = ["Geometric"]
