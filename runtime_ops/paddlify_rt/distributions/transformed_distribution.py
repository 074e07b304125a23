"""torch.distributions.transformed_distribution."""

from paddlify_rt.distributions._composites import TransformedDistribution

__all__ = ["TransformedDistribution"]
