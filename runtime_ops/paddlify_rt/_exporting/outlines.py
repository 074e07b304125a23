"""The structure of a call's arguments or results, as JSON. Tensors are numbered in the order in which they come."""

from __future__ import annotations

import collections
import dataclasses
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from .._core import Tensor, UnsupportedError, is_tensor


def outline(value: Any, tensors: list[Tensor]) -> Any:
    """Appends the tensors of `value` to `tensors`. A dataclass keeps its name, and other mappings become dicts."""
    if is_tensor(value):
        tensors.append(value)
        return {"tensor": len(tensors) - 1}
    if value is None or isinstance(value, (bool, int, float, str)):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = (
            value
            if isinstance(value, Mapping)
            else {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
        )
        return {**outline(dict(fields), tensors), "class": [type(value).__module__, type(value).__qualname__]}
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


def _instance(name: list[str], fields: dict[str, Any]) -> Any:
    """A file makes nothing be imported, so without its dataclass the fields stay a dict."""
    kind: Any = sys.modules.get(name[0])
    for part in name[1].split("."):
        kind = getattr(kind, "__dict__", {}).get(part)
    is_known = isinstance(kind, type) and dataclasses.is_dataclass(kind)
    if not is_known or not fields.keys() <= {each.name for each in dataclasses.fields(kind) if each.init}:
        return fields
    return kind(**fields)


def fill(shape: Any, tensors: Sequence[Tensor]) -> Any:
    if isinstance(shape, list):
        return [fill(item, tensors) for item in shape]
    if not isinstance(shape, dict):
        return shape
    if "tensor" in shape:
        return tensors[shape["tensor"]]
    if "dict" in shape:
        entries = {fill(key, ()): fill(item, tensors) for key, item in shape["dict"]}
        return _instance(shape["class"], entries) if "class" in shape else entries
    items = fill(shape["tuple"], tensors)
    return collections.namedtuple(shape["name"], shape["fields"])(*items) if "fields" in shape else tuple(items)
