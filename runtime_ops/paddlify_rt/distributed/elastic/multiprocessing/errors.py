"""Reporting the failure of a launched process."""

from __future__ import annotations

from typing import Any, Callable

__all__ = ["record"]


def record(fn: Callable[..., Any]) -> Callable[..., Any]:
    """torch copies a traceback to a file that its launcher names. This launcher names none, and shows the original."""
    return fn
