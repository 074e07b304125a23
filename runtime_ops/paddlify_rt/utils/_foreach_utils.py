"""Grouping tensors for the `_foreach_` functions, as third-party optimizers do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core import Tensor

__all__ = ["_group_tensors_by_device_and_dtype"]

_Group = tuple[list[list[Tensor]], list[int]]


def _group_tensors_by_device_and_dtype(
    tensorlistlist: Sequence[Sequence[Tensor]], with_indices: bool = False
) -> dict[tuple[Any, Any], _Group]:
    """Split parallel lists by the device and dtype of the first list's tensors. An empty list stays empty."""
    if not tensorlistlist or not tensorlistlist[0]:
        raise RuntimeError("the first list of tensors must not be empty")
    if any(len(tensors) not in (0, len(tensorlistlist[0])) for tensors in tensorlistlist):
        raise RuntimeError("the lists of tensors must be equally long, or empty")
    groups: dict[tuple[Any, Any], _Group] = {}
    for index, first in enumerate(tensorlistlist[0]):
        members, indices = groups.setdefault((first.device, first.dtype), ([[] for _ in tensorlistlist], []))
        for kept, tensors in zip(members, tensorlistlist):
            if tensors:
                kept.append(tensors[index])
        if with_indices:
            indices.append(index)
    return groups
