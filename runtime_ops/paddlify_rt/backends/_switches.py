"""Setting switches for the length of a block."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def switched(owner: Any, **values: Any) -> Iterator[None]:
    """Set attributes of `owner`, and restore them afterwards. None leaves a switch alone."""
    before = {name: getattr(owner, name) for name, value in values.items() if value is not None}
    try:
        for name in before:
            setattr(owner, name, values[name])
        yield
    finally:
        for name, value in before.items():
            setattr(owner, name, value)
