"""Quotients and remainders."""

from __future__ import annotations

from typing import Any

from paddle import _C_ops

from .._core import native
from .._core.dtypes import FLOAT, KIND, scalar
from .._core.gradients import needs_gradient, with_gradient_of
from .._core.registry import op
from .._core.tensors import Eager, Tensor
from .arithmetic import add, binary, choose, mul, scales, times, with_zero_gradient

__all__ = ["addcdiv", "div", "divide", "floor_divide", "fmod", "remainder", "true_divide"]


def _check_divisor(divisor: Tensor) -> None:
    if isinstance(divisor, Eager) and KIND[divisor.dtype] < FLOAT and not native.to_numpy(divisor).all():
        raise RuntimeError("ZeroDivisionError")


def _floor_divide(input: Tensor, other: Tensor) -> Tensor:
    _check_divisor(other)
    if KIND[input.dtype] < FLOAT:
        return _C_ops.floor_divide(input, other)
    a, b = native.detach(input), native.detach(other)
    # Taking the exact remainder off first keeps 1 // 0.1 at 9.
    quotient = _C_ops.round(_C_ops.divide(_C_ops.subtract(a, _C_ops.remainder(a, b)), b), 0)
    return with_zero_gradient(choose(b == 0, _C_ops.divide(a, b), quotient), input, other)


def _truncated_divide(input: Tensor, other: Tensor) -> Tensor:
    if KIND[input.dtype] >= FLOAT:
        return with_zero_gradient(_C_ops.trunc(native.detach(_C_ops.divide(input, other))), input, other)
    return _C_ops.floor_divide(_C_ops.subtract(input, _fmod(input, other)), other)


@op(method=True, inplace=True, aliases=("divide",))
def div(input: Any, other: Any, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode is None:
        if scales(input, other):
            return _C_ops.divide(input, scalar(other, input.dtype, input))
        return binary(_C_ops.divide, input, other, floating=True)
    if rounding_mode not in ("floor", "trunc"):
        raise RuntimeError(f"rounding_mode must be None, 'trunc' or 'floor', not {rounding_mode!r}")
    return binary(_floor_divide if rounding_mode == "floor" else _truncated_divide, input, other)


@op(method=True, inplace=True)
def true_divide(input: Any, other: Any) -> Tensor:
    return div(input, other)


@op(method=True, inplace=True)
def floor_divide(input: Any, other: Any) -> Tensor:
    return binary(_floor_divide, input, other)


def _with_quotient_gradient(value: Tensor, input: Tensor, other: Tensor) -> Tensor:
    # The integer inputs of a graph claim to need a gradient.
    if KIND[value.dtype] < FLOAT or not needs_gradient(input, other):
        return value
    a, b = native.detach(input), native.detach(other)
    quotient = _C_ops.round(_C_ops.divide(choose(b == 0, a, _C_ops.subtract(a, value)), b), 0)
    return with_gradient_of(value, _C_ops.subtract(input, _C_ops.multiply(other, quotient)))


def _remainder(input: Tensor, other: Tensor) -> Tensor:
    _check_divisor(other)
    return _with_quotient_gradient(_C_ops.remainder(native.detach(input), native.detach(other)), input, other)


def _fmod(input: Tensor, other: Tensor) -> Tensor:
    _check_divisor(other)
    size = _C_ops.remainder(_C_ops.abs(native.detach(input)), _C_ops.abs(native.detach(other)))
    return _with_quotient_gradient(choose(input < 0, mul(size, -1), size), input, other)


@op(method=True, inplace=True)
def remainder(input: Any, other: Any) -> Tensor:
    return binary(_remainder, input, other)


@op(method=True, inplace=True)
def fmod(input: Any, other: Any) -> Tensor:
    return binary(_fmod, input, other)


@op(method=True, inplace=True)
def addcdiv(input: Tensor, tensor1: Any, tensor2: Tensor, *legacy: Tensor, value: Any = 1) -> Tensor:
    if legacy:
        value, tensor1, tensor2 = tensor1, tensor2, legacy[0]
    return add(input, div(times(tensor1, value, input), tensor2))


divide = div
