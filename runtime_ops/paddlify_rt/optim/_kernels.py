"""The operations that steps are made of.

Paddle's kernels are called directly where they can be: all operands have one dtype, so torch's promotion and view
rules, which cost more than a small kernel does, have nothing to decide. A step that autograd records, or one in half
precision, goes through the runtime's own operations.
"""

from __future__ import annotations

from typing import Any, Callable

import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor

HALVES = (paddle.float16, paddle.bfloat16)
_recording = paddle.is_grad_enabled


def _either(name: str, general: Callable[..., Tensor]) -> Callable[..., Tensor]:
    direct = getattr(_C_ops, name)

    def call(x: Tensor, *arguments: Any) -> Tensor:
        return general(x, *arguments) if _recording() or x.dtype in HALVES else direct(x, *arguments)

    return call


abs = _either("abs", rt.abs)
add_ = _either("add_", lambda x, other: x.add_(other))
assign_out_ = _either("assign_out_", lambda value, target: target.copy_(value))
divide = _either("divide", rt.div)
divide_ = _either("divide_", lambda x, other: x.div_(other))
dot = _either("dot", rt.dot)
maximum = _either("maximum", rt.maximum)
multiply = _either("multiply", rt.mul)
multiply_ = _either("multiply_", lambda x, other: x.mul_(other))
reciprocal = _either("reciprocal", rt.reciprocal)
scale = _either("scale", lambda x, factor, offset, _: x * factor + offset)
scale_ = _either("scale_", lambda x, factor, offset, _: x.copy_(x * factor + offset))
sign = _either("sign", rt.sign)
sqrt = _either("sqrt", rt.sqrt)
sqrt_ = _either("sqrt_", lambda x: x.sqrt_())
subtract = _either("subtract", rt.sub)
subtract_ = _either("subtract_", lambda x, other: x.sub_(other))
where = _either("where", rt.where)
