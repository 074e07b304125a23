"""torch.distributions.one_hot_categorical."""

from paddlify_rt.distributions._categories import OneHotCategorical, OneHotCategoricalStraightThrough

__all__ = ["OneHotCategorical", "OneHotCategoricalStraightThrough"]
