"""Building blocks for hints to torch's compilers, which have no effect on eager results."""

from __future__ import annotations

from typing import Any, TypeVar

_Marked = TypeVar("_Marked")


def unchanged(fn: _Marked) -> _Marked:
    return fn


def marker(fn: Any = None, *options: Any, **named_options: Any) -> Any:
    """A decorator that changes nothing, used either bare or called with options."""
    return fn if callable(fn) or isinstance(fn, (property, staticmethod, classmethod)) else unchanged


def hint(*args: Any, **kwargs: Any) -> None:
    """A call that only a compiler would act on."""


def never() -> bool:
    """The answer to whether a compiler or tracer of torch's is running."""
    return False
