"""The top-level and method spellings of linear algebra, over `linalg`, and statistics of rows."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt import linalg
from paddlify_rt._core import Tensor, autocast, cast, exporting, kernels, named_result, op, promote, sizes, to_array
from paddlify_rt.linalg._common import (
    Formula,
    Tensors,
    adjoint,
    check_matrix,
    diagonal_of,
    identity_like,
    independent_of,
    on_host_without_gradient,
    transposed,
)
from paddlify_rt.linalg._reflectors import multiply_by_reflectors
from paddlify_rt.linalg._triangular import permutation_matrix, unpack_factors

__all__ = [
    "cdist",
    "chain_matmul",
    "cholesky",
    "cholesky_inverse",
    "cholesky_solve",
    "corrcoef",
    "cov",
    "cross",
    "det",
    "geqrf",
    "inverse",
    "kron",
    "logdet",
    "lu",
    "lu_solve",
    "lu_unpack",
    "matrix_exp",
    "matrix_power",
    "orgqr",
    "ormqr",
    "pinverse",
    "qr",
    "slogdet",
    "svd",
    "triangular_solve",
]

_Svd = named_result("svd", "U S V")
_Qr = named_result("qr", "Q R")
_Geqrf = named_result("geqrf", "a tau")
_Slogdet = named_result("slogdet", "sign logabsdet")
_TriangularSolve = named_result("triangular_solve", "solution cloned_coefficient")
_LuUnpack = named_result("lu_unpack", "P L U")

# Beyond this many rows, torch computes Euclidean distances through a matrix product.
_DIRECT_DISTANCE_ROWS = 25
_DISTANCE_MODES = ("use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist")


@op(method=True)
def inverse(input: Tensor) -> Tensor:
    return linalg.inv(input)


@op(method=True)
def pinverse(input: Tensor, rcond: float = 1e-15) -> Tensor:
    return linalg.pinv(input, rcond)


@op(method=True)
def det(input: Tensor) -> Tensor:
    return linalg.det(input)


@op(method=True)
def slogdet(input: Tensor) -> Any:
    return _Slogdet(*linalg.slogdet(input))


@op(method=True)
def logdet(input: Tensor) -> Tensor:
    sign, magnitude = linalg.slogdet(input)
    return sign.log() + magnitude if input.is_complex() else rt.where(sign == -1, math.nan, magnitude)


@op(method=True)
def matrix_exp(input: Tensor) -> Tensor:
    return linalg.matrix_exp(input)


@op(method=True)
def matrix_power(input: Tensor, n: int) -> Tensor:
    return linalg.matrix_power(input, n)


@op
def chain_matmul(*matrices: Tensor) -> Tensor:
    return matrices[0].clone() if len(matrices) == 1 else linalg.multi_dot(matrices)


@op(method=True)
def svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> Any:
    U, S, Vh = linalg.svd(input, full_matrices=not (some and compute_uv))
    return _Svd(U, S, adjoint(Vh)) if compute_uv else _Svd(rt.zeros_like(U), S, rt.zeros_like(Vh))


# torch 2.16 has removed `qr` and `cholesky`. Older programs still call them, and get what they meant.
@op(method=True)
def qr(input: Tensor, some: bool = True) -> Any:
    return _Qr(*linalg.qr(input, "reduced" if some else "complete"))


@op(method=True)
def cholesky(input: Tensor, upper: bool = False) -> Tensor:
    return linalg.cholesky(input, upper=upper)


def _reflectors(A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if A.size == 0:
        return A, np.zeros((*A.shape[:-2], min(A.shape[-2:])), A.dtype)
    packed, tau = np.linalg.qr(A, mode="raw")
    return packed.swapaxes(-1, -2), tau


@op(method=True)
def geqrf(input: Tensor) -> Any:
    check_matrix("geqrf", input)
    return _Geqrf(*on_host_without_gradient("geqrf", _reflectors, input))


@op(method=True)
def orgqr(input: Tensor, input2: Tensor) -> Tensor:
    return linalg.householder_product(input, input2)


@op(method=True)
def ormqr(input: Tensor, input2: Tensor, input3: Tensor, left: bool = True, transpose: bool = False) -> Tensor:
    return multiply_by_reflectors(input, input2, input3, left, transpose)


@op(method=True)
def cholesky_solve(input: Tensor, input2: Tensor, upper: bool = False) -> Tensor:
    L = adjoint(input2) if upper else input2
    return linalg.solve_triangular(adjoint(L), linalg.solve_triangular(L, input, upper=False), upper=True)


def _cholesky_inverse_backward(inputs: Tensors, outputs: Tensors, grads: Tensors) -> Tensors:
    # As in torch, the triangle that was not read gets a gradient too.
    return (-(outputs[0] @ (grads[0] + adjoint(grads[0])) @ outputs[0] @ inputs[0]),)


_CHOLESKY_INVERSE = Formula(lambda L: (cholesky_solve(identity_like(L), L),), _cholesky_inverse_backward)


@op(method=True)
def cholesky_inverse(input: Tensor, upper: bool = False) -> Tensor:
    check_matrix("cholesky_inverse", input, square=True)
    return _CHOLESKY_INVERSE(adjoint(input) if upper else input)[0]


@op(method=True)
def triangular_solve(
    input: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Any:
    X = linalg.solve_triangular(
        transposed(A) if transpose else A, input, upper=upper != transpose, unitriangular=unitriangular
    )
    copy = A.expand(sizes(X)[:-2] + sizes(A)[-2:]).clone()
    return _TriangularSolve(X, independent_of(copy, input) if A.stop_gradient else copy)


@op(method=True)
def lu(A: Tensor, pivot: bool = True, get_infos: bool = False) -> tuple[Tensor, ...]:
    return tuple(linalg.lu_factor_ex(A, pivot=pivot))[: 3 if get_infos else 2]


@op(method=True)
def lu_solve(input: Tensor, LU_data: Tensor, LU_pivots: Tensor) -> Tensor:
    return linalg.lu_solve(LU_data, LU_pivots, input)


@op
def lu_unpack(LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True) -> Any:
    P = permutation_matrix(LU_pivots, LU_data) if unpack_pivots else LU_data.new_empty(0)
    return _LuUnpack(P, *(unpack_factors(LU_data) if unpack_data else (LU_data.new_empty(0), LU_data.new_empty(0))))


@op(method=True)
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    if dim is None:
        if 3 not in input.shape:
            raise RuntimeError("cross: no dimension has length 3")
        dim = list(input.shape).index(3)
    return linalg.cross(input, other, dim=dim)


@op(method=True)
def kron(input: Tensor, other: Tensor) -> Tensor:
    input, other = promote(input, other)
    rank = max(input.ndim, other.ndim)
    left, right = ((1,) * (rank - x.ndim) + sizes(x) for x in (input, other))
    blocks = input.reshape([n for size in left for n in (size, 1)]) * other.reshape(
        [n for size in right for n in (1, size)]
    )
    return blocks.reshape([outer * inner for outer, inner in zip(left, right)])


@op
def _lengths(differences: Tensor, p: float) -> Tensor:
    # The norm of order 0 would leave the gradient unset, where a distance gives zeros.
    return linalg.vector_norm(differences, p, -1) if p else differences.abs().sign().sum(-1)


@autocast.full_precision
def cdist(x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = _DISTANCE_MODES[0]) -> Tensor:
    if compute_mode not in _DISTANCE_MODES:
        raise ValueError(f"cdist: {compute_mode!r} is not a compute_mode")
    if min(x1.ndim, x2.ndim) < 2 or x1.shape[-1] != x2.shape[-1] or x1.dtype != x2.dtype or p < 0:
        raise RuntimeError("cdist needs p >= 0 and two sets of rows with the same length and dtype")
    if 0 in (x1.shape[-2], x2.shape[-2]):
        # Paddle crashes in the second derivative of an empty difference.
        return kernels.blank([*rt.broadcast_shapes(x1.shape[:-2], x2.shape[:-2]), x1.shape[-2], x2.shape[-2]], x1, x2)
    few_rows = all(0 <= x.shape[-2] <= _DIRECT_DISTANCE_ROWS for x in (x1, x2))
    if p != 2 or compute_mode == _DISTANCE_MODES[2] or (few_rows and compute_mode == _DISTANCE_MODES[0]):
        return _lengths(x1.unsqueeze(-2) - x2.unsqueeze(-3), p)
    # One product of padded rows, as in torch, so that near ties round the same way.
    squares1, squares2 = ((x * x).sum(-1, keepdim=True) for x in (x1, x2))
    left = rt.cat([x1 * -2, squares1, rt.ones_like(squares1)], -1)
    squared = left @ transposed(rt.cat([x2, rt.ones_like(squares2), squares2], -1))
    # Coinciding points get a gradient of zero, not the infinite slope of the root.
    touching = squared <= 0
    return rt.where(touching, 0.0, rt.where(touching, 1.0, squared).sqrt())


def _check_weights(name: str, weights: Tensor, count: int, floating: bool) -> None:
    if list(weights.shape) not in ([count], []) or weights.is_floating_point() != floating:
        raise RuntimeError(f"cov: {name} needs one {'float' if floating else 'integer'} for each observation")
    if not exporting() and np.any(to_array(weights) < 0):
        raise RuntimeError(f"cov: {name} cannot be negative")


@op(method=True)
def cov(
    input: Tensor, *, correction: int = 1, fweights: Tensor | None = None, aweights: Tensor | None = None
) -> Tensor:
    if input.ndim > 2 or input.dtype == paddle.bool:
        raise RuntimeError("cov needs numbers in at most 2 dimensions")
    rows = input if input.ndim == 2 else input.reshape(1, -1)
    rows = rows if rows.is_floating_point() or rows.is_complex() else cast(rows, rt.get_default_dtype())
    if aweights is not None and aweights.requires_grad and rows.dtype == aweights.dtype == paddle.float32:
        # The gradient of a weight is a difference of nearly equal terms.
        return cov(rows.double(), correction=correction, fweights=fweights, aweights=aweights.double()).float()
    # The weights are summed in their own dtype, as in torch.
    weights = rows.new_ones(sizes(rows)[1], dtype=paddle.int64)
    for name, given in (("fweights", fweights), ("aweights", aweights)):
        if given is not None:
            _check_weights(name, given, rows.shape[1], floating=given is aweights)
            weights = weights * given
    total = weights.sum()
    freedom = total - (correction if aweights is None else correction * (weights * aweights).sum() / total)
    centred = rows - (rows * weights).sum(1, keepdim=True) / total
    return ((centred @ adjoint(centred * weights)) / rt.clamp(freedom, min=0)).squeeze()


@op(method=True)
def corrcoef(input: Tensor) -> Tensor:
    covariance = cov(input)
    if covariance.ndim == 0:
        return covariance / covariance
    deviation = diagonal_of(covariance).real.sqrt()
    result = covariance / deviation.unsqueeze(1) / deviation
    if result.is_complex():
        return rt.complex(rt.clamp(result.real, -1, 1), rt.clamp(result.imag, -1, 1))
    return rt.clamp(result, -1, 1)
