"""torch.distributions.gumbel."""

from paddlify_rt.distributions._transformed import Gumbel

__all__ = ["Gumbel"]
