"""torch.masked: reductions and normalisations over the elements that a mask selects.

The others are replaced by a value that the operation ignores.
"""

from __future__ import annotations

import math
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, is_tensor, to_float

__all__ = [
    "amax",
    "amin",
    "argmax",
    "argmin",
    "cumprod",
    "cumsum",
    "log_softmax",
    "logaddexp",
    "logsumexp",
    "mean",
    "median",
    "norm",
    "normalize",
    "prod",
    "softmax",
    "softmin",
    "std",
    "sum",
    "var",
]


def _selection(input: Tensor, mask: Any) -> Tensor:
    """The mask as booleans of the input's shape."""
    if not is_tensor(input):
        raise UnsupportedError("torch.masked takes dense input; call to_dense() first")
    if mask is None:
        return rt.ones_like(input, dtype=paddle.bool)
    if mask.ndim > input.ndim:
        raise IndexError(f"a mask of shape {list(mask.shape)} cannot be broadcast to {list(input.shape)}")
    return cast(mask.to_dense(), paddle.bool).expand_as(input)


def _filled(input: Tensor, mask: Any, ignored: Any) -> Tensor:
    if mask is None and is_tensor(input):
        return input
    return rt.where(_selection(input, mask), input, input.new_full((), ignored))


def _lowest(input: Tensor) -> Any:
    return -math.inf if input.is_floating_point() or input.is_complex() else rt.iinfo(input.dtype).min


def _highest(input: Tensor) -> Any:
    return math.inf if input.is_floating_point() else rt.iinfo(input.dtype).max


def _as(input: Tensor, dtype: Any) -> Tensor:
    return input if dtype is None else cast(input, dtype)


def _axes(input: Tensor, dim: Any) -> Any:
    return tuple(range(input.ndim)) if dim is None or dim in ((), []) else dim


def sum(input: Tensor, dim: Any = None, *, keepdim: Any = False, dtype: Any = None, mask: Any = None) -> Tensor:
    return rt.sum(_filled(input, mask, 0), dim, bool(keepdim), dtype=dtype)


def prod(input: Tensor, dim: Any = None, *, keepdim: Any = False, dtype: Any = None, mask: Any = None) -> Tensor:
    dim = dim if input.ndim else None
    # As in torch, a product of integers is int64 whatever `dtype` says.
    return rt.prod(_as(_filled(input, mask, 1), dtype), dim, bool(keepdim))


def cumsum(input: Tensor, dim: int, *, dtype: Any = None, mask: Any = None) -> Tensor:
    return rt.cumsum(_filled(input, mask, 0), dim, dtype=input.dtype if dtype is None else dtype)


def cumprod(input: Tensor, dim: int, *, dtype: Any = None, mask: Any = None) -> Tensor:
    return rt.cumprod(_filled(input, mask, 1), dim, dtype=input.dtype if dtype is None else dtype)


def _reduction(name: str, ignored: Callable[[Tensor], Any]) -> Any:
    """As in torch, the result has the input's dtype, even where it is an index."""

    def function(
        input: Tensor, dim: Any = None, *, keepdim: Any = False, dtype: Any = None, mask: Any = None
    ) -> Tensor:
        axes = dim if name.startswith("arg") else _axes(input, dim)
        result = getattr(rt, name)(_filled(input, mask, ignored(input)), axes, bool(keepdim))
        return cast(result, input.dtype if dtype is None else dtype)

    function.__name__ = function.__qualname__ = name
    return function


amax, argmax = _reduction("amax", _lowest), _reduction("argmax", _lowest)
amin, argmin = _reduction("amin", _highest), _reduction("argmin", _highest)
logsumexp = _reduction("logsumexp", _lowest)


def logaddexp(
    input: Tensor, other: Tensor, *, dtype: Any = None, input_mask: Any = None, other_mask: Any = None
) -> Tensor:
    result = rt.logaddexp(_filled(input, input_mask, -math.inf), _filled(other, other_mask, -math.inf))
    return cast(result, input.dtype if dtype is None else dtype)


