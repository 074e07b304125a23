"""torch.distributions.fishersnedecor."""

from paddlify_rt.distributions._power_laws import FisherSnedecor

__all__ = ["FisherSnedecor"]
