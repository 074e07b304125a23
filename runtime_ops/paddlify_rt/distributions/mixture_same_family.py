"""torch.distributions.mixture_same_family."""

from paddlify_rt.distributions._composites import MixtureSameFamily

__all__ = ["MixtureSameFamily"]
