"""Decompositions of large matrices, which may be sparse, that only multiply by them."""

from __future__ import annotations

import itertools
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt import linalg
from paddlify_rt._core import Tensor, UnsupportedError, cast, is_tensor
from paddlify_rt.linalg._common import Formula, Tensors, adjoint, hermitian_part, or_zeros, scale_columns

__all__ = ["lobpcg", "pca_lowrank", "svd_lowrank"]

Product = Callable[[Tensor], Tensor]


def _products(A: Any, M: Tensor | None) -> tuple[Product, Product]:
    """Multiplication by A - M and by its adjoint. The difference is never formed, since it would be dense."""
    A_h = adjoint(A) if is_tensor(A) else A.t().conj()
    if M is None:
        return lambda X: A @ X, lambda X: A_h @ X
    M = M.expand(A.shape)
    return lambda X: A @ X - M @ X, lambda X: A_h @ X - adjoint(M) @ X


def svd_lowrank(
    A: Any, q: int | None = 6, niter: int | None = 2, M: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """Halko, Martinsson and Tropp's randomised range finder, followed by an exact SVD within that range."""
    wide = A.shape[-2] < A.shape[-1]
    up, down = _products(A, M)[:: -1 if wide else 1]
    probes = rt.randn(min(A.shape[-2:]), 6 if q is None else q, dtype=A.dtype, device=A.device)
    basis = linalg.qr(up(probes)).Q
    for _ in range(2 if niter is None else niter):
        basis = linalg.qr(up(linalg.qr(down(basis)).Q)).Q
    U, S, Vh = linalg.svd(adjoint(down(basis)), full_matrices=False)
    return (adjoint(Vh), S, basis @ U) if wide else (basis @ U, S, adjoint(Vh))


def pca_lowrank(A: Any, q: int | None = None, center: bool = True, niter: int = 2) -> tuple[Tensor, Tensor, Tensor]:
    limit = min(A.shape[-2:])
    q = min(6, limit) if q is None else q
    if not 0 <= q <= limit or niter < 0:
        raise ValueError(f"pca_lowrank needs 0 <= q <= {limit} and niter >= 0")
    if center and not is_tensor(A):
        return svd_lowrank(A, q, niter, A.sum(0).to_dense() / A.shape[0])
    return svd_lowrank(A - A.mean(-2, keepdim=True) if center else A, q, niter)


def _ritz_pairs(A: Any, B: Any, span: Tensor, count: int, largest: bool) -> tuple[Tensor, Tensor]:
    """The best approximations to eigenpairs within the columns of `span`, which may be dependent."""
    basis, weights, _ = linalg.svd(rt.nn.functional.normalize(span, dim=0, eps=1e-300), full_matrices=False)
    basis = basis[:, : int((weights > weights[0] * 1e-12).sum())]
    if B is not None:
        factor = linalg.cholesky(basis.mT @ (B @ basis))
        basis = linalg.solve_triangular(factor.mT, basis, upper=True, left=False)
    values, vectors = linalg.eigh(basis.mT @ (A @ basis))
    if largest:
        values, vectors = values.flip(0), vectors.flip(1)
    return values[:count], basis @ vectors[:, :count]


def _knyazev(A: Any, B: Any, X: Tensor, iK: Any, k: int, steps: int, tol: float, largest: bool) -> Tensors:
    """Each step searches the span of the estimates, their residuals and the last move."""
    A, B, X, iK = (None if x is None else x.detach().to(paddle.float64) for x in (A, B, X, iK))
    size_a, size_b = (1.0 if x is None else linalg.norm(x @ X) / linalg.norm(X) for x in (A, B))
    values, X = _ritz_pairs(A, B, X, X.shape[1], largest)
    moves: list[Tensor] = []
    # The first estimate counts as a step.
    for _ in itertools.count() if steps < 0 else range(steps - 1):
        BX = X if B is None else B @ X
        residuals = A @ X - BX * values
        allowed = tol * linalg.norm(X, dim=0) * (size_a + values.abs() * size_b)
        if bool((linalg.norm(residuals, dim=0) <= allowed)[:k].all()):
            break
        span = rt.cat([X, residuals if iK is None else iK @ residuals, *moves], 1)
        values, better = _ritz_pairs(A, B, span, X.shape[1], largest)
        moves, X = [better - X @ (BX.mT @ better)], better
    return values[:k], X[:, :k]


def _eigenpairs_backward(inputs: Tensors, outputs: Tensors, grads: Tensors, largest: bool) -> Tensors:
    found, X = outputs
    result = scale_columns(X, or_zeros(grads[0], found))
    if grads[1] is not None:
        values, V = linalg.eigh(inputs[0])
        if largest:
            values, V = values.flip(-1), V.flip(-1)
        own = rt.eye(*X.shape[-2:], dtype=X.dtype, device=X.device)
        result = result + V @ ((V.mT @ grads[1]) * (1 - own) / (found.unsqueeze(-2) - values.unsqueeze(-1) + own))
    return (result @ X.mT,)


def lobpcg(
    A: Any,
    k: int | None = None,
    B: Any = None,
    X: Tensor | None = None,
    n: int | None = None,
    iK: Any = None,
    niter: int | None = None,
    tol: float | None = None,
    largest: bool | None = None,
    method: str | None = None,
    tracker: None = None,
    ortho_iparams: dict[str, int] | None = None,
    ortho_fparams: dict[str, float] | None = None,
    ortho_bparams: dict[str, bool] | None = None,
) -> tuple[Tensor, Tensor]:
    """`method` and `ortho_*` choose how torch keeps its basis independent. An SVD in float64 does that here."""
    if tracker is not None:
        raise UnsupportedError("lobpcg cannot show its state to a tracker")
    if A.ndim < 2 or A.shape[-1] != A.shape[-2] or not A.is_floating_point() or method not in (None, "ortho", "basic"):
        raise ValueError("lobpcg needs square matrices of real floats, and the method 'ortho' or 'basic'")
    k = (1 if X is None else X.shape[-1]) if k is None else k
    width, rows = (k if n is None else n) if X is None else X.shape[-1], A.shape[-1]
    if not k <= width <= rows // 3:
        raise ValueError(f"lobpcg needs k <= n, and at least 3n rows; got k={k}, n={width} and {rows} rows")
    limits = (
        k,
        1000 if niter is None else niter,
        max(rt.finfo(A.dtype).eps ** 0.5 / 100 if tol is None else tol, 1e-14),
    )

    def solve(matrices: Any, largest: bool) -> Tensors:
        found = []
        for index in itertools.product(*map(range, A.shape[:-2])):
            a, b, start, inverse = (x[index] if index and x is not None else x for x in (matrices, B, X, iK))
            start = rt.randn(rows, width, dtype=A.dtype, device=A.device) if start is None else start
            found.append(_knyazev(a, b, start, inverse, *limits, largest))
        return [cast(rt.stack(parts), A.dtype).reshape(A.shape[:-2] + parts[0].shape) for parts in zip(*found)]

    largest = largest is None or bool(largest)
    if not (rt.is_grad_enabled() and (A.requires_grad or (B is not None and B.requires_grad))):
        return tuple(solve(A, largest))
    if B is not None or not is_tensor(A):
        raise ValueError("lobpcg has a gradient only for a dense A without B")
    return tuple(Formula(solve, _eigenpairs_backward)(hermitian_part(A), largest=largest))
