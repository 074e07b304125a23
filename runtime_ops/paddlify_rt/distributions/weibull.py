"""torch.distributions.weibull."""

from paddlify_rt.distributions._power_laws import Weibull

__all__ = ["Weibull"]
