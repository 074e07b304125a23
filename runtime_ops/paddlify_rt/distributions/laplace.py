"""torch.distributions.laplace."""

from paddlify_rt.distributions._location_scale import Laplace

__all__ = ["Laplace"]
