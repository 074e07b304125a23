"""Triangular systems, and the Cholesky and LU factorisations that lead to them."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, from_array, named_result, op, sizes, to_array
from paddlify_rt.linalg._common import (
    Formula,
    LinAlgError,
    Tensors,
    adjoint,
    check_matrix,
    diagonal_of,
    is_complex,
    is_empty,
    leading_identity,
    on_host,
    require_eager,
    transposed,
)

_CholeskyEx = named_result("linalg_cholesky_ex", "L info")
_LuFactor = named_result("linalg_lu_factor", "LU pivots")
_LuFactorEx = named_result("linalg_lu_factor_ex", "LU pivots info")
_Lu = named_result("linalg_lu", "P L U")


def solve_broadcast(name: str, solver: Callable[[Tensor, Tensor], Tensor], A: Tensor, B: Tensor, left: bool) -> Tensor:
    """Solves A X = B, or X A = B, with a `solver` for the former that needs equal batch shapes."""
    check_matrix(name, A, square=True)
    check_matrix(name, B)
    if A.dtype != B.dtype:
        raise RuntimeError(f"{name}: A is {A.dtype} but B is {B.dtype}")
    if not left:
        return transposed(solve_broadcast(name, solver, transposed(A), transposed(B), True))
    if A.shape[-1] != B.shape[-2] and min(A.shape[-1], B.shape[-2]) >= 0:
        raise RuntimeError(f"{name}: the shapes {list(A.shape)} and {list(B.shape)} make no system")
    if A.ndim == 2 < B.ndim and not exporting():
        # One matrix for the whole batch: solve once, with all right sides as columns.
        stacked = rt.movedim(B, -2, 0)
        return rt.movedim(solver(A, stacked.flatten(1)).reshape(stacked.shape), 0, -2)
    if exporting():
        # Adding zeros broadcasts batch axes whose lengths are not known yet. Those for B come from A, because
        # Paddle's gradient for A is garbage unless B needs one too.
        return solver(A + paddle.zeros_like(B[..., :1, :1]), B + A[..., :1, :1] * 0)
    batch = tuple(rt.broadcast_shapes(A.shape[:-2], B.shape[:-2]))
    return solver(A.expand(batch + sizes(A)[-2:]), B.expand(batch + sizes(B)[-2:]))


def _substitute(A: Tensor, B: Tensor, upper: bool, unit: bool) -> Tensors:
    return (B.clone() if is_empty(B) else paddle.linalg.triangular_solve(A, B, upper, False, unit),)


def _substitute_backward(inputs: Tensors, outputs: Tensors, grads: Tensors, upper: bool, unit: bool) -> Tensors:
    (grad_b,) = _SUBSTITUTE(adjoint(inputs[0]), grads[0], upper=not upper, unit=unit)
    grad_a = -(grad_b @ adjoint(outputs[0]))
    return grad_a.triu(int(unit)) if upper else grad_a.tril(-int(unit)), grad_b


_SUBSTITUTE = Formula(_substitute, _substitute_backward)


@op
def solve_triangular(
    input: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    def solver(A: Tensor, rhs: Tensor) -> Tensor:
        # A right-hand solve arrives transposed.
        return _SUBSTITUTE(A, rhs, upper=upper == left, unit=unitriangular)[0]

    return solve_broadcast("linalg.solve_triangular", solver, input, B, left)


def no_failures(A: Tensor) -> Tensor:
    """LAPACK's status, zero, for each matrix."""
    return rt.zeros(sizes(A)[:-2], dtype=paddle.int32, device=None if exporting() else A.device)


def check_status(name: str, info: Tensor, problem: str) -> None:
    if exporting():
        return
    status = to_array(info).ravel()
    for index in np.flatnonzero(status)[:1]:
        raise LinAlgError(f"{name}: matrix {index} of the batch {problem} (at row {status[index]})")


