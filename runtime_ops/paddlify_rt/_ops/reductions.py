"""Sums, products, moments and norms."""

from __future__ import annotations

import builtins
import math
from typing import Any, Callable

import paddle
from paddle import _C_ops

from .._core import kernels, native
from .._core.dtypes import COMPLEX, FLOAT, KIND, cast, to_float, widen, widened
from .._core.gradients import building_higher_order, needs_gradient, with_gradient, with_gradient_of
from .._core.registry import call_site_op, method, op, write_out
from .._core.sizes import rank, shape_args, sizes, wrap_dim, wrap_dims
from .._core.tensors import DType, Eager, Tensor
from .arithmetic import choose

__all__ = [
    "all", "any", "count_nonzero", "dist", "frobenius_norm", "logsumexp", "mean", "nanmean", "nansum", "norm",
    "numel", "prod", "renorm", "std", "std_mean", "sum", "trace", "var", "var_mean",
]  # fmt: skip


def reduced_shape(input: Tensor, axes: list[int], keepdim: bool) -> list[Any]:
    return [1 if axis in axes else size for axis, size in enumerate(sizes(input)) if keepdim or axis not in axes]


def _count(input: Tensor, axes: list[int]) -> Any:
    shape = sizes(input)
    return math.prod(shape[axis] for axis in axes)


def accumulated(input: Tensor, dtype: DType) -> Tensor:
    """The input in the dtype of its sum or product: integers and booleans count in int64."""
    if dtype is not None:
        return cast(input, dtype)
    return input if KIND[input.dtype] >= FLOAT else cast(input, paddle.int64)


def _summed(input: Tensor, axes: list[int], keepdim: bool) -> Tensor:
    return kernels.total(input, axes, bool(keepdim))


def _dtype_second(*args: Any) -> bool:
    return len(args) > 2 and not isinstance(args[2], (bool, int))


@op(method=True, paddle_form=_dtype_second)
def sum(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: DType = None) -> Tensor:
    return widened(_summed, accumulated(input, dtype), wrap_dims(dim, rank(input)), keepdim)


def _mean(input: Tensor, axes: list[int], keepdim: bool) -> Tensor:
    return _summed(input, axes, keepdim) / _count(input, axes)


@op(method=True)
def mean(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: DType = None) -> Tensor:
    input = input if dtype is None else cast(input, dtype)
    if KIND[input.dtype] < FLOAT:
        raise RuntimeError(f"mean needs a floating-point or complex tensor, not {input.dtype}")
    return widened(_mean, input, wrap_dims(dim, rank(input)), keepdim)


@op(method=True, paddle_form=_dtype_second)
def nansum(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: DType = None) -> Tensor:
    nans = input.isnan()
    numbers = native.detach(input).masked_fill(nans, 0)
    return sum(
        with_gradient_of(numbers, input * ~nans) if needs_gradient(input) else numbers, dim, keepdim, dtype=dtype
    )


@op(method=True)
def nanmean(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: DType = None) -> Tensor:
    return nansum(input, dim, keepdim, dtype=dtype) / sum(~input.isnan(), dim, keepdim)


def merged_last(input: Tensor, axes: list[int]) -> Tensor:
    """The reduced axes as one, at the end."""
    others = [axis for axis in range(rank(input)) if axis not in axes]
    return kernels.reshape(
        kernels.permute(input, others + axes), [*reduced_shape(input, axes, False), _count(input, axes)]
    )


def _product(input: Tensor, axes: list[int], keepdim: bool) -> Tensor:
    shape = reduced_shape(input, axes, keepdim)
    if 0 in native.dims(input):
        return _summed(input, axes, keepdim) + 1
    if input.stop_gradient or not isinstance(input, Eager):
        return _C_ops.prod(input, axes, keepdim, False)
    # Pairwise, because Paddle's gradient divides by each factor and so fails at zeros.
    factors = merged_last(input, axes)
    while (count := native.dims(factors)[-1]) > 1:
        half = count // 2
        pairs = factors[..., :half] * factors[..., half : 2 * half]
        factors = _C_ops.concat([pairs, factors[..., -1:]], -1) if count % 2 else pairs
    return kernels.clone(kernels.reshape(factors, shape))


@op(method=True)
def prod(input: Tensor, dim: Any = None, keepdim: bool = False, *, dtype: DType = None) -> Tensor:
    return widened(_product, accumulated(input, dtype), wrap_dims(dim, rank(input)), bool(keepdim))


def _logical_reduction(name: str) -> Any:
    kernel = getattr(_C_ops, name)

    def function(input: Tensor, dim: Any = None, keepdim: bool = False) -> Tensor:
        mask = cast(input, paddle.bool)
        result = kernels.clone(mask) if dim in ((), []) else kernel(mask, wrap_dims(dim, rank(input)), bool(keepdim))
        return cast(result, paddle.uint8) if input.dtype is paddle.uint8 else result

    return op(function, name=name, method=True)


all, any = _logical_reduction("all"), _logical_reduction("any")


@op(method=True)
def count_nonzero(input: Tensor, dim: Any = None) -> Tensor:
    return sum(cast(input, paddle.bool), dim)


@call_site_op
def numel(input: Tensor) -> int:
    return sizes(input).numel()


method("nelement")(numel)


