"""Pair a forward kernel with our own gradient, where Paddle's is wrong or cannot be differentiated again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import paddle

from paddlify_rt._core import Tensor, cast, exporting


def needs_gradient(*tensors: Tensor | None) -> bool:
    return paddle.is_grad_enabled() and any(tensor is not None and not tensor.stop_gradient for tensor in tensors)


def building_higher_order() -> bool:
    """Inside a backward function: whether the caller asked for `create_graph`."""
    return bool(paddle.is_grad_enabled())


class _CustomGradient(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx: Any, forward: Callable[..., Tensor], backward: Callable[..., Any], *inputs: Tensor) -> Tensor:
        ctx.rule = backward
        ctx.wanted = [not tensor.stop_gradient for tensor in inputs]
        ctx.versions = [tensor.inplace_version for tensor in inputs]
        ctx.save_for_backward(*inputs)
        return forward(*inputs)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        inputs = ctx.saved_tensor()
        if [tensor.inplace_version for tensor in inputs] != ctx.versions:
            raise RuntimeError("a tensor needed for gradient computation has been modified by an inplace operation")
        # Under autocast the forward kernel ran in the output's dtype, not the inputs'.
        gradients = ctx.rule(grad, *(cast(tensor, grad.dtype) for tensor in inputs))
        if len(inputs) == 1:
            gradients = [gradients]
        return tuple(
            cast(gradient, tensor.dtype) if wanted else None
            for gradient, tensor, wanted in zip(gradients, inputs, ctx.wanted)
        )


def _own_handle(tensor: Tensor) -> Tensor:
    """The same memory and history under another object, since a recorded write points the caller's elsewhere."""
    handle = paddle.Tensor()
    handle.reconstruct_from_(tensor)
    return handle


def with_gradient(forward: Callable[..., Tensor], backward: Callable[..., Any], *inputs: Tensor) -> Tensor:
    """`forward(*inputs)`, differentiated by `backward(grad, *inputs)`: a tensor for one input, else one for each.

    Under `create_graph` the operations of `backward` are recorded in turn. A graph holds `forward` alone.
    """
    if exporting() or not needs_gradient(*inputs):
        return forward(*inputs)
    return _CustomGradient.apply(forward, backward, *map(_own_handle, inputs))


def with_adjoint(forward: Callable[[Tensor], Tensor], adjoint: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """A linear map whose gradient is `adjoint`, to any order."""
    return with_gradient(forward, lambda grad, _: with_adjoint(adjoint, forward, grad), x)
