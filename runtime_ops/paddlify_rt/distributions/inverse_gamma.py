"""torch.distributions.inverse_gamma."""

from paddlify_rt.distributions._power_laws import InverseGamma

__all__ = ["InverseGamma"]
