"""What eager code touches of torch.fx. Symbolic tracing itself is not supported."""

from ._symbolic_trace import wrap

__all__ = ["Proxy", "wrap"]


class Proxy:
    """The type of traced values. Nothing is ever traced, so only type checks meet this."""
