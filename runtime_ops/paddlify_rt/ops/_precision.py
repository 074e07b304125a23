"""The dtype in which torchvision's operators compute."""

from __future__ import annotations

import functools
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import cast, is_tensor

_HALVES = (paddle.float16, paddle.bfloat16)


def in_full_precision(operator: Callable[..., Any]) -> Callable[..., Any]:
    """Half precision is computed in float32, under autocast too. Values come back in the first operand's dtype."""

    @functools.wraps(operator)
    def call(*args: Any, **kwargs: Any) -> Any:
        dtypes = [value.dtype for value in (*args, *kwargs.values()) if is_tensor(value)]
        if not all(dtype.is_floating_point for dtype in dtypes):
            raise RuntimeError(f"{operator.__name__} takes floating-point tensors, but got {dtypes}")
        if len(set(dtypes)) > 1 and not rt.is_autocast_enabled():
            raise RuntimeError(f"the tensors of {operator.__name__} must have one dtype, but got {dtypes}")

        def widened(value: Any) -> Any:
            return cast(value, paddle.float32) if is_tensor(value) and value.dtype in _HALVES else value

        with rt.autocast("cuda", enabled=False):
            result = operator(*map(widened, args), **{name: widened(value) for name, value in kwargs.items()})
        return (cast(result[0], dtypes[0]), result[1]) if isinstance(result, tuple) else cast(result, dtypes[0])

    return call
