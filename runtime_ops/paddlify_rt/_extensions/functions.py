"""Runs a C++ `autograd::Function` as one of the runtime's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core.tensors import Tensor
from ..autograd.function import Function


class _Compiled(Function):
    @staticmethod
    def forward(ctx: Any, name: str, forward: Callable[..., Any], backward: Callable[..., Any], *inputs: Any) -> Any:
        ctx.name, ctx.rule, ctx.input_count = name, backward, len(inputs)
        ctx.needed = [tensor.requires_grad for tensor in inputs if tensor is not None]
        return tuple(forward(ctx))

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        found = ctx.rule(ctx, grad_outputs)
        if len(found) < ctx.input_count or any(extra is not None for extra in found[ctx.input_count :]):
            raise RuntimeError(f"{ctx.name}::backward returned {len(found)} gradients for {ctx.input_count} inputs")
        return (None, None, None, *found)


def apply_function(
    name: str, forward: Callable[..., Any], backward: Callable[..., Any], inputs: list[Any]
) -> tuple[Tensor, ...]:
    """`inputs` has a place for each gradient that `backward` returns: the tensor, or None."""
    return _Compiled.apply(name, forward, backward, *inputs)
