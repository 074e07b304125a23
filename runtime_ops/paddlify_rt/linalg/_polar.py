"""The polar decomposition and the square root of a positive matrix.

Their gradients solve a Lyapunov equation, and so stay finite where eigenvalues repeat.
"""

from __future__ import annotations

from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, named_result, op
from paddlify_rt.linalg._common import Formula, Tensors, adjoint, check_matrix, hermitian_part, scale_columns
from paddlify_rt.linalg._decompositions import eigh, svd
from paddlify_rt.linalg._inverses import solve_ex

_Polar = named_result("linalg_polar", "U H")


def _lyapunov(H: Tensor, C: Tensor) -> Tensors:
    """X with H X + X H = C, for a Hermitian H."""
    values, V = eigh(H)
    return (V @ ((adjoint(V) @ C @ V) / (values.unsqueeze(-1) + values.unsqueeze(-2))) @ adjoint(V),)


def _lyapunov_backward(inputs: Tensors, outputs: Tensors, grads: Tensors) -> Tensors:
    (grad_c,), X_h = _LYAPUNOV(inputs[0], grads[0]), adjoint(outputs[0])
    return -(grad_c @ X_h + X_h @ grad_c), grad_c


_LYAPUNOV = Formula(_lyapunov, _lyapunov_backward)


def _root(A: Tensor) -> Tensors:
    values, V = eigh(A)
    return (hermitian_part(scale_columns(V, rt.clamp(values, min=0).sqrt()) @ adjoint(V)),)


_ROOT = Formula(_root, lambda inputs, outputs, grads: _LYAPUNOV(outputs[0], hermitian_part(grads[0])))


@op
def matrix_sqrth(input: Tensor) -> Tensor:
    check_matrix("linalg.matrix_sqrth", input, square=True)
    return _ROOT(input)[0]


def _nearest_isometry(A: Tensor) -> Tensors:
    U, _, Vh = svd(A, False)
    return (U @ Vh,)


def _nearest_isometry_backward(inputs: Tensors, outputs: Tensors, grads: Tensors) -> Tensors:
    (A,), (U,), (grad,) = inputs, outputs, grads
    H, within = hermitian_part(adjoint(U) @ A), adjoint(U) @ grad
    result = U @ _LYAPUNOV(H, within - adjoint(within))[0]
    if A.shape[-2] > A.shape[-1]:
        result = result + solve_ex(H, grad - U @ within, left=False).result
    return (result,)


_NEAREST_ISOMETRY = Formula(_nearest_isometry, _nearest_isometry_backward)


@op
def polar(A: Tensor) -> Any:
    check_matrix("linalg.polar", A)
    if 0 <= A.shape[-2] < A.shape[-1]:
        raise RuntimeError(f"linalg.polar: expected at least as many rows as columns, got shape {list(A.shape)}")
    (U,) = _NEAREST_ISOMETRY(A)
    return _Polar(U, hermitian_part(adjoint(U) @ A))
