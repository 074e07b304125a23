"""torch.signal."""

from paddlify_rt.signal import windows

__all__ = ["windows"]
