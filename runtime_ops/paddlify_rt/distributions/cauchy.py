"""torch.distributions.cauchy."""

from paddlify_rt.distributions._location_scale import Cauchy

__all__ = ["Cauchy"]
