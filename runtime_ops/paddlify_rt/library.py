"""Registrations that only torch's compiler reads. Defining operators is not supported."""

from __future__ import annotations

from typing import Any

from ._markers import unchanged

__all__ = ["impl_abstract", "register_fake"]


def register_fake(op: Any, func: Any = None, /, **options: Any) -> Any:
    """A shape rule for tracing; eager execution never calls it."""
    return unchanged if func is None else func


impl_abstract = register_fake
