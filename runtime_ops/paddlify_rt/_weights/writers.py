"""Writes a checkpoint's contents one tensor at a time."""

from __future__ import annotations

import json
import pickle
import struct
from collections.abc import Iterator, Mapping
from typing import IO, Any

from .layout import ELEMENTS
from .pickles import Placeholder
from .readers import Refusal
from .stored import StoredTensor

_PICKLE_PROTOCOL = 4
_ALIGNMENT = 8


def children(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, Mapping):
        return list(value.items())
    return list(enumerate(value)) if type(value) in (list, tuple) else []


def is_skipped(value: Any) -> bool:
    return isinstance(value, Placeholder) or (isinstance(value, type) and issubclass(value, Placeholder))


def _needs_walking(value: Any) -> bool:
    return (
        isinstance(value, StoredTensor) or is_skipped(value) or any(_needs_walking(each) for _, each in children(value))
    )


def leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each tensor, skipped object, and whole part that holds neither, under its keys joined by dots."""
    if not children(value) or (name and not _needs_walking(value)):
        yield name, value
        return
    for key, item in children(value):
        yield from leaves(item, f"{name}.{key}" if name else str(key))


def write_safetensors(contents: Any, metadata: dict[str, str], file: IO[bytes]) -> None:
    """Values that are no tensors go into the metadata as JSON. Tensors that shared memory are each written whole."""
    tensors: dict[str, StoredTensor] = {}
    values: dict[str, str] = {}
    for name, value in leaves(contents):
        if name in tensors or name in values or name == "__metadata__":
            raise Refusal(f"two entries would both be named {name}; write .pdparams, or choose one part with --key")
        if isinstance(value, StoredTensor):
            tensors[name or "tensor"] = value
        elif not is_skipped(value):
            values[name] = json.dumps(value, default=repr)
    header: dict[str, Any] = {"__metadata__": {"format": "pt", **metadata, **values}}
    # The widest first, so that each is aligned.
    order, end = sorted(tensors, key=lambda name: -ELEMENTS[tensors[name].element].size), 0
    for name in order:
        tensor = tensors[name]
        if not (dtype := ELEMENTS[tensor.element].safetensors):
            raise Refusal(f"safetensors has no {tensor.element}, the type of {name}; write .pdparams")
        header[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": [end, end + tensor.size]}
        end += tensor.size
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _ALIGNMENT)
    file.write(struct.pack("<Q", len(text)) + text)
    for name in order:
        file.writelines(tensors[name].chunks())


def _numpy_type(name: str, element: str) -> str:
    """Paddle's files hold NumPy arrays, in which uint16 stands for bfloat16."""
    if element.startswith("float8") or element in ("uint16", "uint32", "uint64"):
        raise Refusal(f".pdparams has no {element}, the type of {name}; write .safetensors")
    return "uint16" if element == "bfloat16" else element


def _without_objects(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_objects(item) for key, item in value.items() if not is_skipped(item)}
    if type(value) in (list, tuple):
        return type(value)(map(_without_objects, value))
    return None if is_skipped(value) else value


class _ArrayPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, StoredTensor):
            return NotImplemented
        return value.array(_numpy_type("", value.element)).__reduce__()


def write_pdparams(contents: Any, metadata: dict[str, str], file: IO[bytes]) -> None:
    """The nesting stays as it is."""
    for name, value in leaves(contents):
        if isinstance(value, StoredTensor):
            _numpy_type(name, value.element)
    pickler = _ArrayPickler(file, _PICKLE_PROTOCOL)
    # Without a memo, each array is freed once it is written.
    pickler.fast = True
    pickler.dump(_without_objects(contents))


WRITERS = {".safetensors": write_safetensors, ".pdparams": write_pdparams, ".pdopt": write_pdparams}
