"""Vector and matrix norms."""

from __future__ import annotations

import math
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, op, wrap_dim
from paddlify_rt._core.sizes import wrap_dims
from paddlify_rt.linalg._common import check_matrix, independent_of, is_empty
from paddlify_rt.linalg._decompositions import svdvals
from paddlify_rt.linalg._inverses import inv_ex


def _as_dtype(name: str, x: Tensor, dtype: Any) -> Tensor:
    if not (x.is_floating_point() or x.is_complex()):
        raise RuntimeError(f"{name}: expected a floating-point or complex tensor, got {x.dtype}")
    return x if dtype is None else cast(x, dtype)


def _power_off_zero(base: Tensor, exponent: float) -> Tensor:
    """A power whose gradient at zero is zero, which is the subgradient that torch's norms take."""
    power = rt.sqrt if exponent == 0.5 else lambda value: value**exponent
    if base.stop_gradient or exponent > 1:
        return power(base)
    zero = base == 0
    return rt.where(zero, 0.0 if exponent > 0 else math.inf, power(rt.where(zero, 1.0, base)))


@op
def vector_norm(input: Tensor, ord: Any = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    if isinstance(ord, str):
        raise TypeError(f"linalg.vector_norm: ord must be a number, not {ord!r}")
    x = _as_dtype("linalg.vector_norm", input, dtype)
    order = 2.0 if ord is None else float(ord)
    if x.dtype in (paddle.float16, paddle.bfloat16):
        # Squares overflow a half type long before the norm does.
        return cast(vector_norm(cast(x, paddle.float32), order, dim, keepdim), x.dtype)
    if order == 2:
        return _power_off_zero((x.abs() if x.is_complex() else x).square().sum(dim, keepdim), 0.5)
    if math.isinf(order):
        return (rt.amax if order > 0 else rt.amin)(x.abs(), () if dim is None else dim, keepdim)
    if order == 0:
        return independent_of((x != 0).sum(dim, keepdim, dtype=x.dtype.to_real()), x)
    if order == 1:
        return x.abs().sum(dim, keepdim)
    if order < 0 and any(x.shape[axis] == 0 for axis in wrap_dims(dim, x.ndim)):
        raise RuntimeError(f"linalg.vector_norm: an empty vector has no norm of order {ord}")
    return _power_off_zero(_power_off_zero(x.abs(), order).sum(dim, keepdim), 1 / order)


@op
def matrix_norm(
    input: Tensor, ord: Any = "fro", dim: Any = (-2, -1), keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    A = _as_dtype("linalg.matrix_norm", input, dtype)
    if A.ndim < 2 or len(dim) != 2 or wrap_dim(dim[0], A.ndim) == wrap_dim(dim[1], A.ndim):
        raise RuntimeError(f"linalg.matrix_norm: dim={dim} names no matrices in shape {list(A.shape)}")
    if ord == "fro":
        return vector_norm(A, 2, tuple(dim), keepdim)
    axes = tuple(wrap_dim(axis, A.ndim) for axis in dim)
    matrices = rt.movedim(A, axes, (-2, -1))
    if ord == "nuc":
        result = svdvals(matrices).sum(-1)
    elif ord in (1, -1, 2, -2, math.inf, -math.inf):
        candidates = svdvals(matrices) if abs(ord) == 2 else matrices.abs().sum(-2 if abs(ord) == 1 else -1)
        if ord > 0 and candidates.shape[-1] == 0:
            result = candidates.detach().sum(-1)
        else:
            result = (rt.amax if ord > 0 else rt.amin)(candidates, -1)
    else:
        raise RuntimeError(f"linalg.matrix_norm: there is no matrix norm of order {ord!r}")
    return result.unsqueeze(min(axes)).unsqueeze(max(axes)) if keepdim else result


@op
def norm(input: Tensor, ord: Any = None, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Tensor:
    if dim is None and ord is None:
        return vector_norm(input, 2, None, keepdim, dtype=dtype)
    axes = tuple(range(input.ndim)) if dim is None else tuple(dim) if isinstance(dim, (tuple, list)) else (dim,)
    if len(axes) not in (1, 2):
        raise RuntimeError(f"linalg.norm: expected 1 or 2 dimensions to reduce, got {len(axes)}")
    if isinstance(ord, str) or (len(axes) == 2 and ord is not None):
        return matrix_norm(input, ord, axes, keepdim, dtype=dtype)
    return vector_norm(input, ord, axes, keepdim, dtype=dtype)


@op
def cond(input: Tensor, p: Any = None) -> Tensor:
    check_matrix("linalg.cond", input)
    if is_empty(input):
        return input.new_zeros(input.shape[:-2], dtype=input.dtype.to_real())
    if p in (None, 2, -2):
        S = svdvals(input)
        return S[..., -1] / S[..., 0] if p == -2 else S[..., 0] / S[..., -1]
    product = matrix_norm(input, p) * matrix_norm(inv_ex(input).inverse, p)
    return rt.where(rt.isnan(product), math.inf, product)
