"""The named tuples that operations return."""

from __future__ import annotations

import collections
import functools
from typing import Any


def _rebuild(name: str, fields: str, items: tuple[Any, ...]) -> Any:
    return named_result(name, fields)(*items)


@functools.cache
def named_result(name: str, fields: str) -> Any:
    result: Any = collections.namedtuple(name, fields)  # type: ignore[misc]
    result.__reduce__ = lambda self: (_rebuild, (name, fields, tuple(self)))  # type: ignore[method-assign,arg-type]
    return result
