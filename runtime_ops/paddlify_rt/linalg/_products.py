"""Products, powers and the exponential of matrices."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, exporting, op, sizes, wrap_dim
from paddlify_rt.linalg._common import check_matrix, conjugate, identity_like, is_empty
from paddlify_rt.linalg._inverses import inv

# At a norm of at most one, the Taylor series of exp reaches float64 accuracy with this many terms.
_TAYLOR_TERMS = 18


@op
def cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    if input.ndim != other.ndim or input.dtype != other.dtype:
        raise RuntimeError("linalg.cross: the operands need the same dtype and number of dimensions")
    axis = wrap_dim(dim, input.ndim)
    if input.shape[axis] != 3 or other.shape[axis] != 3:
        raise RuntimeError(f"linalg.cross: dimension {dim} must have length 3")
    # Not Paddle's kernel, which crashes in a second derivative.
    (a, b, c), (x, y, z) = rt.unbind(input, axis), rt.unbind(other, axis)
    return rt.stack([b * z - c * y, c * x - a * z, a * y - b * x], axis)


@op
def vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    return (conjugate(x) * y).sum(dim)


@op
def multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    if len(tensors) < 2:
        raise RuntimeError("linalg.multi_dot: expected at least 2 tensors")
    if any(x.ndim != 2 for x in tensors[1:-1]) or {tensors[0].ndim, tensors[-1].ndim} - {1, 2}:
        raise RuntimeError("linalg.multi_dot: expected matrices, of which the first and last may be vectors")
    edges = [1 if tensors[0].ndim == 1 else tensors[0].shape[0], *(x.shape[0] for x in tensors[1:])]
    edges = [abs(edge) for edge in (*edges, 1 if tensors[-1].ndim == 1 else tensors[-1].shape[1])]

    @functools.cache
    def cheapest(start: int, stop: int) -> tuple[int, int]:
        """The least cost of multiplying tensors[start:stop], and where to split for it."""
        options = (
            (cheapest(start, cut)[0] + cheapest(cut, stop)[0] + edges[start] * edges[cut] * edges[stop], cut)
            for cut in range(start + 1, stop)
        )
        return min(options, default=(0, start))

    def product(start: int, stop: int) -> Tensor:
        cut = cheapest(start, stop)[1]
        return tensors[start] if stop - start == 1 else rt.matmul(product(start, cut), product(cut, stop))

    return product(0, len(tensors))


@op
def matrix_power(input: Tensor, n: int) -> Tensor:
    if input.ndim < 2 or input.shape[-1] != input.shape[-2]:
        raise RuntimeError(f"linalg.matrix_power: expected square matrices, got shape {list(input.shape)}")
    n = operator.index(n)
    if n == 0:
        # Through `where`, so that the input still gets its gradient of zero.
        return rt.where(rt.ones_like(input, dtype=paddle.bool), identity_like(input).expand(sizes(input)), input)
    if n < 0:
        return matrix_power(inv(input), -n)
    if n == 1:
        return input.clone()
    half = matrix_power(input, n // 2)
    return half @ half @ input if n % 2 else half @ half


@op
def matrix_exp(input: Tensor) -> Tensor:
    """Scaling and squaring, in double precision because each squaring doubles the error."""
    if input.dtype in (paddle.float16, paddle.bfloat16):
        return cast(matrix_exp(cast(input, paddle.float32)), input.dtype)
    check_matrix("linalg.matrix_exp", input, square=True)
    if exporting():
        return paddle.linalg.matrix_exp(input)
    if is_empty(input):
        return input.clone()
    A = cast(input, rt.promote_types(input.dtype, paddle.float64))
    norms = rt.amax(A.detach().abs().sum(-2, keepdim=True), -1, keepdim=True)
    squarings = rt.where(rt.isfinite(norms), rt.clamp(norms, min=1.0).log2().ceil(), 0.0)
    A = A * (0.5**squarings)
    result = identity = identity_like(A)
    for term in range(_TAYLOR_TERMS, 0, -1):
        result = identity + (A @ result) / term
    for done in range(math.ceil(float(rt.max(squarings)))):
        result = result @ rt.where(squarings > done, result, identity)
    return cast(result, input.dtype)


def vander(x: Tensor, *, N: int | None = None) -> Tensor:
    x = x if x.ndim else x.unsqueeze(0)
    count = x.shape[-1] if N is None else N
    if count < 2:
        raise RuntimeError("linalg.vander: N must be greater than 1")
    x = x if x.is_floating_point() or x.is_complex() else cast(x, paddle.int64)
    powers = [rt.ones_like(x)]
    for _ in range(count - 1):
        powers.append(powers[-1] * x)
    return rt.stack(powers, -1)


def diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    return rt.diagonal(A, offset, dim1, dim2)


@op
def matmul(input: Tensor, other: Tensor) -> Tensor:
    return rt.matmul(input, other)
