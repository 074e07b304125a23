"""Helpers that distributions share, also for users' own."""

from __future__ import annotations

import functools
import math
import numbers
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, sizes

__all__ = [
    "_standard_normal",
    "_sum_rightmost",
    "broadcast_all",
    "clamp_probs",
    "euler_constant",
    "lazy_property",
    "logits_to_probs",
    "probs_to_logits",
    "tril_matrix_to_vec",
    "vec_to_tril_matrix",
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


def _lower_cells(side: int, diag: int, like: Tensor) -> Tensor:
    rows, columns = rt.tril_indices(side, side, diag, device=like.device)
    return rows * side + columns


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """The cells on and below the diagonal `diag`, row by row."""
    side = mat.shape[-1]
    if not -side <= diag < side:
        raise ValueError(f"a matrix of side {side} has no diagonal {diag}")
    return mat.flatten(-2).index_select(-1, _lower_cells(side, diag, mat))


def _tril_side(cells: int, diag: int) -> int:
    """The side of the matrix that has this many cells on and below the diagonal `diag`."""
    # With the corner that sticks out above the matrix, they form a triangle.
    triangle = cells + max(diag, 0) * (diag + 1)
    rows = (math.isqrt(8 * triangle + 1) - 1) // 2
    if rows * (rows + 1) // 2 != triangle:
        raise ValueError(f"{cells} values do not fill the lower triangle of any square matrix")
    return rows - diag


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    *batch, cells = sizes(vec)
    side = _tril_side(cells, diag)
    flat = vec.new_zeros((*batch, side * side)).index_add(-1, _lower_cells(side, diag, vec), vec)
    return flat.reshape(*batch, side, side)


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
