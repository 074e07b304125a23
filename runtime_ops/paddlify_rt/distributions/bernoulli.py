"""torch.distributions.bernoulli."""

from paddlify_rt.distributions._counts import Bernoulli

__all__ = ["Bernoulli"]
