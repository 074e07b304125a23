"""torch.distributions.multinomial."""

from paddlify_rt.distributions._categories import Multinomial

__all__ = ["Multinomial"]
