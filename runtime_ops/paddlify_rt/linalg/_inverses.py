"""General square systems: solutions, inverses and determinants."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, exporting, named_result, op, sizes
from paddlify_rt.linalg._common import (
    Formula,
    Tensors,
    adjoint,
    check_matrix,
    conjugate,
    identity_like,
    is_complex,
    is_empty,
    scale_columns,
)
from paddlify_rt.linalg._triangular import (
    check_status,
    lu_factor_ex,
    lu_solve,
    no_failures,
    signed_pivots,
    solve_broadcast,
)

_SolveEx = named_result("linalg_solve_ex", "result info")
_InvEx = named_result("linalg_inv_ex", "inverse info")
_Slogdet = named_result("linalg_slogdet", "sign logabsdet")


def _solve(A: Tensor, B: Tensor) -> Tensors:
    if exporting():
        return paddle.linalg.solve(A, B), no_failures(A)
    if not (is_complex(A) or is_empty(B)):
        try:
            return paddle.linalg.solve(A, B), no_failures(A)
        except (ValueError, RuntimeError):
            pass  # Paddle refuses NaN, and does not say which matrix is singular
    LU, pivots, info = lu_factor_ex(A)
    return lu_solve(LU, pivots, B), info


def _solve_backward(inputs: Tensors, outputs: Tensors, grads: Tensors) -> Tensors:
    grad_b = _SOLVE(adjoint(inputs[0]), grads[0])[0]
    return -(grad_b @ adjoint(outputs[0])), grad_b


_SOLVE = Formula(_solve, _solve_backward)


def is_vector_side(A: Tensor, B: Tensor) -> bool:
    return B.ndim == 1 or list(B.shape) == list(A.shape[:-1])


def _solve_with_status(A: Tensor, B: Tensor, left: bool) -> tuple[Tensor, Tensor]:
    """The status is for the broadcast batch of matrices."""
    statuses = []

    def solver(matrix: Tensor, rhs: Tensor) -> Tensor:
        solution, info = _SOLVE(matrix, rhs)
        statuses.append(info)
        return solution

    vector = is_vector_side(A, B)
    X = solve_broadcast("linalg.solve", solver, A, B.unsqueeze(-1) if vector else B, left)
    return X.squeeze(-1) if vector else X, statuses[0]


@op
def solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    X, info = _solve_with_status(A, B, left)
    check_status("linalg.solve", info, "is singular")
    return X


@op
def solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False) -> Any:
    X, _ = _solve_with_status(A, B, left)
    info = lu_factor_ex(A.detach()).info
    if check_errors:
        check_status("linalg.solve_ex", info, "is singular")
    return _SolveEx(X, info)


def _invert(A: Tensor) -> Tensors:
    if exporting():
        return paddle.linalg.inv(A), no_failures(A)
    return _solve(A, identity_like(A).expand(sizes(A)))


def _invert_backward(inputs: Tensors, outputs: Tensors, grads: Tensors) -> Tensors:
    return (-(adjoint(outputs[0]) @ grads[0] @ adjoint(outputs[0])),)


_INVERT = Formula(_invert, _invert_backward)


@op
def inv_ex(A: Tensor, *, check_errors: bool = False) -> Any:
    check_matrix("linalg.inv", A, square=True)
    result = _InvEx(*_INVERT(A))
    if check_errors:
        check_status("linalg.inv", result.info, "is singular")
    return result


@op
def inv(A: Tensor) -> Tensor:
    return inv_ex(A, check_errors=True).inverse


def _det(A: Tensor) -> Tensors:
    sign, pivots = signed_pivots(A)
    return (sign * rt.prod(pivots, -1),)


def _det_backward(inputs: Tensors, outputs: Tensors, grads: Tensors) -> Tensors:
    (A,), (determinant,) = inputs, outputs
    if not bool((determinant == 0).any()):
        cofactors = adjoint(_INVERT(A)[0]) * conjugate(determinant)[..., None, None]
    else:
        # A singular matrix has cofactors too: each singular value is replaced by the product of the others.
        U, S, Vh = rt.linalg.svd(A)
        others = rt.prod(rt.where(identity_like(S.unsqueeze(-2)) == 1, 1.0, S.unsqueeze(-2)), -1)
        cofactors = (scale_columns(U, others) @ Vh) * conjugate(det(U @ Vh))[..., None, None]
    return (cofactors * grads[0][..., None, None],)


_DET = Formula(_det, _det_backward)


@op
def det(A: Tensor) -> Tensor:
    check_matrix("linalg.det", A, square=True)
    return _DET(A)[0]


def _slogdet(A: Tensor) -> Tensors:
    # Not Paddle's kernel: it takes the logarithm of a determinant that may have overflowed.
    sign, pivots = signed_pivots(A)
    return sign * rt.prod(rt.sgn(pivots), -1), pivots.abs().log().sum(-1)


def _slogdet_backward(inputs: Tensors, outputs: Tensors, grads: Tensors) -> Tensors:
    (A,), (sign, magnitude), (grad_sign, weight) = inputs, outputs, grads
    if weight is None:
        weight = paddle.zeros_like(magnitude)
    if is_complex(A) and grad_sign is not None:
        weight = rt.complex(weight, paddle.imag(grad_sign * conjugate(sign)))
    return (adjoint(_INVERT(A)[0]) * weight[..., None, None],)


_SLOGDET = Formula(_slogdet, _slogdet_backward)


@op
def slogdet(A: Tensor) -> Any:
    check_matrix("linalg.slogdet", A, square=True)
    return _Slogdet(*_SLOGDET(A))


@op
def tensorinv(input: Tensor, ind: int = 2) -> Tensor:
    leading, trailing = list(input.shape[:ind]), list(input.shape[ind:])
    if ind <= 0 or math.prod(leading) != math.prod(trailing):
        raise RuntimeError(f"linalg.tensorinv: ind={ind} does not split {list(input.shape)} into a square")
    return inv(input.reshape(math.prod(leading), math.prod(leading))).reshape(trailing + leading)


@op
def tensorsolve(input: Tensor, other: Tensor, dims: Sequence[int] | None = None) -> Tensor:
    if dims:
        input = rt.movedim(input, tuple(dims), tuple(range(-len(dims), 0)))
    unknowns = list(input.shape[other.ndim :])
    count = math.prod(unknowns)
    if count != math.prod(other.shape):
        raise RuntimeError(f"linalg.tensorsolve: {list(input.shape)} and {list(other.shape)} make no square system")
    return solve(input.reshape(count, count), other.reshape(count)).reshape(unknowns)
