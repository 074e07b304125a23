"""Branches, loops and arithmetic on sizes that torch offers as functions, so that they can be traced."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Callable

import paddle

from .._core import kernels
from .._core.dtypes import cast
from .._core.tensors import Value, exporting
from .arithmetic import choose, maximum, minimum

__all__ = [
    "cond", "sym_constrain_range", "sym_constrain_range_for_size", "sym_float", "sym_fresh_size", "sym_int", "sym_ite",
    "sym_max", "sym_min", "sym_not", "sym_sqrt", "sym_sum", "while_loop",
]  # fmt: skip


def _truth(value: Any) -> Any:
    return kernels.reshape(cast(value, paddle.bool), [])


def cond(pred: Any, true_fn: Callable[..., Any], false_fn: Callable[..., Any], operands: Sequence[Any] = ()) -> Any:
    if isinstance(pred, Value):
        return paddle.static.nn.cond(_truth(pred), lambda: true_fn(*operands), lambda: false_fn(*operands))
    return (true_fn if pred else false_fn)(*operands)


def while_loop(cond_fn: Callable[..., Any], body_fn: Callable[..., Any], carried_inputs: Sequence[Any]) -> Any:
    if exporting():
        return tuple(
            paddle.static.nn.while_loop(
                lambda *state: _truth(cond_fn(*state)), lambda *state: list(body_fn(*state)), list(carried_inputs)
            )
        )
    state = carried_inputs
    while cond_fn(*state):
        state = body_fn(*state)
    return state


# A symbolic number is a Python number here, or in a graph the 0-d value that stands for one.


def sym_int(a: Any) -> Any:
    return cast(a, paddle.int64) if isinstance(a, Value) else int(a)


def sym_float(a: Any) -> Any:
    return cast(a, paddle.float64) if isinstance(a, Value) else float(a)


def sym_not(a: Any) -> Any:
    return ~_truth(a) if isinstance(a, Value) else not a


def sym_sqrt(a: Any) -> Any:
    return sym_float(a).sqrt() if isinstance(a, Value) else math.sqrt(a)


def sym_ite(b: Any, t: Any, f: Any) -> Any:
    if isinstance(b, Value):
        return choose(b, t, f)
    return t if b else f


def _extreme(of_numbers: Callable[..., Any], of_values: Callable[..., Any], a: Any, b: Any) -> Any:
    if isinstance(a, Value) or isinstance(b, Value):
        return of_values(a, b)
    return float(of_numbers(a, b)) if isinstance(a, float) or isinstance(b, float) else of_numbers(a, b)


def sym_max(a: Any, b: Any) -> Any:
    return _extreme(max, maximum, a, b)


def sym_min(a: Any, b: Any) -> Any:
    return _extreme(min, minimum, a, b)


def sym_sum(*args: Any) -> Any:
    return sum(args[0] if len(args) == 1 and isinstance(args[0], (list, tuple)) else args)


def sym_fresh_size(expr: Any) -> Any:
    return sym_int(expr)


def sym_constrain_range(size: Any, *, min: int | None = None, max: int | None = None) -> None:
    if not isinstance(size, Value) and ((min is not None and size < min) or (max is not None and size > max)):
        raise RuntimeError(f"{size} is not in the range from {min} to {max}")


def sym_constrain_range_for_size(size: Any, *, min: int | None = None, max: int | None = None) -> None:
    sym_constrain_range(size, min=min or 0, max=max)
