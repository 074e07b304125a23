"""Bunch and Kaufman's LDL factorisation, in LAPACK's packed form, which kernels/linalg/paddlify_linalg.h describes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import paddle

from paddlify_rt._core import Tensor, cast, named_result, native, op, sizes
from paddlify_rt._core.dtypes import INTEGER, KIND
from paddlify_rt._core.gradients import without_derivative
from paddlify_rt._core.sizes import broadcast_sizes, rank
from paddlify_rt._kernels import calls
from paddlify_rt.linalg._common import Tensors, check_kernel_matrix, is_empty
from paddlify_rt.linalg._triangular import check_status, no_failures

_LdlFactor = named_result("linalg_ldl_factor", "LD pivots")
_LdlFactorEx = named_result("linalg_ldl_factor_ex", "LD pivots info")


def _composition() -> Any:
    from paddlify_rt.linalg import _indefinite_composed

    return _indefinite_composed


def _factor(A: Tensor, hermitian: bool) -> Tensors:
    shape = sizes(A)
    if is_empty(A):
        return A.new_zeros(shape), A.new_zeros(shape[:-1], dtype=paddle.int32), no_failures(A)
    if len(shape) > calls.MOST_AXES:
        results = _factor(A.detach().flatten(0, -3), hermitian)
        return [result.reshape(shape[: len(shape) - place]) for place, result in enumerate(results)]
    if not calls.reaches(A):
        return _composition().factor(A, hermitian)
    results = calls.empty(shape, A), calls.empty(shape[:-1], A, paddle.int32), calls.empty(shape[:-2], A, paddle.int32)
    calls.launch("ldl_factor", calls.dense(A), hermitian, *results)
    return results


def _checked_factor(A: Tensor, hermitian: bool, check_errors: bool) -> Tensors:
    check_kernel_matrix("linalg.ldl_factor", A, square=True)
    LD, pivots, info = _factor(A, bool(hermitian))
    if check_errors:
        check_status("linalg.ldl_factor", info, "is singular")
    return without_derivative("linalg.ldl_factor", LD, A), pivots, info


@op
def ldl_factor_ex(input: Tensor, *, hermitian: bool = False, check_errors: bool = False) -> Any:
    return _LdlFactorEx(*_checked_factor(input, hermitian, check_errors))


@op
def ldl_factor(input: Tensor, *, hermitian: bool = False) -> Any:
    return _LdlFactor(*_checked_factor(input, hermitian, True)[:2])


def _spread(x: Tensor, batch: Sequence[Any], axes: int) -> Tensor:
    return x.detach().expand((*batch, *sizes(x)[-axes:]))


def _solve_by_kernel(LD: Tensor, pivots: Tensor, B: Tensor, hermitian: bool) -> Tensor:
    if pivots.dtype is not paddle.int32:
        # A pivot that is out of range must stay so in 32 bits.
        pivots = cast(cast(pivots, paddle.int64).clamp(-(2**31), 2**31 - 1), paddle.int32)
    X = calls.empty(native.eager_shape(B), B)
    calls.launch("ldl_solve", calls.dense(LD), calls.dense(pivots), calls.dense(B), hermitian, X)
    return X


def _solve(LD: Tensor, pivots: Tensor, B: Tensor, hermitian: bool) -> Tensor:
    by_kernel = calls.reaches(B)
    if by_kernel and rank(LD) == rank(B) == 2 and not is_empty(B):
        return _solve_by_kernel(LD, pivots, B, hermitian)
    batch, own_batch = sizes(B)[:-2], sizes(LD)[:-2]
    # The kernel shares a single factorisation among a batch without copying it.
    if not by_kernel or (own_batch != batch and (math.prod(own_batch) != 1 or len(own_batch) > len(batch))):
        batch = broadcast_sizes(own_batch, batch)
        LD, pivots, B = _spread(LD, batch, 2), _spread(pivots, batch, 1), _spread(B, batch, 2)
    if is_empty(B):
        return B.new_zeros(sizes(B))
    if B.ndim > calls.MOST_AXES:
        LD, pivots, flat = (x.detach().reshape(-1, *sizes(x)[-axes:]) for x, axes in ((LD, 2), (pivots, 1), (B, 2)))
        return _solve(LD, pivots, flat, hermitian).reshape(sizes(B))
    return (_solve_by_kernel if by_kernel else _composition().solve)(LD, pivots, B, hermitian)


@op
def ldl_solve(LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: bool = False) -> Tensor:
    check_kernel_matrix("linalg.ldl_solve", LD, square=True)
    if B.dtype is not LD.dtype or KIND[pivots.dtype] != INTEGER:
        found = ", ".join(str(operand.dtype) for operand in (LD, pivots, B))
        raise RuntimeError(f"linalg.ldl_solve: expected integer pivots and matrices of one dtype, got {found}")
    shape = sizes(LD)
    if sizes(pivots) != shape[:-1] or sizes(B)[-2:-1] != shape[-1:]:
        found = ", ".join(str(list(operand.shape)) for operand in (LD, pivots, B))
        raise RuntimeError(f"linalg.ldl_solve: the shapes {found} make no system")
    return without_derivative("linalg.ldl_solve", _solve(LD, pivots, B, bool(hermitian)), LD, B)
