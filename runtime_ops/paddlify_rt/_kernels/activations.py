"""GELU and softmax as one compiled kernel each way, for float32 on the CPU."""

from __future__ import annotations

from typing import Any, Callable

import paddle

from paddlify_rt._core import native
from paddlify_rt._core.devices import on_cpu
from paddlify_rt._core.gradients import building_higher_order, with_gradient
from paddlify_rt._core.tensors import Tensor

from . import calls


def fits(x: Tensor) -> bool:
    return x.dtype is paddle.float32 and calls.takes(x) and on_cpu(x) and x.is_dense() and 0 not in native.dims(x)


def _run(name: str, x: Tensor, grad: Tensor | None, options: tuple[Any, ...]) -> Tensor:
    result = calls.empty(native.eager_shape(x), x)
    calls.launch(name, calls.dense(x), None if grad is None else calls.dense(grad), result, *options)
    return result


def apply(name: str, x: Tensor, composed_gradient: Callable[[Tensor, Tensor], Tensor], *options: Any) -> Tensor:
    """`composed_gradient(grad, x)` serves a backward pass that is itself differentiated."""

    def backward(grad: Tensor, x: Tensor) -> Tensor:
        return composed_gradient(grad, x) if building_higher_order() else _run(name, x, grad, options)

    return with_gradient(lambda x: _run(name, x, None, options), backward, x)
