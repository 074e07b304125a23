"""torch.distributions.chi2."""

from paddlify_rt.distributions._gamma_family import Chi2

__all__ = ["Chi2"]
