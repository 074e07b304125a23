"""Apple's Metal back end, which the runtime never uses."""

from __future__ import annotations

from paddlify_rt.mps import is_available

__all__ = ["is_available", "is_built"]

is_built = is_available
