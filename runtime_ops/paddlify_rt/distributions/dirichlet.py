"""torch.distributions.dirichlet."""

from paddlify_rt.distributions._gamma_family import Dirichlet

__all__ = ["Dirichlet"]
