"""Differentiable collectives among one process, each of which is a copy."""

from __future__ import annotations

from typing import Any

from paddlify_rt import distributed
from paddlify_rt._core import Tensor
from paddlify_rt.distributed import ReduceOp

__all__ = ["all_gather", "all_reduce", "broadcast"]


def all_reduce(tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: Any = None) -> Tensor:
    distributed.all_reduce(tensor, op, group)
    return tensor.clone()


def broadcast(tensor: Tensor, src: int, group: Any = None) -> Tensor:
    distributed.broadcast(tensor, src, group)
    return tensor.clone()


def all_gather(tensor: Tensor, group: Any = None) -> tuple[Tensor, ...]:
    return (broadcast(tensor, 0, group),)