def _cholesky_by_columns(A: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Factors up to the first pivot that is not positive, and tells its position as LAPACK does."""
    factors, info = np.tril(A), np.zeros(A.shape[:-2], np.int32)
    for index in np.ndindex(info.shape):
        L = factors[index]
        for j in range(len(L)):
            column = L[j:, j] - L[j:, :j] @ L[j, :j].conj()
            if not column[0].real > 0:
                L[j, j], info[index] = column[0].real, j + 1
                break
            column[0] = column[0].real
            L[j:, j] = column / np.sqrt(column[0])
    return factors, info


def _cholesky(A: Tensor, upper: bool) -> Tensors:
    if upper:
        L, info = _cholesky(adjoint(A), False)
        return adjoint(L), info
    if exporting():
        return paddle.linalg.cholesky(A), no_failures(A)
    if not (is_complex(A) or is_empty(A)):
        try:
            L = paddle.linalg.cholesky(A)
            if not bool(paddle.isnan(L).any()):
                return L, no_failures(A)
        except (ValueError, RuntimeError):
            pass  # Paddle does not say which matrix failed, or where
    return on_host(_cholesky_by_columns, A)


def _cholesky_backward(inputs: Tensors, outputs: Tensors, grads: Tensors, upper: bool) -> Tensors:
    L, grad = (adjoint(x) if upper else x for x in (outputs[0], grads[0]))
    lower = (adjoint(L) @ grad).tril()
    middle = solve_triangular(adjoint(L), (lower + adjoint(lower.tril(-1))) * 0.5, upper=True)
    return (solve_triangular(L, middle, upper=False, left=False),)


_CHOLESKY = Formula(_cholesky, _cholesky_backward)


@op
def cholesky_ex(input: Tensor, *, upper: bool = False, check_errors: bool = False) -> Any:
    check_matrix("linalg.cholesky", input, square=True)
    L, info = _CHOLESKY(input, upper=upper)
    if check_errors:
        check_status("linalg.cholesky", info, "is not positive-definite")
    return _CholeskyEx(L, info)


@op
def cholesky(input: Tensor, *, upper: bool = False) -> Tensor:
    return cholesky_ex(input, upper=upper, check_errors=True).L


def permutation_matrix(pivots: Tensor, like: Tensor) -> Tensor:
    """P of A = P L U, from LAPACK's list of row swaps, which counts from one."""
    require_eager("an LU permutation")
    rows, swaps = like.shape[-2], to_array(pivots)
    if ((swaps < 1) | (swaps > rows)).any():
        raise RuntimeError(f"LU pivots must lie between 1 and {rows}")
    order = np.broadcast_to(np.arange(rows), (*swaps.shape[:-1], rows)).copy()
    for row in range(swaps.shape[-1]):
        other = swaps[..., row, None] - 1
        moved = np.take_along_axis(order, other, -1)
        np.put_along_axis(order, other, order[..., row, None].copy(), -1)
        order[..., row, None] = moved
    return cast(from_array(np.arange(rows)[:, None] == order[..., None, :], like=like), like.dtype)


def unpack_factors(LU: Tensor) -> tuple[Tensor, Tensor]:
    rank = min(LU.shape[-2:])
    return LU[..., :rank].tril(-1) + leading_identity(LU, rank), LU[..., :rank, :].triu()


def _lu(A: Tensor) -> Tensors:
    if is_empty(A):
        pivots = rt.ones((*A.shape[:-2], min(A.shape[-2:])), dtype=paddle.int32, device=A.device)
        return A.clone(), pivots, no_failures(A)
    if A.ndim > 6:  # Paddle's kernel stops at six dimensions.
        return [part.unflatten(0, sizes(A)[:-2]) for part in _lu(A.flatten(0, -3))]
    LU, pivots, info = paddle.linalg.lu(A, get_infos=True)
    return LU, pivots, info.reshape(sizes(A)[:-2])


def _lu_backward(inputs: Tensors, outputs: Tensors, grads: Tensors) -> Tensors:
    (LU, pivots, _), grad = outputs, grads[0]
    rows, columns = LU.shape[-2:]
    rank = min(rows, columns)
    L, U = unpack_factors(LU[..., :rank, :rank])
    grad_l = grad_u = grad[..., :rank, :rank]
    # The part outside the leading square is a triangular solve against that square's factors.
    if columns > rank:
        rest = solve_triangular(adjoint(L), grad[..., rank:], upper=True)
        grad_l = grad_l - rest @ adjoint(LU[..., rank:])
    elif rows > rank:
        rest = solve_triangular(adjoint(U), grad[..., rank:, :], upper=False, left=False)
        grad_u = grad_u - adjoint(LU[..., rank:, :]) @ rest
    inner = (adjoint(L) @ grad_l.tril(-1)).tril(-1) + (grad_u.triu() @ adjoint(U)).triu()
    result = solve_triangular(adjoint(U), solve_triangular(adjoint(L), inner, upper=True), upper=False, left=False)
    if rows != columns:
        result = rt.cat([result, rest], -1 if columns > rank else -2)
    return (permutation_matrix(pivots, LU) @ result,)


_LU = Formula(_lu, _lu_backward)


@op
def lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False) -> Any:
    check_matrix("linalg.lu_factor", A)
    if not pivot:
        raise UnsupportedError("an LU factorisation without pivoting is not implemented")
    result = _LuFactorEx(*_LU(A))
    if check_errors:
        check_status("linalg.lu_factor", result.info, "is singular")
    return result


@op
def lu_factor(A: Tensor, *, pivot: bool = True) -> Any:
    return _LuFactor(*lu_factor_ex(A, pivot=pivot, check_errors=True)[:2])


@op
def lu(A: Tensor, *, pivot: bool = True) -> Any:
    LU, pivots, _ = lu_factor_ex(A, pivot=pivot)
    return _Lu(permutation_matrix(pivots, LU), *unpack_factors(LU))


_adjoint = adjoint  # lu_solve has a parameter of this name


@op
def lu_solve(LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False) -> Tensor:
    check_matrix("linalg.lu_solve", LU, square=True)
    if list(pivots.shape) != list(LU.shape[:-1]):
        raise RuntimeError(f"linalg.lu_solve: pivots of shape {list(pivots.shape)} do not fit {list(LU.shape)}")
    if not left:
        return _adjoint(lu_solve(LU, pivots, _adjoint(B), adjoint=not adjoint))
    P = permutation_matrix(pivots, LU)
    if adjoint:
        halfway = solve_triangular(_adjoint(LU), B, upper=False)
        return P @ solve_triangular(_adjoint(LU), halfway, upper=True, unitriangular=True)
    return solve_triangular(LU, solve_triangular(LU, transposed(P) @ B, upper=False, unitriangular=True), upper=True)


def signed_pivots(A: Tensor) -> tuple[Tensor, Tensor]:
    """The sign of the row permutation and the diagonal of U: the factors of the determinant."""
    LU, pivots, _ = _lu(A)
    unmoved = paddle.cumsum(paddle.ones_like(pivots), -1)
    swaps = cast(cast(pivots, paddle.int64) != cast(unmoved, paddle.int64), paddle.int64).sum(-1)
    return cast(1 - 2 * (swaps % 2), A.dtype), diagonal_of(LU)
