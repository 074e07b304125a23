"""The structure of a call's arguments or results, as JSON. Tensors are numbered in the order in which they come."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from .._core import Tensor, UnsupportedError, is_tensor


def outline(value: Any, tensors: list[Tensor]) -> Any:
    """Appends the tensors of `value` to `tensors`. Objects of other classes come back as plain containers."""
    if is_tensor(value):
        tensors.append(value)
        return {"tensor": len(tensors) - 1}
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, (Mapping, type)):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {"dict": [[outline(key, []), outline(item, tensors)] for key, item in value.items()]}
    if not isinstance(value, (list, tuple)):
        raise UnsupportedError(
            f"a {type(value).__name__} cannot enter or leave a graph; only tensors and plain data can"
        )
    items = [outline(item, tensors) for item in value]
    if hasattr(value, "_fields"):
        return {"tuple": items, "name": type(value).__name__, "fields": list(value._fields)}
    return {"tuple": items} if isinstance(value, tuple) else items


def fill(shape: Any, tensors: Sequence[Tensor]) -> Any:
    if isinstance(shape, list):
        return [fill(item, tensors) for item in shape]
    if not isinstance(shape, dict):
        return shape
    if "tensor" in shape:
        return tensors[shape["tensor"]]
    if "dict" in shape:
        return {fill(key, ()): fill(item, tensors) for key, item in shape["dict"]}
    items = fill(shape["tuple"], tensors)
    return collections.namedtuple(shape["name"], shape["fields"])(*items) if "fields" in shape else tuple(items)
