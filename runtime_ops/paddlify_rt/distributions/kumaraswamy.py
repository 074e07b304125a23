"""torch.distributions.kumaraswamy."""

from paddlify_rt.distributions._power_laws import Kumaraswamy

__all__ = ["Kumaraswamy"]
