"""Nested state as the flat, dotted keys under which it is stored."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Union

from paddlify_rt._core import is_tensor

Path = tuple[Union[str, int], ...]


def _is_opened(value: Any, plain_mappings: bool) -> bool:
    """Whether a container is stored item by item. Tuples never are."""
    if isinstance(value, Mapping):
        if plain_mappings:
            return True
        value = list(value.values())
    return isinstance(value, list) and any(is_tensor(item) or _is_opened(item, plain_mappings) for item in value)


def _leaves(path: Path, value: Any, plain_mappings: bool) -> Iterator[tuple[Path, Any]]:
    if path and not _is_opened(value, plain_mappings):
        yield path, value
        return
    steps = [(str(key), item) for key, item in value.items()] if isinstance(value, Mapping) else enumerate(value)
    for step, item in steps:
        yield from _leaves((*path, step), item, plain_mappings)


def flatten(state: Mapping[str, Any], plain_mappings: bool = True) -> tuple[dict[str, Any], dict[str, Path]]:
    """Values and paths by dotted key. Up to torch 2.3, `plain_mappings`, those without tensors, stayed whole."""
    values: dict[str, Any] = {}
    paths: dict[str, Path] = {}
    for path, value in _leaves((), state, plain_mappings):
        key = ".".join(map(str, path))
        if key in paths:
            raise ValueError(f"the entries at {paths[key]} and {path} would both be stored as {key!r}")
        values[key], paths[key] = value, path
    return values, paths


def put(container: Any, path: Path, value: Any) -> None:
    """Set the item at `path`, making the lists and dictionaries that lead to it."""
    step, rest = path[0], path[1:]
    if isinstance(step, int):
        container.extend([None] * (step + 1 - len(container)))
    if not rest:
        container[step] = value
        return
    if (container[step] if isinstance(step, int) else container.get(step)) is None:
        container[step] = [] if isinstance(rest[0], int) else {}
    put(container[step], rest, value)
