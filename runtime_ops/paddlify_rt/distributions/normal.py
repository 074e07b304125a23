"""torch.distributions.normal."""

from paddlify_rt.distributions._location_scale import Normal

__all__ = ["Normal"]
