"""Operators, by namespace: those that extensions and `library` define, and torchvision's, which are rewritten here."""

from __future__ import annotations

from typing import Any

from .._extensions.jit import load_library, loaded_libraries
from .._extensions.registry import Namespace
from . import image, torchvision

__all__ = ["image", "load_library", "loaded_libraries", "torchvision"]


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, Namespace(name))
