"""Products with the Householder reflectors that `geqrf` packs.

The kernels do the work. Graphs, higher derivatives and devices without kernels take all reflectors at once, through
one triangular system. kernels/linalg/linalg.hpp has the formulas, and the letters used here.
"""

from __future__ import annotations

import functools

import paddlify_rt as rt
from paddlify_rt._core import Tensor, op, sizes
from paddlify_rt._core.gradients import building_higher_order, with_gradient
from paddlify_rt._kernels import calls
from paddlify_rt.linalg._common import (
    Tensors,
    adjoint,
    check_kernel_matrix,
    conjugate,
    independent_of,
    is_empty,
    leading_identity,
    scale_columns,
)
from paddlify_rt.linalg._triangular import solve_triangular


def _vectors(packed: Tensor, tau: Tensor) -> Tensor:
    count = sizes(tau)[-1]
    return packed[..., :count].tril(-1) + leading_identity(packed, count)


def _met(V: Tensor, weights: Tensor, X: Tensor, ascending: bool) -> Tensor:
    """Row j is v[j]^H times X as reflector j meets it."""
    coupling = scale_columns(adjoint(V) @ V, weights)
    return solve_triangular(coupling, adjoint(V) @ X, upper=not ascending, unitriangular=True)


def _composed(packed: Tensor, tau: Tensor, other: Tensor, left: bool, transpose: bool) -> Tensor:
    if not left:
        return adjoint(_composed(packed, tau, adjoint(other), True, not transpose))
    V, weights = _vectors(packed, tau), conjugate(tau) if transpose else tau
    return other - scale_columns(V, weights) @ _met(V, weights, other, transpose)


def _composed_backward(G: Tensor, packed: Tensor, tau: Tensor, X: Tensor, left: bool, transpose: bool) -> Tensors:
    if not left:
        for_packed, for_tau, for_x = _composed_backward(adjoint(G), packed, tau, adjoint(X), True, not transpose)
        return for_packed, for_tau, adjoint(for_x)
    V, weights = _vectors(packed, tau), conjugate(tau) if transpose else tau
    u, p = _met(V, weights, X, transpose), _met(V, conjugate(weights), G, not transpose)
    Y, Z = weights.unsqueeze(-1) * u, conjugate(weights).unsqueeze(-1) * p
    M = (Y @ adjoint(Z)).triu(1) if transpose else (Y @ adjoint(Z)).tril(-1)
    for_vectors = (V @ (M + adjoint(M)) - G @ adjoint(Y) - X @ adjoint(Z)).tril(-1)
    for_weights = -(p * conjugate(u)).sum(-1)
    if packed.shape[-1] > tau.shape[-1]:
        for_vectors = rt.cat([for_vectors, rt.zeros_like(packed[..., tau.shape[-1] :])], -1)
    return for_vectors, conjugate(for_weights) if transpose else for_weights, G - V @ Z


def _forward(packed: Tensor, tau: Tensor, other: Tensor, left: bool, transpose: bool) -> Tensor:
    output = calls.empty(sizes(other), other)
    calls.launch("ormqr", calls.dense(packed), calls.dense(tau), calls.dense(other), left, transpose, output)
    return output


def _backward(grad: Tensor, *inputs: Tensor, left: bool, transpose: bool) -> Tensors:
    packed, tau, other = inputs
    if packed.stop_gradient and tau.stop_gradient:
        return None, None, _reflected(packed, tau, grad, left, not transpose)
    if building_higher_order():
        return _composed_backward(grad, packed, tau, other, left, transpose)
    gradients = [calls.empty(sizes(x), x) for x in inputs]
    calls.launch("ormqr_backward", *map(calls.dense, (grad, *inputs)), left, transpose, *gradients)
    return gradients


def _reflected(packed: Tensor, tau: Tensor, other: Tensor, left: bool, transpose: bool) -> Tensor:
    if is_empty(tau) or is_empty(other):
        return other + independent_of(other.new_zeros(()), packed, tau)
    if other.ndim > calls.MOST_AXES:
        flat = packed.flatten(0, -3), tau.flatten(0, -2), other.flatten(0, -3)
        return _reflected(*flat, left, transpose).reshape(sizes(other))
    if not calls.reaches(other):
        return _composed(packed, tau, other, left, transpose)
    forward, backward = (functools.partial(step, left=left, transpose=transpose) for step in (_forward, _backward))
    return with_gradient(forward, backward, packed, tau, other)


def _check_reflectors(name: str, packed: Tensor, tau: Tensor) -> None:
    check_kernel_matrix(name, packed)
    if tau.dtype != packed.dtype:
        raise RuntimeError(f"{name}: the reflectors are {packed.dtype} but tau is {tau.dtype}")
    fits = tau.ndim == packed.ndim - 1 and sizes(tau)[:-1] == sizes(packed)[:-2]
    if not fits or any(0 <= side < tau.shape[-1] for side in packed.shape[-2:]):
        raise RuntimeError(f"{name}: the reflectors {list(packed.shape)} do not fit tau {list(tau.shape)}")


def multiply_by_reflectors(packed: Tensor, tau: Tensor, other: Tensor, left: bool, transpose: bool) -> Tensor:
    """What `ormqr` computes."""
    _check_reflectors("ormqr", packed, tau)
    if other.dtype != packed.dtype:
        raise RuntimeError(f"ormqr: the reflectors are {packed.dtype} but the other matrix is {other.dtype}")
    shape = sizes(other)
    if len(shape) < 2 or sizes(packed)[:-1] != (*shape[:-2], shape[-2 if left else -1]):
        raise RuntimeError(f"ormqr: the reflectors {list(packed.shape)} do not fit a matrix {list(other.shape)}")
    return _reflected(packed, tau, other, bool(left), bool(transpose))


@op
def householder_product(input: Tensor, tau: Tensor) -> Tensor:
    _check_reflectors("linalg.householder_product", input, tau)
    if 0 <= input.shape[-2] < input.shape[-1]:
        raise RuntimeError(f"linalg.householder_product: {list(input.shape)} has more columns than rows")
    return _reflected(input, tau, leading_identity(input, sizes(input)[-1]).expand(sizes(input)), True, False)
