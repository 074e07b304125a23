"""torch.distributions.logistic_normal."""

from paddlify_rt.distributions._transformed import LogisticNormal

__all__ = ["LogisticNormal"]
