"""Many tensors in few collectives."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor

from ._buffers import byte_count, fill, flat_copy
from ._collectives import broadcast
from ._group import get_rank, get_world_size

__all__ = ["GradBucket"]

MEBIBYTE = 2**20


def into_buckets(tensors: Iterable[Tensor], limits: Sequence[int]) -> list[list[Tensor]]:
    """Runs of one dtype and device. Each is closed on reaching its limit in bytes; the last limit serves the rest."""
    buckets: list[list[Tensor]] = []
    filling: dict[Any, tuple[int, int]] = {}
    for tensor in tensors:
        kind = tensor.dtype, str(tensor.device)
        place, size = filling.pop(kind, (len(buckets), 0))
        if place == len(buckets):
            buckets.append([])
        buckets[place].append(tensor)
        if (size := size + byte_count(tensor)) < limits[min(place, len(limits) - 1)]:
            filling[kind] = place, size
    return buckets


def pieces(flat: Tensor, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    return rt.split(flat, [rt.numel(tensor) for tensor in tensors])


def broadcast_all(tensors: Iterable[Tensor], group: Any, group_src: int) -> None:
    if get_world_size(group) == 1:
        return
    for bucket in into_buckets(tensors, [250 * MEBIBYTE]):
        flat = flat_copy(bucket, keep_device=True)
        broadcast(flat, group=group, group_src=group_src)
        if get_rank(group) != group_src:
            for tensor, piece in zip(bucket, pieces(flat, bucket)):
                fill(tensor, piece)


class GradBucket:
    """The gradients of some parameters, end to end, as a communication hook gets them."""

    def __init__(self, index: int, is_last: bool, parameters: list[Tensor], buffer: Tensor) -> None:
        self._index, self._is_last, self._parameters, self._buffer = index, is_last, parameters, buffer

    def index(self) -> int:
        return self._index

    def is_last(self) -> bool:
        return self._is_last

    def parameters(self) -> list[Tensor]:
        return list(self._parameters)

    def buffer(self) -> Tensor:
        return self._buffer

    def set_buffer(self, tensor: Tensor) -> None:
        self._buffer = tensor

    def gradients(self) -> list[Tensor]:
        parts = pieces(self._buffer, self._parameters)
        return [part.view(parameter.shape) for part, parameter in zip(parts, self._parameters)]
