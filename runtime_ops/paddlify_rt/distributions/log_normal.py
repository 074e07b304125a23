"""torch.distributions.log_normal."""

from paddlify_rt.distributions._transformed import LogNormal

__all__ = ["LogNormal"]
