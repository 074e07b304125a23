"""torch.distributions.independent."""

from paddlify_rt.distributions._composites import Independent

__all__ = ["Independent"]
