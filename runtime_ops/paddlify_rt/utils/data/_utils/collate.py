"""Turn a list of samples into one batch of tensors with the samples' structure."""

from __future__ import annotations

import contextlib
import copy
import re
from collections.abc import Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any, Callable

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor

__all__ = [
    "collate",
    "default_collate",
    "default_collate_err_msg_format",
    "default_collate_fn_map",
    "default_convert",
    "np_str_obj_array_pattern",
]

np_str_obj_array_pattern = re.compile("[SaUO]")
default_collate_err_msg_format = (
    "default_collate: cannot batch {}: use tensors, arrays, numbers, strings, dicts or lists"
)


def _mapping_like(model: Any, items: dict[Any, Any]) -> Any:
    """A mapping of the model's type, or a plain dict if that type cannot be rebuilt."""
    with contextlib.suppress(TypeError):
        if not isinstance(model, MutableMapping):
            return type(model)(items)
        result = copy.copy(model)  # Keeps the attributes of subclasses.
        result.update(items)
        return result
    return items


def _sequence_like(model: Any, items: list[Any]) -> Any:
    """A sequence of the model's type. Plain tuples become lists, as do types that cannot be rebuilt."""
    if type(model) is list:
        return items
    if isinstance(model, tuple):
        return type(model)(*items) if hasattr(model, "_fields") else items
    with contextlib.suppress(TypeError):
        if not isinstance(model, MutableSequence):
            return type(model)(items)
        result = copy.copy(model)
        for index, item in enumerate(items):
            result[index] = item
        return result
    return items


def _map_children(function: Callable[[Any], Any], data: Any) -> Any:
    if isinstance(data, Mapping):
        return _mapping_like(data, {key: function(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, (str, bytes)):
        return _sequence_like(data, [function(item) for item in data])
    return data


def default_convert(data: Any) -> Any:
    """Replace NumPy values by tensors, for loaders that do not batch."""
    if isinstance(data, (np.ndarray, np.generic)):
        return data if np_str_obj_array_pattern.search(data.dtype.str) else rt.as_tensor(data)
    return _map_children(default_convert, data)


def _pinned(data: Any) -> Any:
    return data.pin_memory() if is_tensor(data) or hasattr(data, "pin_memory") else _map_children(_pinned, data)


def collate(batch: Any, *, collate_fn_map: dict[Any, Callable[..., Any]] | None = None) -> Any:
    first = batch[0]
    rules = collate_fn_map or {}
    rule = rules.get(type(first)) or next((rules[kind] for kind in rules if isinstance(first, kind)), None)
    if rule is not None:
        return rule(batch, collate_fn_map=collate_fn_map)
    if isinstance(first, Mapping):
        columns = {key: collate([sample[key] for sample in batch], collate_fn_map=collate_fn_map) for key in first}
        return _mapping_like(first, columns)
    if isinstance(first, Sequence):
        if any(len(sample) != len(first) for sample in batch):
            raise RuntimeError("each element in list of batch should be of equal size")
        return _sequence_like(first, [collate(column, collate_fn_map=collate_fn_map) for column in zip(*batch)])
    raise TypeError(default_collate_err_msg_format.format(type(first)))


def _collate_tensors(batch: Any, *, collate_fn_map: Any = None) -> Tensor:
    return rt.stack(list(batch))


def _collate_arrays(batch: Any, *, collate_fn_map: Any = None) -> Tensor:
    first = batch[0]
    if np_str_obj_array_pattern.search(first.dtype.str):
        raise TypeError(default_collate_err_msg_format.format(first.dtype))
    if all(isinstance(item, np.ndarray) and (item.dtype, item.shape) == (first.dtype, first.shape) for item in batch):
        return rt.as_tensor(np.stack(batch))
    return collate([rt.as_tensor(item) for item in batch], collate_fn_map=collate_fn_map)


def _collate_numbers(batch: Any, *, collate_fn_map: Any = None) -> Tensor:
    return rt.tensor(list(batch))


def _collate_floats(batch: Any, *, collate_fn_map: Any = None) -> Tensor:
    return rt.tensor(list(batch), dtype=paddle.float64)


def _keep(batch: Any, *, collate_fn_map: Any = None) -> Any:
    return batch


default_collate_fn_map: dict[Any, Callable[..., Any]] = {
    rt.Tensor: _collate_tensors,
    np.ndarray: _collate_arrays,
    (np.bool_, np.number, np.object_): _collate_numbers,
    float: _collate_floats,
    int: _collate_numbers,
    str: _keep,
    bytes: _keep,
}


def default_collate(batch: Any) -> Any:
    return collate(batch, collate_fn_map=default_collate_fn_map)
