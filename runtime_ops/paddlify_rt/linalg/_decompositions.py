"""QR, singular value and eigenvalue decompositions."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, named_result, op
from paddlify_rt.linalg._common import (
    Formula,
    LinAlgError,
    Tensors,
    adjoint,
    all_finite,
    check_matrix,
    conjugate,
    diagonal_of,
    identity_like,
    is_complex,
    is_empty,
    on_host,
    or_zeros,
    real_part,
    scale_columns,
)
from paddlify_rt.linalg._inverses import solve
from paddlify_rt.linalg._triangular import solve_triangular

_Qr = named_result("linalg_qr", "Q R")
_Svd = named_result("linalg_svd", "U S Vh")
_Eigh = named_result("linalg_eigh", "eigenvalues eigenvectors")
_Eig = named_result("linalg_eig", "eigenvalues eigenvectors")


def _require_finite(name: str, A: Tensor) -> None:
    # LAPACK's argument check would end the process.
    if not all_finite(A):
        raise LinAlgError(f"{name}: the input holds infinities or NaN")


def _off_diagonal_ratio(numerator: Tensor, values: Tensor) -> Tensor:
    """numerator[i, j] / (values[j] - values[i]), and zero on the diagonal."""
    gaps = values.unsqueeze(-2) - values.unsqueeze(-1)
    identity = identity_like(gaps)
    return numerator * (1 - identity) / (gaps + identity)


def _qr(A: Tensor, mode: str) -> Tensors:
    mode = "complete" if mode == "complete" else "reduced"
    return on_host(np.linalg.qr, A, mode=mode) if is_empty(A) else paddle.linalg.qr(A, mode)


def _qr_backward(inputs: Tensors, outputs: Tensors, grads: Tensors, mode: str) -> Tensors:
    (A,), (Q, R) = inputs, outputs
    rows, columns = A.shape[-2:]
    if mode == "r" or (mode == "complete" and rows > columns):
        raise RuntimeError(f"linalg.qr has no gradient in mode {mode!r} for this shape; use mode 'reduced'")
    grad_q, grad_r = map(or_zeros, grads, outputs)
    rest = []
    if columns > rows:
        # The columns beyond the leading square are only projected onto Q.
        rest = [Q @ grad_r[..., rows:]]
        grad_q = grad_q + A[..., rows:] @ adjoint(grad_r[..., rows:])
        R, grad_r = R[..., :rows], grad_r[..., :rows]
    mixed = grad_r @ adjoint(R) - adjoint(Q) @ grad_q
    hermitian = mixed.triu(1) + adjoint(mixed.triu(1)) + identity_like(mixed) * real_part(mixed)
    leading = solve_triangular(adjoint(R), grad_q + Q @ hermitian, upper=False, left=False)
    return (rt.cat([leading, *rest], -1),)


_QR = Formula(_qr, _qr_backward)


@op
def qr(A: Tensor, mode: str = "reduced") -> Any:
    check_matrix("linalg.qr", A)
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"linalg.qr: mode is 'reduced', 'complete' or 'r', not {mode!r}")
    Q, R = _QR(A, mode=mode)
    return _Qr(Q.flatten()[:0] if mode == "r" else Q, R)


def _svd(A: Tensor, full: bool) -> Tensors:
    if is_empty(A):
        return on_host(np.linalg.svd, A, full_matrices=full)
    _require_finite("linalg.svd", A)
    return paddle.linalg.svd(A, full)


def _svd_backward(inputs: Tensors, outputs: Tensors, grads: Tensors, full: bool) -> Tensors:
    S = outputs[1]
    rank = S.shape[-1]
    U, Vh = outputs[0][..., :rank], outputs[2][..., :rank, :]
    result = scale_columns(U, or_zeros(grads[1], S)) @ Vh
    if grads[0] is None and grads[2] is None:
        return (result,)
    grad_u, grad_vh = or_zeros(grads[0], U)[..., :rank], or_zeros(grads[2], Vh)[..., :rank, :]
    left, right = adjoint(U) @ grad_u, Vh @ adjoint(grad_vh)
    skew_left, skew_right = left - adjoint(left), right - adjoint(right)
    inner = _off_diagonal_ratio(scale_columns(skew_left, S) + S.unsqueeze(-1) * skew_right, S * S)
    if is_complex(U):
        inner = inner + scale_columns(identity_like(inner), diagonal_of(skew_left) / (2 * S))
    result = result + U @ inner @ Vh
    # What falls outside the span of the singular vectors.
    if U.shape[-2] > rank and grads[0] is not None:
        result = result + scale_columns(grad_u - U @ left, 1 / S) @ Vh
    if Vh.shape[-1] > rank and grads[2] is not None:
        result = result + scale_columns(U, 1 / S) @ (grad_vh - adjoint(right) @ Vh)
    return (result,)


_SVD = Formula(_svd, _svd_backward)


@op
def svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> Any:
    """`driver` only chooses among cuSOLVER's methods for the same decomposition, so Paddle's choice stands."""
    check_matrix("linalg.svd", A)
    return _Svd(*_SVD(A, full=bool(full_matrices)))


@op
def svdvals(A: Tensor, *, driver: str | None = None) -> Tensor:
    return svd(A, False, driver=driver).S


def _eigh(A: Tensor, triangle: str) -> Tensors:
    if is_empty(A):
        return on_host(np.linalg.eigh, A)
    try:
        return paddle.linalg.eigh(A, triangle)
    except RuntimeError as error:
        raise LinAlgError("linalg.eigh: the iteration did not converge") from error


def _eigh_backward(inputs: Tensors, outputs: Tensors, grads: Tensors, triangle: str) -> Tensors:
    values, V = outputs
    result = scale_columns(V, or_zeros(grads[0], values))
    if grads[1] is not None:
        rotation = adjoint(V) @ grads[1]
        result = result + V @ _off_diagonal_ratio((rotation - adjoint(rotation)) * 0.5, values)
    return (result @ adjoint(V),)


_EIGH = Formula(_eigh, _eigh_backward)


@op
def eigh(input: Tensor, UPLO: str = "L") -> Any:
    check_matrix("linalg.eigh", input, square=True)
    if UPLO.upper() not in ("L", "U"):
        raise RuntimeError(f"linalg.eigh: UPLO is 'L' or 'U', not {UPLO!r}")
    return _Eigh(*_EIGH(input, triangle=UPLO.upper()))


@op
def eigvalsh(input: Tensor, UPLO: str = "L") -> Tensor:
    return eigh(input, UPLO).eigenvalues


def _eig(A: Tensor) -> Tensors:
    if is_empty(A):
        dtype = rt.promote_types(A.dtype, paddle.complex64)
        return [cast(part, dtype) for part in on_host(np.linalg.eig, A)]
    _require_finite("linalg.eig", A)
    return paddle.linalg.eig(A)


def _eig_backward(inputs: Tensors, outputs: Tensors, grads: Tensors) -> Tensors:
    values, V = outputs
    inner = scale_columns(identity_like(V), or_zeros(grads[0], values))
    if grads[1] is not None:
        # Eigenvectors have unit length, so the part of the gradient that would stretch them is removed.
        rotation = adjoint(V) @ grads[1]
        rotation = rotation - adjoint(V) @ scale_columns(V, real_part(diagonal_of(rotation)))
        inner = inner + _off_diagonal_ratio(rotation, conjugate(values))
    result = solve(adjoint(V), inner @ adjoint(V))
    return (result if is_complex(inputs[0]) else real_part(result),)


_EIG = Formula(_eig, _eig_backward)


@op
def eig(input: Tensor) -> Any:
    check_matrix("linalg.eig", input, square=True)
    return _Eig(*_EIG(input))


@op
def eigvals(input: Tensor) -> Tensor:
    return eig(input).eigenvalues
