"""Comparisons, logic and selection."""

from __future__ import annotations

import functools
import math
from typing import Any, Callable

import paddle
from paddle import _C_ops

from .._core import kernels, native
from .._core.dtypes import COMPLEX, FLOAT, KIND, cast, promote, scalar, to_float, widen
from .._core.gradients import needs_gradient, with_gradient_of
from .._core.registry import CALL_SITE_METHODS, call_site_op, in_place, method, op
from .._core.sizes import sizes
from .._core.tensors import Eager, Tensor, is_tensor
from .._core.write import update
from .arithmetic import choose, with_zero_gradient

__all__ = [
    "allclose", "eq", "equal", "ge", "greater", "greater_equal", "gt", "is_nonzero", "isclose", "isfinite", "isin",
    "isinf", "isnan", "isneginf", "isposinf", "isreal", "le", "less", "less_equal", "logical_and", "logical_not",
    "logical_or", "logical_xor", "lt", "ne", "not_equal", "tensor_where", "where",
]  # fmt: skip


def _comparison(name: str, kernel: Callable[..., Tensor], *aliases: str) -> Any:
    def function(input: Any, other: Any) -> Tensor:
        return kernel(*map(native.detach, promote(input, other)))

    def in_own_dtype(input: Tensor, other: Any) -> Tensor:
        result = cast(function(input, other), input.dtype)
        return with_zero_gradient(result, input, other) if KIND[input.dtype] >= FLOAT else result

    for each in (name, *aliases):
        method(f"{each}_")(lambda self, other: update(self, in_own_dtype, other))
    return op(function, name=name, method=True, aliases=aliases)


def _equal(input: Tensor, other: Tensor) -> Tensor:
    # Paddle's own equality lets floats differ by 1e-8.
    if KIND[input.dtype] == COMPLEX:
        return _C_ops.logical_and(*(_equal(part(input), part(other)) for part in (_C_ops.real, _C_ops.imag)))
    if KIND[input.dtype] == FLOAT:
        return _C_ops.logical_and(_C_ops.less_equal(input, other), _C_ops.greater_equal(input, other))
    return _C_ops.equal(input, other)


def _not_equal(input: Tensor, other: Tensor) -> Tensor:
    return _C_ops.logical_not(_equal(input, other)) if KIND[input.dtype] >= FLOAT else _C_ops.not_equal(input, other)


eq = _comparison("eq", _equal)
ne = not_equal = _comparison("ne", _not_equal, "not_equal")
lt = less = _comparison("lt", _C_ops.less_than, "less")
le = less_equal = _comparison("le", _C_ops.less_equal, "less_equal")
gt = greater = _comparison("gt", _C_ops.greater_than, "greater")
ge = greater_equal = _comparison("ge", _C_ops.greater_equal, "greater_equal")


def _overwriting(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Adds the in-place method of a logical operation, a write that torch's autograd does not see."""

    def unseen(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        result = function(input, *args, **kwargs)
        return with_gradient_of(cast(result, input.dtype), input) if needs_gradient(input) else result

    method(f"{function.__name__}_")(in_place(functools.wraps(function)(unseen)))
    return function


def _logical(name: str) -> Any:
    kernel = getattr(_C_ops, name)

    def function(input: Tensor, other: Tensor) -> Tensor:
        return kernel(cast(input, paddle.bool), cast(other, paddle.bool))

    return _overwriting(op(function, name=name, method=True))


logical_and = _logical("logical_and")
logical_or = _logical("logical_or")
logical_xor = _logical("logical_xor")


@_overwriting
@op(method=True)
def logical_not(input: Tensor) -> Tensor:
    return _C_ops.logical_not(cast(input, paddle.bool))


def _classifier(name: str, kernel: Callable[[Tensor], Tensor], for_integers: bool) -> Any:
    def function(input: Tensor) -> Tensor:
        if KIND[input.dtype] < FLOAT:
            return kernels.broadcast(scalar(for_integers, paddle.bool, input), sizes(input))
        return kernel(widen(native.detach(input)))

    return op(function, name=name, method=True)


isnan = _classifier("isnan", _C_ops.isnan, False)
isinf = _classifier("isinf", _C_ops.isinf, False)
isfinite = _classifier("isfinite", _C_ops.isfinite, True)
isposinf = _classifier("isposinf", lambda input: eq(input, math.inf), False)
isneginf = _classifier("isneginf", lambda input: eq(input, -math.inf), False)
isreal = _classifier("isreal", lambda x: eq(_C_ops.imag(x), 0) if x.is_complex() else eq(x, x) | isnan(x), True)


@op(method=True)
def isclose(input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> Tensor:
    if input.dtype is not other.dtype:
        raise RuntimeError(f"cannot compare {input.dtype} with {other.dtype} for closeness")
    a, b = to_float(native.detach(input)), to_float(native.detach(other))
    distance = abs(a - b)
    close = eq(input, other) | (isfinite(distance) & le(distance, atol + abs(rtol * b)))
    return close | (isnan(a) & isnan(b)) if equal_nan else close


def _everywhere(mask: Tensor) -> Any:
    answer = _C_ops.all(mask, [], False)
    return bool(answer) if isinstance(answer, Eager) else answer


@call_site_op
def allclose(input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False) -> bool:
    return _everywhere(isclose(input, other, rtol, atol, equal_nan))


@call_site_op
def equal(input: Tensor, other: Tensor) -> bool:
    return sizes(input) == sizes(other) and _everywhere(eq(input, other))


@op(method=True)
def is_nonzero(input: Tensor) -> bool:
    return bool(input)


@op
def isin(
    elements: Any = None,
    test_elements: Any = None,
    *,
    assume_unique: bool = False,
    invert: bool = False,
    element: Any = None,
    test_element: Any = None,
) -> Tensor:
    elements, test_elements = promote(
        elements if element is None else element, test_elements if test_element is None else test_element
    )
    if 0 in native.dims(test_elements):
        return kernels.broadcast(scalar(invert, paddle.bool, elements), sizes(elements))
    pool, wanted = widen(kernels.flat(test_elements)), widen(kernels.flat(elements))
    if KIND[pool.dtype] == FLOAT:
        # A NaN would derail the search. Another member takes its place, unless all are NaN.
        pool = choose(isnan(pool), _C_ops.gather(pool, paddle.argmin(widen(isnan(pool)), 0, True), 0), pool)
    ordered = _C_ops.argsort(pool, 0, False, False)[0]
    at = _C_ops.searchsorted(ordered, wanted, False, False).clamp(max=sizes(ordered)[0] - 1)
    if KIND[pool.dtype] == FLOAT:
        # Paddle places both infinities last.
        at = choose(wanted == -math.inf, 0, at)
    return kernels.reshape((ne if invert else eq)(_C_ops.gather(ordered, at, 0), wanted), sizes(elements))


@op
def where(condition: Tensor, input: Any = None, other: Any = None) -> Any:
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    return choose(condition, input, other)


def _where_method(self: Tensor, condition: Tensor, other: Any) -> Tensor:
    return where(condition, self, other)


def tensor_where(receiver: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`receiver.where(...)`, with torch's meaning if the receiver is a tensor."""
    return _where_method(receiver, *args, **kwargs) if is_tensor(receiver) else receiver.where(*args, **kwargs)


CALL_SITE_METHODS["where"] = _where_method
