"""Reducing a flat tensor over the ranks."""

from __future__ import annotations

import enum
import functools
from concurrent.futures import Future
from typing import Any, Callable

import paddle
from paddle.base import core

import paddlify_rt as rt
from paddlify_rt._core import Tensor

from ._buffers import as_bytes
from ._communicator import Communicator

__all__ = ["ReduceOp", "reduce_op"]


class ReduceOp(enum.Enum):
    SUM, AVG, PRODUCT, MIN, MAX, BAND, BOR, BXOR = range(8)


# In torch the constants belong to a nested enumeration.
setattr(ReduceOp, "RedOpType", ReduceOp)  # noqa: B010
reduce_op = ReduceOp

_BITWISE = {ReduceOp.BAND: rt.bitwise_and, ReduceOp.BOR: rt.bitwise_or, ReduceOp.BXOR: rt.bitwise_xor}
_COMBINE = {ReduceOp.SUM: rt.add, ReduceOp.PRODUCT: rt.mul, ReduceOp.MIN: rt.minimum, ReduceOp.MAX: rt.maximum}
# Paddle's gloo sums float16 to infinity, and lacks other dtypes. Those are gathered and combined here.
_GLOO_DTYPES = (paddle.float32, paddle.float64, paddle.int32, paddle.int64)
_NCCL_DTYPES = (*_GLOO_DTYPES, paddle.float16, paddle.bfloat16)


def _check(op: Any, dtype: Any) -> None:
    if not isinstance(op, ReduceOp):
        raise TypeError(f"op must be a ReduceOp, not {op!r}")
    if dtype.is_complex and op not in (ReduceOp.SUM, ReduceOp.AVG):
        raise ValueError(f"complex tensors cannot be reduced with {op}")
    inexact = dtype.is_floating_point or dtype.is_complex
    if (op in _BITWISE and inexact) or (op is ReduceOp.AVG and not inexact):
        raise RuntimeError(f"{dtype} tensors cannot be reduced with {op}")


def start_gathering(communicator: Communicator, what: str, flat: Tensor) -> tuple[Future[Any], Tensor]:
    """The tensor will have one row for each rank."""
    size, count = len(communicator.ranks), rt.numel(flat)
    rows = flat if size == 1 else flat.new_empty(size * count)
    source, target = as_bytes(flat), as_bytes(rows)
    arrival = communicator.run(
        f"{what} of {count} {flat.dtype}",
        lambda group: count and group.all_gather_into_tensor(target, source, True),
        communicator.uses_nccl(flat),
    )
    return arrival, rows.view(size, count)


def start_reducing(
    communicator: Communicator, what: str, flat: Tensor, op: ReduceOp
) -> tuple[Future[Any], Callable[[], Tensor]]:
    """`flat` is overwritten. The function gives the result, once it has arrived."""
    _check(op, flat.dtype)
    what, on_gpu = f"{what} ({op.name})", communicator.uses_nccl(flat)
    step = ReduceOp.SUM if op is ReduceOp.AVG else op
    count, rows = rt.numel(flat), None
    if step in _COMBINE and flat.dtype in (_NCCL_DTYPES if on_gpu else _GLOO_DTYPES):
        paddles = getattr(core.ReduceOp, step.name)
        arrival = communicator.run(
            f"{what} of {count} {flat.dtype}", lambda group: count and group.all_reduce(flat, paddles, True), on_gpu
        )
    else:
        arrival, rows = start_gathering(communicator, what, flat)

    def result() -> Tensor:
        total = flat if rows is None else functools.reduce({**_COMBINE, **_BITWISE}[step], rows.unbind())
        return total / len(communicator.ranks) if op is ReduceOp.AVG else total

    return arrival, result
