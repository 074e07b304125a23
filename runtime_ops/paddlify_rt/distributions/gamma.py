"""torch.distributions.gamma."""

from paddlify_rt.distributions._gamma_family import Gamma

__all__ = ["Gamma"]
