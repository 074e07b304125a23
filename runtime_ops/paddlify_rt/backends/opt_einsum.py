"""The choice of a contraction order for `einsum`. The runtime picks its own, so these are only remembered."""

from __future__ import annotations

__all__ = ["enabled", "is_available", "strategy"]

enabled = False
strategy: str | None = None


def is_available() -> bool:
    return False
