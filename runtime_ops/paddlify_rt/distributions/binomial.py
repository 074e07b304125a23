"""torch.distributions.binomial."""

from paddlify_rt.distributions._counts import Binomial

__all__ = ["Binomial"]
