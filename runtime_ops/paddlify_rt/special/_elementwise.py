"""Turns a float64 routine and its derivative into an operation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

import paddle

from paddlify_rt._core import Tensor, cast, op, to_float
from paddlify_rt.linalg._common import Formula


def elementwise(
    name: str, value: Callable[[Tensor], Tensor], slope: Callable[[Tensor, Tensor], Tensor] | None = None
) -> Any:
    """A function with the derivative `slope(x, value(x))`. Without one, the result does not require grad."""
    formula = slope and Formula(
        lambda x: (value(x),), lambda inputs, outputs, grads: (grads[0] * slope(*inputs, *outputs),)
    )

    def function(input: Tensor) -> Tensor:
        input = to_float(input)
        if input.is_complex():
            raise RuntimeError(f"special.{name} takes real numbers")
        wide = cast(input, paddle.float64)
        return cast(formula(wide)[0] if formula else value(wide.detach()), input.dtype)

    return op(function, name=name)


def power_series(coefficients: Sequence[float], x: Tensor) -> Tensor:
    """By Horner's rule. The constant term comes first."""
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = x * total + coefficient
    return total
