"""torch.distributions.negative_binomial."""

from paddlify_rt.distributions._counts import NegativeBinomial

__all__ = ["NegativeBinomial"]
