"""Collectives on Python objects. They travel pickled, so the ranks must trust each other."""

from __future__ import annotations

import io
import pickle
from typing import Any

import numpy as np

import paddlify_rt as rt
from paddlify_rt._core import Tensor, from_array, to_array

from ._collectives import all_gather, broadcast
from ._group import communicator_of, place_in
from ._point_to_point import sources_of
from ._work import Work

__all__ = [
    "all_gather_object",
    "broadcast_object_list",
    "gather_object",
    "recv_object_list",
    "scatter_object_list",
    "send_object_list",
]


def _encode(value: Any, weights_only: bool) -> bytes:
    if not weights_only:
        return pickle.dumps(value)
    stream = io.BytesIO()
    rt.serialization.save(value, stream)
    return stream.getvalue()


def _decode(data: bytes | bytearray, weights_only: bool) -> Any:
    return rt.serialization.load(io.BytesIO(data), weights_only=True) if weights_only else pickle.loads(data)


def _tensor(data: bytes) -> Tensor:
    return from_array(np.frombuffer(data, np.uint8))


def _length(data: bytes) -> Tensor:
    return from_array(np.array(len(data), np.int64))


def _blank(length: Tensor) -> Tensor:
    return rt.empty(int(length), dtype=rt.uint8, device="cpu")


def _gathered(data: bytes, group: Any, size: int) -> list[bytes]:
    lengths = [_length(b"") for _ in range(size)]
    all_gather(lengths, _length(data), group)
    parts = [_blank(length) for length in lengths]
    all_gather(parts, _tensor(data), group)
    return [to_array(part).tobytes() for part in parts]


def _broadcast(data: bytes, group: Any, root: int) -> bytes:
    """Only the root has data."""
    length = _length(data)
    broadcast(length, group=group, group_src=root)
    tensor = _tensor(data) if data else _blank(length)
    broadcast(tensor, group=group, group_src=root)
    return to_array(tensor).tobytes()


def _check_list(items: Any, name: str, length: int) -> None:
    if not isinstance(items, list) or len(items) < length:
        raise ValueError(f"{name} must be a list of {length} items")


def _take(object_list: list[Any], arrived: list[Any]) -> None:
    if len(arrived) != len(object_list):
        raise RuntimeError(f"{len(arrived)} objects were sent to a list of {len(object_list)}")
    object_list[:] = arrived


def all_gather_object(object_list: list[Any], obj: Any, group: Any = None, weights_only: bool = False) -> None:
    if (communicator := communicator_of(group, "all_gather_object")) is not None:
        size = len(communicator.ranks)
        _check_list(object_list, "object_list", size)
        object_list[:size] = [
            _decode(data, weights_only) for data in _gathered(_encode(obj, weights_only), group, size)
        ]


def gather_object(
    obj: Any,
    object_gather_list: Any = None,
    dst: int | None = None,
    group: Any = None,
    group_dst: int | None = None,
    weights_only: bool = False,
) -> None:
    if (communicator := communicator_of(group, "gather_object")) is None:
        return
    is_root, size = place_in(communicator, "dst", dst, group_dst, 0) == communicator.rank, len(communicator.ranks)
    if is_root:
        _check_list(object_gather_list, "object_gather_list", size)
    elif object_gather_list:
        raise ValueError("only the destination may pass object_gather_list")
    parts = _gathered(_encode(obj, weights_only), group, size)
    if is_root:
        object_gather_list[:size] = [_decode(data, weights_only) for data in parts]


def broadcast_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Any = None,
    device: Any = None,
    group_src: int | None = None,
    weights_only: bool = False,
) -> None:
    """`device` says where torch keeps the pickled bytes on their way. Here that is always the CPU."""
    if (communicator := communicator_of(group, "broadcast_object_list")) is None:
        return
    root = place_in(communicator, "src", src, group_src, 0)
    data = _broadcast(_encode(list(object_list), weights_only) if communicator.rank == root else b"", group, root)
    if communicator.rank != root:
        _take(object_list, _decode(data, weights_only))


def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: Any = None,
    src: int | None = None,
    group: Any = None,
    group_src: int | None = None,
    weights_only: bool = False,
) -> None:
    if (communicator := communicator_of(group, "scatter_object_list")) is None:
        return
    root, shares = place_in(communicator, "src", src, group_src, 0), b""
    _check_list(scatter_object_output_list, "scatter_object_output_list", 1)
    if communicator.rank == root:
        _check_list(scatter_object_input_list, "scatter_object_input_list", len(communicator.ranks))
        # Encoded one by one, so that a rank builds only its own.
        shares = _encode([_encode(item, weights_only).hex() for item in scatter_object_input_list], weights_only)
    own = _decode(_broadcast(shares, group, root), weights_only)[communicator.rank]
    scatter_object_output_list[0] = _decode(bytes.fromhex(own), weights_only)


def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Any = None,
    device: Any = None,
    group_dst: int | None = None,
    use_batch: bool = False,
    weights_only: bool = False,
) -> None:
    """`device` and `use_batch` choose how torch moves the bytes, and do not change what arrives."""
    if (communicator := communicator_of(group, "send_object_list")) is not None:
        peer = communicator.ranks[place_in(communicator, "dst", dst, group_dst)]
        communicator.mailbox.send(peer, f"{communicator.name} objects", _encode(list(object_list), weights_only))


def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Any = None,
    device: Any = None,
    group_src: int | None = None,
    use_batch: bool = False,
    weights_only: bool = False,
) -> int:
    """The sender's global rank."""
    if (communicator := communicator_of(group, "recv_object_list")) is None:
        return -1
    arrival = communicator.mailbox.receive(sources_of(communicator, src, group_src), f"{communicator.name} objects")
    Work(arrival, list, communicator.timeout).wait()
    _take(object_list, _decode(arrival.result().payload, weights_only))
    return arrival.result().source
