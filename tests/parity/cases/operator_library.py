"""Operators defined in Python, with torch.library."""

from collections.abc import Sequence
from typing import Optional

import torch

from support import grads, raises, rand


def case_custom_op():
    @torch.library.custom_op("parity::scaled_sin", mutates_args=())
    def scaled_sin(x: torch.Tensor, scale: float = 2.0, *, shift: Optional[float] = None) -> torch.Tensor:
        return torch.from_numpy(x.numpy(force=True) * scale).sin() + (shift or 0)

    scaled_sin.register_fake(lambda x, scale=2.0, *, shift=None: torch.empty_like(x))
    x = rand(2, 3)
    yield "no backward pass yet", lambda: raises(lambda: grads(scaled_sin, x))

    def setup_context(ctx, inputs, keyword_only_inputs, output):
        ctx.save_for_backward(inputs[0])
        ctx.scale = inputs[1]

    def backward(ctx, gradient):
        return gradient * ctx.scale * (ctx.saved_tensors[0] * ctx.scale).cos(), None

    scaled_sin.register_autograd(backward, setup_context=setup_context)
    yield "called", lambda: grads(scaled_sin, x)
    yield "through ops", lambda: grads(lambda x: torch.ops.parity.scaled_sin(x, 3, shift=1), x)
    yield "overload", lambda: torch.ops.parity.scaled_sin.default(x=x)


def case_custom_op_with_lists_and_writes():
    @torch.library.custom_op("parity::weighted", mutates_args=(), device_types="cpu")
    def weighted(terms: list[torch.Tensor], weights: Sequence[int]) -> tuple[torch.Tensor, torch.Tensor]:
        return sum(term * weight for term, weight in zip(terms, weights)), terms[0] * 5

    def backward(ctx, first, second):
        assert ctx.needs_input_grad[0] == [True, True]
        return [first * ctx.weights[0] + second * 5, first * ctx.weights[1]], None

    weighted.register_autograd(backward, setup_context=lambda ctx, inputs, output: setattr(ctx, "weights", inputs[1]))
    yield "lists", lambda: grads(lambda a, b: weighted([a, b], (2, 3)), rand(3), rand(3))

    @torch.library.custom_op("parity::double_", mutates_args=["x"])
    def double_(x: torch.Tensor) -> None:
        x.mul_(2)

    x = rand(2, 2)
    yield "write", lambda: (double_(x[0]), x)


def case_library():
    library = torch.library.Library("parity_library", "DEF")
    library.define("blend(Tensor a, Tensor b, float weight=0.25, int[2] pair=1) -> Tensor")
    library.impl(
        "blend", lambda a, b, weight=0.25, pair=(1, 1): a.lerp(b, weight) * sum(pair), "CompositeImplicitAutograd"
    )
    a, b = rand(3), rand(3)
    yield "implicit", lambda: grads(torch.ops.parity_library.blend, a, b)
    yield "keywords", lambda: torch.ops.parity_library.blend(b=a, a=b, pair=[2, 3])
    yield "twice", lambda: raises(lambda: library.define("blend(Tensor a) -> Tensor"))

    torch.library.define("parity_library::negate", "(Tensor x) -> Tensor")
    yield "no kernel", lambda: raises(lambda: torch.ops.parity_library.negate(a))
    torch.library.impl("parity_library::negate", "cuda", lambda x: x)
    yield "another device's", lambda: raises(lambda: torch.ops.parity_library.negate(a))
    torch.library.impl("parity_library::negate", "cpu")(lambda x: -x)
    yield "kernel", lambda: torch.ops.parity_library.negate(a)

    torch.library.register_autocast("parity_library::negate", "cpu", torch.bfloat16)
    with torch.autocast("cpu"):
        yield "autocast", lambda: torch.ops.parity_library.negate(a)
