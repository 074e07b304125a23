"""Half precision on the CPU, where Paddle has few kernels: compute in float32 and round once, as torch's kernels do."""

from __future__ import annotations

import functools
from typing import Any

import paddle

from paddlify_rt._core import Tensor, cast, write
from paddlify_rt._core.autocast import Function
from paddlify_rt._core.devices import on_cpu
from paddlify_rt._core.tensors import TENSOR_TYPES

_HALVES = (paddle.float16, paddle.bfloat16)
_FLOATS = (*_HALVES, paddle.float32, paddle.float64)


def is_cpu_half(x: Tensor) -> bool:
    return x.dtype in _HALVES and on_cpu(x)


def _shared_half(operands: tuple[Any, ...]) -> Any:
    found = None
    for operand in operands:
        if isinstance(operand, TENSOR_TYPES) and (dtype := operand.dtype) in _FLOATS:
            if dtype not in _HALVES or found not in (None, dtype) or not on_cpu(operand):
                return None
            found = dtype
    return found


def _recast(value: Any, source: Any, target: Any) -> Any:
    if type(value) is tuple:
        return tuple(_recast(item, source, target) for item in value)
    return cast(value, target) if isinstance(value, TENSOR_TYPES) and value.dtype is source else value


def rounded_once(function: Function) -> Function:
    """Operands of mixed dtypes are left to `function`, which promotes or refuses them.

    If it returns its first operand, it is taken to have worked in place.
    """

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        half = _shared_half((*args, *kwargs.values()) if kwargs else args)
        if half is None:
            return function(*args, **kwargs)
        wide_args = _recast(args, half, paddle.float32)
        wide_kwargs = {key: _recast(value, half, paddle.float32) for key, value in kwargs.items()}
        result = function(*wide_args, **wide_kwargs)
        rounded = _recast(result, paddle.float32, half)
        if result is (wide_args[0] if args else wide_kwargs.get("input")):
            return write(args[0] if args else kwargs["input"], rounded, fresh=True)
        return rounded

    return call  # type: ignore[return-value]
