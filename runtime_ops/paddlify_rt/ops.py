"""Operators from compiled extensions. Those built against torch cannot be loaded."""

from __future__ import annotations

from typing import Any

__all__ = ["load_library"]


def load_library(path: Any) -> None:
    # An OSError, as for any library that fails to load, so that packages take their no-extension path.
    raise OSError(f"cannot load {path}: it is compiled against torch, which this program does not use")
