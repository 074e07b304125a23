"""What follows from discarding small singular values: rank, pseudo-inverse and least squares."""

from __future__ import annotations

from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, is_tensor, named_result, op
from paddlify_rt.linalg._common import Formula, Tensors, adjoint, check_matrix, is_empty, scale_columns
from paddlify_rt.linalg._decompositions import eigh, eigvalsh, svd, svdvals
from paddlify_rt.linalg._inverses import is_vector_side

_Lstsq = named_result("linalg_lstsq", "solution residuals rank singular_values")


def _significant(A: Tensor, magnitudes: Tensor, atol: Any, rtol: Any) -> Tensor:
    """Which of the singular values of `A` count as nonzero."""
    if is_empty(magnitudes):
        return cast(magnitudes, paddle.bool)

    def per_matrix(tolerance: Any) -> Tensor:
        return rt.as_tensor(tolerance, dtype=magnitudes.dtype).detach().unsqueeze(-1)

    absolute = per_matrix(0.0 if atol is None else atol)
    if rtol is None:
        relative = cast(absolute <= 0, magnitudes.dtype) * (rt.finfo(magnitudes.dtype).eps * max(A.shape[-2:]))
    else:
        relative = per_matrix(rtol)
    return magnitudes > rt.maximum(absolute, relative * rt.amax(magnitudes, -1, keepdim=True))


@op
def matrix_rank(
    input: Tensor, tol: Any = None, hermitian: bool = False, *, atol: Any = None, rtol: Any = None
) -> Tensor:
    check_matrix("linalg.matrix_rank", input)
    hermitian = hermitian and not is_empty(input)
    if tol is not None:
        atol, rtol = tol, 0.0
    magnitudes = eigvalsh(input.detach()).abs() if hermitian else svdvals(input.detach())
    return cast(_significant(input, magnitudes, atol, rtol), paddle.int64).sum(-1)


def _pinv(A: Tensor, atol: Any, rtol: Any, hermitian: bool) -> Tensors:
    if hermitian:
        S, U = eigh(A)
        V = U
    else:
        U, S, Vh = svd(A, False)
        V = adjoint(Vh)
    return (scale_columns(V, rt.where(_significant(A, S.abs(), atol, rtol), 1 / S, 0.0)) @ adjoint(U),)


def _pinv_backward(inputs: Tensors, outputs: Tensors, grads: Tensors, **options: Any) -> Tensors:
    # Golub and Pereyra's derivative at constant rank. It stays finite where singular values repeat.
    A, X, grad_h = inputs[0], outputs[0], adjoint(grads[0])
    outside_range = (grad_h - A @ (X @ grad_h)) @ X @ adjoint(X)
    outside_rows = adjoint(X) @ (X @ (grad_h - (grad_h @ X) @ A))
    return (outside_range + outside_rows - adjoint(X @ grad_h @ X),)


_PINV = Formula(_pinv, _pinv_backward)


@op
def pinv(input: Tensor, rcond: Any = None, hermitian: bool = False, *, atol: Any = None, rtol: Any = None) -> Tensor:
    check_matrix("linalg.pinv", input)
    hermitian = hermitian and not is_empty(input)
    return _PINV(input, atol=atol, rtol=rtol if rcond is None else rcond, hermitian=hermitian)[0]


@op
def lstsq(input: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None) -> Any:
    """The solution of least norm. `driver` decides which other fields are filled, as it does in torch."""
    check_matrix("linalg.lstsq", input)
    driver = "gelsy" if driver is None else driver.lower()
    if driver not in ("gels", "gelsy", "gelsd", "gelss"):
        raise RuntimeError(f"linalg.lstsq: unknown driver {driver!r}")
    vector = is_vector_side(input, b)
    B = b.unsqueeze(-1) if vector else b
    rows, columns = input.shape[-2:]
    if B.ndim != input.ndim or B.shape[-2] != rows or B.dtype != input.dtype:
        raise RuntimeError(f"linalg.lstsq: {list(input.shape)} and {list(b.shape)} of one dtype make no system")
    A = input.expand(*rt.broadcast_shapes(input.shape[:-2], B.shape[:-2]), rows, columns)
    singular_values = svdvals(A.detach())
    if driver == "gels":
        rcond = 0.0  # this driver assumes full rank
    elif rcond is not None and not is_tensor(rcond) and rcond < 0:
        rcond = rt.finfo(singular_values.dtype).eps
    X = pinv(A, rcond) @ B
    rank = cast(_significant(A, singular_values, None, rcond), paddle.int64).sum(-1)
    nothing = singular_values.new_empty(0)
    if driver != "gelsy" and rows > columns and bool((rank == columns).all()):
        residuals = (A @ X - B).abs().square().sum(-2)
    else:
        residuals = X.abs().flatten()[:0]
    return _Lstsq(
        X.squeeze(-1) if vector else X,
        residuals,
        rank.new_empty(0) if driver == "gels" else rank,
        singular_values if driver in ("gelsd", "gelss") else nothing,
    )
