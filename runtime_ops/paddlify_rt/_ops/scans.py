"""Running sums and products."""

from __future__ import annotations

import math
from typing import Callable

import paddle
from paddle import _C_ops

from .._core import kernels, native
from .._core.dtypes import COMPLEX, KIND, cast, to_float, widened
from .._core.errors import UnsupportedError
from .._core.gradients import building_higher_order, with_adjoint, with_gradient
from .._core.registry import op
from .._core.sizes import rank, wrap_dim
from .._core.tensors import DType, Tensor
from .arithmetic import choose
from .assembly import cat
from .reductions import accumulated

__all__ = ["cumprod", "cumsum", "logcumsumexp"]


def _running(kernel: Callable[[Tensor, int], Tensor], input: Tensor, dim: int) -> Tensor:
    axis = wrap_dim(dim, rank(input))
    return kernels.clone(input) if rank(input) == 0 or 0 in native.dims(input) else widened(kernel, input, axis)


def _in_double(kernel: Callable[..., Tensor], input: Tensor, axis: int, reverse: bool) -> Tensor:
    # torch keeps the running total in double precision on the CPU.
    wide = cast(input, paddle.float64) if input.dtype is paddle.float32 else input
    options = (False, reverse) if kernel is _C_ops.cumprod else (False, False, reverse)
    return cast(kernel(wide, axis, *options), input.dtype)


def _cumsum(input: Tensor, axis: int, reverse: bool = False) -> Tensor:
    return with_adjoint(
        lambda x: _in_double(_C_ops.cumsum, x, axis, reverse),
        lambda x: _in_double(_C_ops.cumsum, x, axis, not reverse),
        input,
    )


@op(method=True, inplace=True)
def cumsum(input: Tensor, dim: int, *, dtype: DType = None) -> Tensor:
    if dim is None:
        input, dim = kernels.flat(input), 0
    return _running(_cumsum, accumulated(input, dtype), dim)


def _discounted_tails(terms: Tensor, factors: Tensor, axis: int) -> Tensor:
    """s[i] = terms[i] + factors[i] * s[i + 1], by doubling. It only multiplies and adds, so any derivative is exact."""
    terms, factors = terms.movedim(axis, 0), factors.movedim(axis, 0)
    reach = 1
    while reach < len(terms):
        terms = cat([terms[:-reach] + factors[: len(terms) - reach] * terms[reach:], terms[-reach:]])
        factors = factors[:-reach] * factors[reach:]
        reach *= 2
    return terms.movedim(0, axis)


def _but_first(input: Tensor, axis: int) -> Tensor:
    return input.narrow(axis, 1, native.dims(input)[axis] - 1)


def _cumprod_gradient(grad: Tensor, input: Tensor, axis: int) -> Tensor:
    x, length = input.conj(), native.dims(input)[axis]
    if building_higher_order() or length == 1:
        earlier = cat([x.narrow(axis, 0, 1) ** 0, _cumprod(x, axis)], axis).narrow(axis, 0, length)
        return earlier * _discounted_tails(grad, _but_first(x, axis), axis)
    zero = x == 0
    if not zero.any():
        return _cumsum(grad * _cumprod(x, axis), axis, True) / x
    # The first zero gets the gradient that a one would in its place, and shields the factors after it.
    zeros = cumsum(zero, axis)
    first = zero & (zeros == 1)
    weighted = grad * _cumprod(choose(first, 1, x), axis)
    before, after = (_cumsum(choose(zeros == count, weighted, 0), axis, True) for count in (0, 1))
    return choose(zeros == 0, before / x, choose(first, after, 0))


def _cumprod(input: Tensor, axis: int) -> Tensor:
    return with_gradient(
        lambda x: _in_double(_C_ops.cumprod, x, axis, False), lambda grad, x: _cumprod_gradient(grad, x, axis), input
    )


@op(method=True, inplace=True)
def cumprod(input: Tensor, dim: int, *, dtype: DType = None) -> Tensor:
    return _running(_cumprod, accumulated(input, dtype), dim)


def _logcumsumexp_gradient(grad: Tensor, input: Tensor, axis: int) -> Tensor:
    totals = _logcumsumexp(input, axis)
    if building_higher_order():
        decay = (totals.narrow(axis, 0, native.dims(input)[axis] - 1) - _but_first(totals, axis)).exp()
        return (input - totals).exp() * _discounted_tails(grad, decay, axis)

    def part(weights: Tensor) -> Tensor:
        logs = choose(weights > 0, weights.log(), -math.inf) - totals
        return (_in_double(_C_ops.logcumsumexp, logs.nan_to_num(math.nan, math.inf), axis, True) + input).exp()

    return part(grad) - part(-grad)


def _logcumsumexp(input: Tensor, axis: int) -> Tensor:
    return with_gradient(
        lambda x: _in_double(_C_ops.logcumsumexp, x, axis, False),
        lambda grad, x: _logcumsumexp_gradient(grad, x, axis),
        input,
    )


@op(method=True)
def logcumsumexp(input: Tensor, dim: int) -> Tensor:
    if KIND[input.dtype] == COMPLEX:
        raise UnsupportedError("logcumsumexp of a complex tensor is not supported")
    return _running(_logcumsumexp, to_float(input), dim)
