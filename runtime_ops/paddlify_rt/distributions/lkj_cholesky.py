"""torch.distributions.lkj_cholesky."""

from paddlify_rt.distributions._matrices import LKJCholesky

__all__ = ["LKJCholesky"]
