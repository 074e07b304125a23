"""torch.distributions.beta."""

from paddlify_rt.distributions._gamma_family import Beta

__all__ = ["Beta"]
