"""torch.distributions.wishart."""

from paddlify_rt.distributions._matrices import Wishart

__all__ = ["Wishart"]
