"""torch.distributions.categorical."""

from paddlify_rt.distributions._categories import Categorical

__all__ = ["Categorical"]
