"""The named tuples that operations return."""

from __future__ import annotations

import collections
import functools
from typing import Any


def _rebuild(name: str, fields: str, items: tuple[Any, ...]) -> Any:
    return named_result(name, fields)(*items)


def _text(name: str, result: Any) -> str:
    fields = ",\n".join(f"{field}={item!r}" for field, item in zip(result._fields, result))
    return f"torch.return_types.{name}(\n{fields})"


@functools.cache
def named_result(name: str, fields: str) -> Any:
    result: Any = collections.namedtuple(name, fields)  # type: ignore[misc]
    result.__reduce__ = lambda self: (_rebuild, (name, fields, tuple(self)))  # type: ignore[method-assign,arg-type]
    result.__repr__ = lambda self: _text(name, self)  # type: ignore[method-assign]
    return result