def mean(input: Tensor, dim: Any = None, *, keepdim: Any = False, dtype: Any = None, mask: Any = None) -> Tensor:
    total = sum(input, dim, keepdim=keepdim, dtype=dtype, mask=mask)
    if not (total.is_floating_point() or total.is_complex()):
        raise ValueError(f"masked.mean needs a floating-point or complex dtype, not {total.dtype}")
    return total / sum(_selection(input, mask), dim, keepdim=keepdim)


def median(input: Tensor, dim: int = -1, *, keepdim: bool = False, dtype: Any = None, mask: Any = None) -> Tensor:
    """As in torch, `dtype` is only what the median of integers is cast to."""
    result = rt.nanmedian(_filled(to_float(input), mask, math.nan), dim, keepdim).values
    if input.is_floating_point():
        return result
    if not exporting() and bool(result.isnan().any()):
        raise ValueError("masked.median of integers needs a selected element in every row")
    return cast(result, input.dtype if dtype is None else dtype)


def _variance(input: Tensor, dim: Any, unbiased: Any, correction: Any, keepdim: Any, dtype: Any, mask: Any) -> Tensor:
    if unbiased is not None and correction is not None:
        raise AssertionError("give either unbiased or correction, not both")
    if correction is None:
        correction = 1 if unbiased is None else int(unbiased)
    selected, working = _selection(input, mask), input.dtype if dtype is None else dtype
    if not (working.is_floating_point or working.is_complex):
        working = rt.get_default_dtype()
    center = sum(input, dim, keepdim=True, dtype=dtype, mask=mask) / sum(selected, dim, keepdim=True)
    deviation = input - center
    total = sum(deviation * deviation.conj(), dim, keepdim=keepdim, dtype=working, mask=mask)
    freedom = rt.clamp(cast(sum(selected, dim, keepdim=keepdim), working.to_real()) - correction, min=0)
    return total / freedom


def _spread(name: str, finish: Callable[[Tensor], Tensor]) -> Any:
    def function(
        input: Tensor,
        dim: Any = None,
        unbiased: bool | None = None,
        *,
        correction: Any = None,
        keepdim: Any = False,
        dtype: Any = None,
        mask: Any = None,
    ) -> Tensor:
        result = finish(_variance(input, dim, unbiased, correction, keepdim, dtype, mask))
        return _as(result, dtype)

    function.__name__ = function.__qualname__ = name
    return function


var, std = _spread("var", lambda variance: variance), _spread("std", rt.sqrt)


def norm(
    input: Tensor, ord: float = 2.0, dim: Any = None, *, keepdim: Any = False, dtype: Any = None, mask: Any = None
) -> Tensor:
    filled = _filled(input, mask, math.inf if ord == -math.inf else 0)
    return rt.linalg.vector_norm(filled, ord, _axes(input, dim), bool(keepdim), dtype=dtype)


def normalize(
    input: Tensor, ord: float, dim: int, *, eps: float = 1e-12, dtype: Any = None, mask: Any = None
) -> Tensor:
    size = norm(input, ord, dim, keepdim=True, dtype=dtype, mask=mask)
    return _filled(input, mask, 0) / rt.maximum(size, size.new_full((), eps))


def softmax(input: Tensor, dim: int, *, dtype: Any = None, mask: Any = None) -> Tensor:
    return rt.softmax(_filled(input, mask, _lowest(input)), dim, dtype)


def log_softmax(input: Tensor, dim: int, *, dtype: Any = None, mask: Any = None) -> Tensor:
    return rt.log_softmax(_filled(input, mask, _lowest(input)), dim, dtype)


def softmin(input: Tensor, dim: int, *, dtype: Any = None, mask: Any = None) -> Tensor:
    return rt.softmax(-_filled(input, mask, _highest(input)), dim, dtype)
