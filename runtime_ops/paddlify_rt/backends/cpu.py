"""The instruction set that CPU kernels are specialised for."""

from __future__ import annotations

__all__ = ["get_cpu_capability"]


def get_cpu_capability() -> str:
    """Callers ask in order to find torch's AVX-only kernels, such as uint8 resizing. The runtime has none."""
    return "DEFAULT"