def _moments(input: Tensor, dim: Any, unbiased: Any, keepdim: bool, correction: Any) -> tuple[Tensor, Tensor]:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    if KIND[input.dtype] < FLOAT:
        raise RuntimeError(f"std and var need a floating-point or complex tensor, not {input.dtype}")
    if correction is None:
        correction = 1 if unbiased is None else int(unbiased)
    axes, wide = wrap_dims(dim, rank(input)), widen(input)
    center = _mean(wide, axes, True)
    # A second pass takes out the mean's rounding error, which makes the variance of equal values exactly zero.
    center = center + native.detach(_mean(native.detach(wide) - center, axes, True)).nan_to_num(0, 0, 0)
    deviation = wide - center
    squares = (deviation * deviation.conj()).real if KIND[input.dtype] == COMPLEX else deviation * deviation
    freedom = 0 if 0 in native.dims(input) else _count(input, axes) - correction
    freedom = builtins.max(freedom, 0) if isinstance(freedom, (int, float)) else freedom
    return _summed(squares, axes, keepdim) / freedom, kernels.reshape(center, reduced_shape(input, axes, keepdim))


def _root(variance: Tensor) -> Tensor:
    if variance.stop_gradient:
        return kernels.sqrt(variance)
    # torch's gradient at zero spread is zero, not NaN.
    flat = variance == 0
    return choose(flat, 0, kernels.sqrt(choose(flat, 1, variance)))


def _spread(name: str, finish: Callable[[Tensor], Tensor], with_mean: bool) -> Any:
    def function(
        input: Tensor, dim: Any = None, unbiased: Any = None, keepdim: bool = False, *, correction: Any = None
    ) -> Any:
        variance, center = _moments(input, dim, unbiased, keepdim, correction)
        spread = cast(finish(variance), input.dtype.to_real())
        return (spread, cast(center, input.dtype)) if with_mean else spread

    return op(function, name=name, method=not with_mean)


var, var_mean = _spread("var", lambda variance: variance, False), _spread("var_mean", lambda variance: variance, True)
std, std_mean = _spread("std", _root, False), _spread("std_mean", _root, True)


def _logsumexp(input: Tensor, axes: list[int], keepdim: bool) -> Tensor:
    if 0 in native.dims(input):
        return _C_ops.log(_summed(input, axes, keepdim))

    def forward(x: Tensor) -> Tensor:
        peak = _C_ops.max(native.detach(_C_ops.real(x) if KIND[x.dtype] == COMPLEX else x), axes, True)
        peak = choose(_C_ops.isinf(peak), 0, peak)
        total = _C_ops.log(_summed((x - peak).exp(), axes, True)) + peak
        # A copy, because the caller may write to the result.
        kept.append(kernels.clone(native.detach(total)))
        return total

    def backward(grad: Tensor, x: Tensor) -> Tensor:
        return grad * (x - (_logsumexp(x, axes, True) if building_higher_order() else kept[0])).exp().conj()

    kept: list[Tensor] = []
    return kernels.reshape(with_gradient(forward, backward, input), reduced_shape(input, axes, keepdim))


@op(method=True)
def logsumexp(input: Tensor, dim: Any, keepdim: bool = False) -> Tensor:
    return widened(_logsumexp, to_float(input), wrap_dims(dim, rank(input)), keepdim)


@call_site_op
def norm(
    input: Tensor, p: Any = "fro", dim: Any = None, keepdim: bool = False, out: Any = None, dtype: DType = None
) -> Tensor:
    from .. import linalg

    if isinstance(out, paddle.dtype):
        # The method, which is rewritten to this function, has no `out` before its `dtype`.
        out, dtype = None, out
    if out is not None:
        return write_out(out, norm(input, p, dim, keepdim, dtype=dtype))
    if p == "nuc":
        return linalg.matrix_norm(input, "nuc", (-2, -1) if dim is None else dim, keepdim, dtype=dtype)
    return linalg.vector_norm(input, 2 if p in (None, "fro") else p, dim, keepdim, dtype=dtype)


@method("norm", paddle_form=lambda *args: len(args) > 2)
def _norm(self: Tensor, p: Any = "fro", *, dim: Any = None, keepdim: bool = False, dtype: DType = None) -> Tensor:
    """The forms that mean the same in both frameworks. The converter rewrites those with a positional `dim`."""
    return norm(self, p, dim, keepdim, dtype=dtype)


@op
def frobenius_norm(input: Tensor, dim: Any, keepdim: bool = False) -> Tensor:
    return norm(input, 2, dim, keepdim)


@op(method=True)
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    return norm(input - other, p)


@op(method=True, inplace=True)
def renorm(input: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    axis = wrap_dim(dim, rank(input))
    norms = norm(input, p, [other for other in range(rank(input)) if other != axis], True)
    return input * choose(norms > maxnorm, maxnorm / (norms + 1e-7), 1)


@op(method=True, paddle_form=lambda self, *_: rank(self) != 2)
def trace(input: Tensor) -> Tensor:
    if rank(input) != 2:
        raise RuntimeError("trace needs a matrix")
    return sum(input.diagonal())


@method("sum_to_size")
def _sum_to_size(self: Tensor, *sizes_: Any, size: Any = None) -> Tensor:
    wanted, own = shape_args(sizes_ if size is None else (size,)), list(sizes(self))
    padded = [1] * (len(own) - len(wanted)) + wanted
    if len(padded) != len(own) or builtins.any(goal not in (1, have) for goal, have in zip(padded, own)):
        raise RuntimeError(f"a tensor of shape {own} cannot be summed to shape {wanted}")
    axes = [axis for axis, (goal, have) in enumerate(zip(padded, own)) if goal != have]
    return (sum(self, axes, True) if axes or not wanted else self).reshape(wanted)
