"""Tensors from one rank to another."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt._core.arrays import shared_array, shared_tensor

from ._buffers import as_bytes, byte_count, check_tensor, fill, flat_copy
from ._communicator import Communicator, finished
from ._errors import DistBackendError
from ._group import communicator_of, place_in, resolve
from ._work import Work

__all__ = ["P2POp", "batch_isend_irecv", "irecv", "isend", "recv", "send"]


def sources_of(communicator: Communicator, src: int | None, group_src: int | None) -> list[int]:
    if src is None and group_src is None:
        return [rank for rank in communicator.ranks if rank != communicator.mailbox.rank]
    return [communicator.ranks[place_in(communicator, "src", src, group_src)]]


def isend(
    tensor: Tensor, dst: int | None = None, group: Any = None, tag: int = 0, group_dst: int | None = None
) -> Work | None:
    check_tensor(tensor, "tensor")
    if (communicator := communicator_of(group, "isend")) is None:
        return None
    peer = communicator.ranks[place_in(communicator, "dst", dst, group_dst)]
    payload = shared_array(as_bytes(flat_copy([tensor], keep_device=False)))
    communicator.mailbox.send(peer, f"{communicator.name} tag {tag}", payload.data)
    return Work(finished(), lambda: [tensor])


def irecv(
    tensor: Tensor, src: int | None = None, group: Any = None, tag: int = 0, group_src: int | None = None
) -> Work | None:
    check_tensor(tensor, "tensor")
    if (communicator := communicator_of(group, "irecv")) is None:
        return None
    arrival = communicator.mailbox.receive(sources_of(communicator, src, group_src), f"{communicator.name} tag {tag}")

    def finish() -> list[Tensor]:
        source, _, payload = arrival.result()
        room = byte_count(tensor)
        if len(payload) > room:
            raise DistBackendError(f"rank {source} sent {len(payload)} bytes to a tensor of {room}")
        raw = shared_tensor(np.frombuffer(payload, np.uint8))
        if len(payload) < room:
            # As in torch's gloo, a shorter message leaves the end of the tensor as it was.
            raw = rt.cat([raw, as_bytes(flat_copy([tensor], keep_device=False))[len(payload) :]])
        return [fill(tensor, raw)]

    return Work(arrival, finish, communicator.timeout, lambda: communicator.ranks.index(arrival.result().source))


def send(tensor: Tensor, dst: int | None = None, group: Any = None, tag: int = 0, group_dst: int | None = None) -> None:
    if (communicator := communicator_of(group, "send")) is not None:
        if place_in(communicator, "dst", dst, group_dst) == communicator.rank:
            raise ValueError("a rank cannot send to itself")
        isend(tensor, dst, group, tag, group_dst)


def recv(tensor: Tensor, src: int | None = None, group: Any = None, tag: int = 0, group_src: int | None = None) -> int:
    """The sender's global rank."""
    if (work := irecv(tensor, src, group, tag, group_src)) is None:
        return -1
    work.wait()
    return resolve(group)._communicator.ranks[work.source_rank()]


class P2POp:
    def __init__(
        self,
        op: Callable[..., Work | None],
        tensor: Tensor,
        peer: int | None = None,
        group: Any = None,
        tag: int = 0,
        group_peer: int | None = None,
    ) -> None:
        if op not in (isend, irecv):
            raise ValueError("op must be isend or irecv")
        check_tensor(tensor, "tensor")
        self.op, self.tensor, self.group, self.tag = op, tensor, resolve(group), tag
        self.group_peer = place_in(self.group._communicator, "peer", peer, group_peer)
        self.peer = self.group._communicator.ranks[self.group_peer]


def batch_isend_irecv(p2p_op_list: list[P2POp]) -> list[Any]:
    if not isinstance(p2p_op_list, list) or not p2p_op_list or not all(isinstance(op, P2POp) for op in p2p_op_list):
        raise ValueError("p2p_op_list must be a list of at least one P2POp")
    if any(op.group is not p2p_op_list[0].group for op in p2p_op_list):
        raise ValueError("the operations of a batch must share one group")
    return [op.op(op.tensor, op.peer, op.group, op.tag) for op in p2p_op_list]
