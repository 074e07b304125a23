"""Looking into a program's objects without running any of their code."""

from __future__ import annotations

import dataclasses
import itertools
import weakref
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from .frameworks import Framework

MISSING: Any = object()
_MOST_ITEMS = 64
_DEEPEST = 4
_LONGEST_TEXT = 200

Note = TypeVar("Note")


class Notes(Generic[Note]):
    """Notes on objects, by identity, for as long as they live. Tensors cannot be keys: their == is elementwise."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref[Any], Note]] = {}

    def get(self, target: Any) -> Note | None:
        entry = self._entries.get(id(target))
        return entry[1] if entry is not None and entry[0]() is target else None

    def set(self, target: Any, note: Note) -> None:
        key, entries = id(target), self._entries
        entries[key] = (weakref.ref(target, lambda _: entries.pop(key, None)), note)

    def items(self) -> list[tuple[Any, Note]]:
        pairs = [(reference(), note) for reference, note in list(self._entries.values())]
        return [pair for pair in pairs if pair[0] is not None]


def own_attributes(target: Any) -> dict[str, Any]:
    try:
        return object.__getattribute__(target, "__dict__")
    except AttributeError:
        return {}


def members(module: Any, registry: str) -> dict[str, Any]:
    """A module's own `_parameters`, `_buffers` or `_modules`."""
    state = own_attributes(module)
    found = state.get(registry, state.get("_sub_layers") if registry == "_modules" else None) or {}
    return {name: member for name, member in found.items() if member is not None}


def walk(module: Any, path: str, seen: set[int] | None = None) -> Iterator[tuple[str, Any]]:
    seen = set() if seen is None else seen
    if id(module) not in seen:
        seen.add(id(module))
        yield path, module
        for name, child in members(module, "_modules").items():
            yield from walk(child, f"{path}.{name}", seen)


def plain(value: Any) -> Any:
    """A number, a short text or a short list of numbers, as JSON holds it; MISSING for anything else."""
    kind = type(value)
    if issubclass(kind, (np.integer, np.floating, np.bool_)):
        return value.item() if value.itemsize <= 8 else MISSING
    if value is None or kind in (bool, float) or (kind is int and abs(value) < 2**64):
        return value
    if kind is str:
        return value if len(value) <= _LONGEST_TEXT else MISSING
    is_short_list = issubclass(kind, (tuple, list)) and 0 < len(value) <= 8
    if is_short_list and all(type(item) in (int, float) and abs(item) < 2**64 for item in value):
        return list(value)
    return MISSING


def _parts(value: Any, most: int) -> list[tuple[str, Any]]:
    """Of a long container only the end, which is where it grows."""
    kind = type(value)
    if issubclass(kind, (tuple, list)):
        base = tuple if issubclass(kind, tuple) else list
        length = base.__len__(value)  # type: ignore[attr-defined]
        start = 0 if length <= most else length - 2
        return [(f"[{at}]", base.__getitem__(value, at)) for at in range(start, length)]  # type: ignore[attr-defined]
    if issubclass(kind, dict):
        items = itertools.islice(reversed(dict.items(value)), most if dict.__len__(value) <= most else 2)
        return [(f"[{key!r}]", item) for key, item in items if type(key) in (str, int)][::-1]
    if dataclasses.is_dataclass(kind):
        return [(f".{name}", item) for name, item in own_attributes(value).items()]
    return []


def flatten(framework: Framework, label: str, value: Any, most: int = _MOST_ITEMS, depth: int = 0) -> dict[str, Any]:
    """The tensors and plain values inside `value`, each labelled with the expression that gives it."""
    if framework.is_tensor(value):
        return {label: value}
    if (simple := plain(value)) is not MISSING:
        return {label: simple}
    found: dict[str, Any] = {}
    for suffix, part in _parts(value, most) if depth < _DEEPEST else ():
        found.update(flatten(framework, label + suffix, part, most, depth + 1))
    return found
