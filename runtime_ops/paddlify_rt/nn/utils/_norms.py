"""The formulas of spectral norm, shared by its hook and parametrization forms."""

from __future__ import annotations

from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor


def output_dim(module: Any) -> int:
    return int(isinstance(module, (rt.nn.ConvTranspose1d, rt.nn.ConvTranspose2d, rt.nn.ConvTranspose3d)))


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    return (weight.movedim(dim, 0) if dim else weight).reshape(weight.shape[dim], -1)


def unit(vector: Tensor, eps: float) -> Tensor:
    return rt.nn.functional.normalize(vector, dim=0, eps=eps)


def random_singular_vectors(matrix: Tensor, eps: float) -> list[Tensor]:
    return [unit(matrix.new_empty(size).normal_(0, 1), eps) for size in matrix.shape]


def refine(target: Tensor, matrix: Tensor, source: Tensor, eps: float) -> None:
    """Half a step of power iteration, written in place."""
    with paddle.no_grad():
        target.copy_(unit(rt.mv(matrix, source), eps))


def singular_value(matrix: Tensor, u: Tensor, v: Tensor) -> Tensor:
    # Copies, because a GAN runs the layer again, and so moves u and v, before backward.
    return rt.vdot(u.clone(), rt.mv(matrix, v.clone()))
