"""Python operators on tensors."""

from __future__ import annotations

import numbers
from typing import Any, Callable

import numpy as np

from .._core.arrays import from_array
from .._core.callers import called_by_converted, called_by_paddle
from .._core.interception import live, offer, takers
from .._core.registry import extend
from .._core.tensors import TENSOR_TYPES, Eager, Sparse, Tensor, Value, exporting
from .._core.write import update
from . import arithmetic, comparison, division, pointwise, powers, products
from .arithmetic import FAST_FLOATS

_ARITHMETIC = {
    "div": division.div,
    "add": arithmetic.add,
    "sub": arithmetic.sub,
    "mul": arithmetic.mul,
    "truediv": division.div,
    "floordiv": division.floor_divide,
    "mod": division.remainder,
    "pow": powers.pow,
    "and": arithmetic.bitwise_and,
    "or": arithmetic.bitwise_or,
    "xor": arithmetic.bitwise_xor,
    "lshift": arithmetic.bitwise_left_shift,
    "rshift": arithmetic.bitwise_right_shift,
    "matmul": products.matmul,
}
_COMPARISONS = {name: getattr(comparison, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_UNARY = {"__neg__": pointwise.neg, "__abs__": pointwise.abs, "__invert__": pointwise.bitwise_not}
# Paddle's operator is exact, and the fastest route, for two float tensors of one dtype.
_EXACT_ON_FLOATS = ("__add__", "__sub__", "__mul__", "__truediv__")
_PLAIN = (*TENSOR_TYPES, int, float, complex)


def _operand(other: Any, like: Tensor) -> Any:
    """A tensor or a Python number, or None for a type that tensors leave to its own operators."""
    if isinstance(other, np.generic):
        return other.item() if other.dtype.kind in "biufc" else None
    if isinstance(other, _PLAIN):
        return other
    if isinstance(other, np.ndarray):
        return from_array(other, like)
    return float(other) if isinstance(other, numbers.Real) else None


def _operator(name: str, function: Callable[..., Tensor], owner: type, reflected: bool) -> Callable[..., Any]:
    paddles = getattr(owner, name, None)
    exact_on_floats = owner is Eager and name in _EXACT_ON_FLOATS

    def call(self: Tensor, other: Any) -> Any:
        if live and not called_by_paddle() and (found := takers((self, other), {})):
            return NotImplemented if _operand(other, self) is None else offer(call, found, (self, other), {})
        alike = exact_on_floats and isinstance(other, Eager) and (dtype := self.dtype) is other.dtype
        if alike and dtype in FAST_FLOATS and not exporting():
            return paddles(self, other)  # type: ignore[misc]
        if paddles is not None and called_by_paddle():
            return paddles(self, other)
        operand = _operand(other, self)
        if operand is None:
            return NotImplemented
        return function(operand, self) if reflected else function(self, operand)

    call.__name__ = name
    return call


def _augmented(name: str, function: Callable[..., Tensor]) -> Callable[..., Any]:
    def write(self: Tensor, other: Any) -> Tensor:
        return update(self, function, other)

    write.__name__ = f"{function.__name__}_"

    def call(self: Tensor, other: Any) -> Any:
        if isinstance(other, Sparse):
            return update(self, lambda x: function(x, other).to_dense())
        # Paddle's own code counts on `a += b` making a new tensor; NotImplemented makes Python fall back to that.
        if not called_by_converted() or (operand := _operand(other, self)) is None:
            return NotImplemented
        if isinstance(self, Value) and _stands_for_a_number(self):
            return NotImplemented
        if live and (found := takers((self, operand), {})):
            return offer(write, found, (self, operand), {})
        return update(self, function, operand)

    call.__name__ = name
    return call


def _stands_for_a_number(value: Tensor) -> bool:
    """Sizes and loop counters are Python numbers in torch, and `n += 1` must not change their other holders."""
    return len(value.shape) == 0 and not value.dtype.is_floating_point


def _unary(name: str, function: Callable[[Tensor], Tensor], owner: type) -> Callable[[Tensor], Tensor]:
    paddles = getattr(owner, name)

    def call(self: Tensor) -> Tensor:
        return paddles(self) if called_by_paddle() else function(self)

    return call


def _times_reciprocal(numerator: Any, tensor: Tensor) -> Tensor:
    """How torch computes `number / tensor`, which shows in the rounding and in gradients at zero."""
    inverse = pointwise.reciprocal(tensor)
    return inverse if type(numerator) is int and numerator == 1 else arithmetic.mul(inverse, numerator)


def _install() -> None:
    for owner in TENSOR_TYPES:
        for stem, function in {**_ARITHMETIC, **_COMPARISONS}.items():
            extend(f"__{stem}__", _operator(f"__{stem}__", function, owner, False), (owner,))
        for stem, function in _ARITHMETIC.items():
            reflected = _times_reciprocal if function is division.div else function
            extend(f"__r{stem}__", _operator(f"__r{stem}__", reflected, owner, True), (owner,))
            if stem != "matmul":
                extend(f"__i{stem}__", _augmented(f"__i{stem}__", function), (owner,))
        for name, function in _UNARY.items():
            extend(name, _unary(name, function, owner), (owner,))


_install()
