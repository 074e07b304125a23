"""Operators from compiled extensions. torchvision's are rewritten here; the extensions themselves cannot be loaded."""

from __future__ import annotations

from typing import Any

from . import image, torchvision

__all__ = ["image", "load_library", "torchvision"]


def load_library(path: Any) -> None:
    # An OSError, as for any library that fails to load, so that packages take their no-extension path.
    raise OSError(f"cannot load {path}: it is compiled against torch, which this program does not use")
