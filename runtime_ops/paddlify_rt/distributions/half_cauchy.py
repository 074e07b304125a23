"""torch.distributions.half_cauchy."""

from paddlify_rt.distributions._transformed import HalfCauchy

__all__ = ["HalfCauchy"]
