"""Tensors on their way between stages. Each message carries its own shapes, so batches may change in size."""

from __future__ import annotations

from typing import Any, NamedTuple

import paddlify_rt as rt
from paddlify_rt import distributed as dist
from paddlify_rt._core import Tensor
from paddlify_rt._core.dtypes import BY_NAME, NAME


class Message(NamedTuple):
    tensors: list[Tensor]
    wants_gradient: list[bool]


def _global_rank(group: Any, rank: int) -> int:
    return rank if group is None else dist.get_global_rank(group, rank)


def send(message: Message, group: Any, rank: int) -> None:
    peer = _global_rank(group, rank)
    layouts = [(tuple(tensor.shape), NAME[tensor.dtype]) for tensor in message.tensors]
    dist.send_object_list([layouts, message.wants_gradient], dst=peer, group=group)
    for tensor in message.tensors:
        if 0 not in tensor.shape:
            dist.send(tensor.contiguous(), dst=peer, group=group)


def receive(group: Any, rank: int, device: Any) -> Message:
    peer = _global_rank(group, rank)
    header: list[Any] = [None, None]
    dist.recv_object_list(header, src=peer, group=group)
    tensors = [rt.empty(shape, dtype=BY_NAME[dtype], device=device) for shape, dtype in header[0]]
    for tensor in tensors:
        if 0 not in tensor.shape:
            dist.recv(tensor, src=peer, group=group)
    return Message(tensors, header[1])
