"""Helpers that distributions share, also for users' own."""

from __future__ import annotations

import functools
import numbers
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor

__all__ = [
    "_standard_normal",
    "_sum_rightmost",
    "broadcast_all",
    "clamp_probs",
    "euler_constant",
    "lazy_property",
    "logits_to_probs",
    "probs_to_logits",
]

euler_constant = 0.5772156649015329


def broadcast_all(*values: Any) -> tuple[Tensor, ...]:
    """Tensors of one shape. Numbers take the dtype and device of the first tensor."""
    if not all(is_tensor(value) or isinstance(value, numbers.Number) for value in values):
        raise ValueError("the parameters of a distribution must be numbers or tensors")
    like = next(filter(is_tensor, values), None)
    options = {"dtype": rt.get_default_dtype()} if like is None else {"dtype": like.dtype, "device": like.device}
    return rt.broadcast_tensors(*(value if is_tensor(value) else rt.tensor(value, **options) for value in values))


def _standard_normal(shape: Any, dtype: Any, device: Any) -> Tensor:
    return rt.randn(tuple(shape), dtype=dtype, device=device)


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    return value.sum(tuple(range(-dim, 0))) if dim else value


def clamp_probs(probs: Tensor) -> Tensor:
    margin = rt.finfo(probs.dtype).eps
    return rt.clamp(probs, margin, 1 - margin)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    return rt.sigmoid(logits) if is_binary else rt.softmax(logits, -1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    inside = clamp_probs(probs)
    return rt.log(inside) - rt.log1p(-inside) if is_binary else rt.log(inside)


class lazy_property:
    """Computed at the first read and then stored. Gradients are recorded even if that read is under `no_grad`."""

    def __init__(self, wrapped: Callable[[Any], Any]) -> None:
        self.wrapped = wrapped
        functools.update_wrapper(self, wrapped)  # type: ignore[arg-type]

    def __get__(self, instance: Any, obj_type: Any = None) -> Any:
        if instance is None:
            return self
        with rt.enable_grad():
            value = instance.__dict__[self.wrapped.__name__] = self.wrapped(instance)
        return value
