"""Pair a forward kernel with our own gradient, where Paddle's is wrong or cannot be differentiated again."""

from __future__ import annotations

from collections.abc import Callable
from itertools import compress
from typing import Any

import paddle
from paddle import _C_ops
from paddle.base import core

from . import native, nodes
from .dtypes import cast
from .saved import save
from .tensors import Tensor, exporting


def needs_gradient(*tensors: Tensor | None) -> bool:
    for tensor in tensors:
        if tensor is not None and not tensor.stop_gradient:
            return bool(core._has_grad())
    return False


def building_higher_order() -> bool:
    """Inside a backward function: whether the caller asked for `create_graph`."""
    return bool(core._has_grad())


def _unrecorded(forward: Callable[..., Tensor], inputs: tuple[Tensor, ...]) -> Tensor:
    """Only where gradients are being recorded."""
    core._set_has_grad(False)
    try:
        return forward(*inputs)
    finally:
        core._set_has_grad(True)


def with_gradient(forward: Callable[..., Tensor], backward: Callable[..., Any], *inputs: Tensor) -> Tensor:
    """`forward(*inputs)`, differentiated by `backward(grad, *inputs)`: a tensor for one input, else one for each.

    Under `create_graph` the operations of `backward` are recorded in turn. A graph holds `forward` alone.
    """
    if exporting() or not needs_gradient(*inputs):
        return forward(*inputs)
    readers = [save(tensor) for tensor in inputs]
    wanted = [not tensor.stop_gradient for tensor in inputs]

    def input_gradients(arrived: list[Tensor]) -> list[Tensor]:
        (grad,) = arrived
        with nodes.user_callback():
            saved = [read() for read in readers]
            # Under autocast the forward kernel ran in the output's dtype, not the inputs'.
            found = backward(grad, *(cast(tensor, grad.dtype) for tensor in saved))
        pairs = zip([found] if len(saved) == 1 else found, saved)
        return [cast(gradient, tensor.dtype) for gradient, tensor in compress(pairs, wanted)]

    return nodes.attach([_unrecorded(forward, inputs)], list(compress(inputs, wanted)), input_gradients)[0]


def with_linear_gradient(forward: Callable[..., Tensor], backward: Callable[[Tensor], Any], *inputs: Tensor) -> Tensor:
    """As `with_gradient`, where `backward(grad)` needs no input, so that none is saved."""
    if exporting() or not needs_gradient(*inputs):
        return forward(*inputs)
    wanted, dtypes = [not tensor.stop_gradient for tensor in inputs], [tensor.dtype for tensor in inputs]

    def input_gradients(arrived: list[Tensor]) -> list[Tensor]:
        with nodes.user_callback():
            found = backward(arrived[0])
        return [cast(*pair) for pair in compress(zip([found] if len(wanted) == 1 else found, dtypes), wanted)]

    return nodes.attach([_unrecorded(forward, inputs)], list(compress(inputs, wanted)), input_gradients)[0]


def with_adjoint(forward: Callable[[Tensor], Tensor], adjoint: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """A linear map whose gradient is `adjoint`, to any order."""
    return with_linear_gradient(forward, lambda grad: with_adjoint(adjoint, forward, grad), x)


def with_gradient_of(value: Tensor, surrogate: Tensor) -> Tensor:
    """`value`, with the gradient that `surrogate` has. Both have one shape and dtype."""
    if not needs_gradient(surrogate):
        return native.detach(value)
    if not exporting():
        return nodes.alias_of(surrogate, value)
    finite = _C_ops.where(_C_ops.isfinite(surrogate), surrogate, paddle.zeros_like(surrogate))
    return _C_ops.add(native.detach(value), _C_ops.subtract(finite, native.detach(finite)))


def without_derivative(name: str, value: Tensor, *inputs: Tensor) -> Tensor:
    """As in torch, the result stays in the graph, so that a gradient through it fails instead of going missing."""
    if not needs_gradient(*inputs):
        return value

    def refuse(grad: Tensor) -> Tensor:
        raise NotImplementedError(f"{name} has no derivative; detach its input")

    return with_linear_gradient(lambda *_: value, refuse, *inputs)
