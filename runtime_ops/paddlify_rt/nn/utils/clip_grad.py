"""Gradient clipping. `foreach` picks between implementations in torch, and changes no result."""

from __future__ import annotations

import math
import warnings
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor

__all__ = ["_clip_grads_with_norm_", "_get_total_norm", "clip_grad_norm", "clip_grad_norm_", "clip_grad_value_"]


def _listed(tensors: Any) -> list[Tensor]:
    return [tensors] if is_tensor(tensors) else list(tensors)


def _gradients(parameters: Any) -> list[Tensor]:
    return [grad for parameter in _listed(parameters) if (grad := parameter.grad) is not None]


def _get_total_norm(
    tensors: Any,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
    dtype: Any = None,
) -> Tensor:
    order = float(norm_type)
    with paddle.no_grad():
        norms = [rt.linalg.vector_norm(tensor, order, dtype=dtype) for tensor in _listed(tensors)]
        total = rt.linalg.vector_norm(rt.stack(norms), order) if norms else rt.tensor(0.0, dtype=dtype)
    if error_if_nonfinite and not math.isfinite(total.item()):
        raise RuntimeError(f"The total norm of order {order} of the gradients is non-finite, so it cannot be clipped")
    return total


def _scale_down(grads: list[Tensor], max_norm: float, total_norm: Tensor) -> None:
    with paddle.no_grad():
        factor = rt.clamp(float(max_norm) / (total_norm + 1e-6), max=1.0)
        # Reading the factor is free on a CPU, and most steps need no clipping.
        if not (factor.place.is_cpu_place() and factor.item() == 1):
            for grad in grads:
                grad.mul_(factor)


def _clip_grads_with_norm_(parameters: Any, max_norm: float, total_norm: Tensor, foreach: bool | None = None) -> None:
    _scale_down(_gradients(parameters), max_norm, total_norm)


def clip_grad_norm_(
    parameters: Any,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    grads = _gradients(parameters)
    total_norm = _get_total_norm(grads, norm_type, error_if_nonfinite)
    _scale_down(grads, max_norm, total_norm)
    return total_norm


def clip_grad_norm(
    parameters: Any,
    max_norm: float,
    norm_type: float = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    warnings.warn("clip_grad_norm is deprecated: use clip_grad_norm_", FutureWarning, stacklevel=2)
    return clip_grad_norm_(parameters, max_norm, norm_type, error_if_nonfinite, foreach)


def clip_grad_value_(parameters: Any, clip_value: float, foreach: bool | None = None) -> None:
    with paddle.no_grad():
        for grad in _gradients(parameters):
            grad.clamp_(min=-float(clip_value), max=float(clip_value))
