"""torch.distributions.exponential."""

from paddlify_rt.distributions._location_scale import Exponential

__all__ = ["Exponential"]
