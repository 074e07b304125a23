"""Distances between vectors, and scaling to unit length."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

import paddlify_rt as rt
from paddlify_rt._core import Tensor, promote, to_float, write
from paddlify_rt._core.gradients import with_gradient

from ._common import require_float, select

__all__ = ["cosine_similarity", "normalize", "pairwise_distance", "pdist"]


def floor_value(x: Tensor, lowest: float) -> Tensor:
    """`x` raised to at least `lowest`, with the gradient of `x` itself."""
    return rt.where(x < lowest, x - x.detach() + lowest, x)


def normalize(
    input: Tensor, p: float = 2.0, dim: int | Sequence[int] = 1, eps: float = 1e-12, out: Tensor | None = None
) -> Tensor:
    output = input / rt.clamp(rt.norm(input, p, dim, keepdim=True), min=eps)
    return output if out is None else write(out, output)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    x1, x2 = promote(x1, x2)
    require_float(x1, "cosine_similarity")
    if eps < 0:
        raise RuntimeError(f"eps must be non-negative, got: {eps}")
    # Broadcasting along `dim` changes a norm. Along the other axes it is left to the product.
    if x1.ndim != x2.ndim or (x1.ndim and x1.shape[dim] != x2.shape[dim]):
        x1, x2 = rt.broadcast_tensors(x1, x2)
    first, second = (x / floor_value(rt.norm(x, 2, dim, keepdim=True), eps) for x in (x1, x2))
    return (first * second).sum(dim)


def pairwise_distance(x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False) -> Tensor:
    return rt.norm(to_float(x1 - x2) + eps, p, -1, keepdim=keepdim)


def pdist(input: Tensor, p: float = 2) -> Tensor:
    if input.ndim != 2 or p < 0:
        raise RuntimeError(f"pdist needs a 2D tensor and a non-negative p, but got {input.ndim}D and {p}")
    first, second = np.triu_indices(input.shape[0], 1)
    differences = select(input, first, 0) - select(input, second, 0)
    if p == 0:
        # The norm of order 0 would leave the gradient unset, where a distance gives zeros.
        return differences.abs().sign().sum(1)
    if p != math.inf:
        return rt.norm(differences, p, 1)

    # Unlike a norm, this gives each of several largest differences the whole gradient.
    def backward(grad: Tensor, x: Tensor) -> Tensor:
        return grad.unsqueeze(1) * x.sign() * (x.abs() == x.abs().amax(1, keepdim=True))

    return with_gradient(lambda x: rt.norm(x, p, 1), backward, differences)
