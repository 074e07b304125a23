"""Collectives among one process: a reduction leaves its tensor as it is, and a gather copies it."""

from __future__ import annotations

import copy
import enum
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor

from ._group import resolve

__all__ = [
    "ReduceOp",
    "Work",
    "all_gather",
    "all_gather_into_tensor",
    "all_gather_object",
    "all_reduce",
    "barrier",
    "broadcast",
    "broadcast_object_list",
    "gather",
    "gather_object",
    "reduce",
    "scatter",
]


class ReduceOp(enum.Enum):
    SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR = range(8)


# In torch the constants belong to a nested enumeration.
setattr(ReduceOp, "RedOpType", ReduceOp)  # noqa: B010


class Work:
    """The handle of an asynchronous collective, which here has always finished."""

    def wait(self, timeout: Any = None) -> bool:
        return True

    def is_completed(self) -> bool:
        return True


def _finish(group: Any, async_op: bool = False, root: int | None = None) -> Work | None:
    resolve(group)
    if root not in (None, 0):
        raise ValueError(f"the only rank is 0, but the collective names rank {root}")
    return Work() if async_op else None


def _check_one(items: Any) -> None:
    if not isinstance(items, list) or len(items) != 1:
        raise ValueError("the collective takes a list with one item for each process, and there is one process")


def _copy(target: Tensor, source: Tensor) -> None:
    if target.dtype != source.dtype or rt.numel(target) != rt.numel(source):
        raise ValueError(
            f"cannot receive {source.dtype} {tuple(source.shape)} into {target.dtype} {tuple(target.shape)}"
        )
    with rt.no_grad():
        target.copy_(source.reshape(target.shape))


def barrier(group: Any = None, async_op: bool = False, device_ids: Any = None) -> Work | None:
    return _finish(group, async_op)


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False) -> Work | None:
    return _finish(group, async_op)


def reduce(
    tensor: Tensor, dst: int | None = None, op: ReduceOp = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Work | None:
    return _finish(group, async_op, dst)


def broadcast(tensor: Tensor, src: int | None = None, group: Any = None, async_op: bool = False) -> Work | None:
    return _finish(group, async_op, src)


def broadcast_object_list(
    object_list: list[Any], src: int | None = None, group: Any = None, device: Any = None
) -> None:
    _finish(group, root=src)


def gather(
    tensor: Tensor, gather_list: Any = None, dst: int | None = None, group: Any = None, async_op: bool = False
) -> Work | None:
    work = _finish(group, async_op, dst)
    _check_one(gather_list)
    _copy(gather_list[0], tensor)
    return work


def scatter(
    tensor: Tensor, scatter_list: Any = None, src: int | None = None, group: Any = None, async_op: bool = False
) -> Work | None:
    _check_one(scatter_list)
    return gather(scatter_list[0], [tensor], src, group, async_op)


def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: Any = None, async_op: bool = False) -> Work | None:
    return gather(tensor, tensor_list, 0, group, async_op)


def all_gather_into_tensor(
    output_tensor: Tensor, input_tensor: Tensor, group: Any = None, async_op: bool = False
) -> Work | None:
    return gather(input_tensor, [output_tensor], 0, group, async_op)


def gather_object(obj: Any, object_gather_list: Any = None, dst: int | None = None, group: Any = None) -> None:
    _finish(group, root=dst)
    _check_one(object_gather_list)
    object_gather_list[0] = copy.deepcopy(obj)


def all_gather_object(object_list: list[Any], obj: Any, group: Any = None) -> None:
    gather_object(obj, object_list, 0, group)
