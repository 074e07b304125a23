"""torch.distributions.relaxed_categorical."""

from paddlify_rt.distributions._transformed import ExpRelaxedCategorical, RelaxedOneHotCategorical

__all__ = ["ExpRelaxedCategorical", "RelaxedOneHotCategorical"]
