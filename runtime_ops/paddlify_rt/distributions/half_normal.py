"""torch.distributions.half_normal."""

from paddlify_rt.distributions._transformed import HalfNormal

__all__ = ["HalfNormal"]
