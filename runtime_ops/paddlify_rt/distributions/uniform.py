"""torch.distributions.uniform."""

from paddlify_rt.distributions._location_scale import Uniform

__all__ = ["Uniform"]
