"""Group, instance and layer normalisation as one compiled kernel each way."""

from __future__ import annotations

import math
from itertools import compress
from typing import Any

from paddlify_rt._core import Tensor, native
from paddlify_rt._core.gradients import building_higher_order, needs_gradient, with_gradient
from paddlify_rt._kernels import calls

# The channels, the cells of a channel, and the groups of a sample.
Layout = tuple[int, int, int]


def fits(x: Tensor) -> bool:
    return calls.takes(x) and 0 not in native.eager_shape(x)


def _dense(parameter: Tensor | None) -> Tensor | None:
    return None if parameter is None else calls.dense(parameter)


def _differentiable_gradients(
    grad: Tensor, x: Tensor, weight: Tensor | None, layout: Layout, eps: float
) -> list[Tensor]:
    channels, cells, groups = layout
    rows, grad = (tensor.reshape(-1, groups, channels // groups, cells) for tensor in (x, grad))
    centred = rows - rows.mean((2, 3), keepdim=True)
    inverse = ((centred * centred).mean((2, 3), keepdim=True) + eps).rsqrt()
    unit, pull = centred * inverse, grad if weight is None else grad * weight.reshape(groups, -1, 1)
    across = pull - pull.mean((2, 3), keepdim=True) - unit * (pull * unit).mean((2, 3), keepdim=True)
    return [across * inverse, (grad * unit).sum((0, 3)), grad.sum((0, 3))]


def forward(x: Tensor, weight: Tensor | None, bias: Tensor | None, layout: Layout, eps: float) -> tuple[Tensor, Tensor]:
    """The output, and the statistics that `backward` needs."""
    channels, cells, groups = layout
    shape = native.eager_shape(x)
    statistics = calls.empty([math.prod(shape) // (channels * cells) * groups, 2], x)
    output = calls.empty(shape, x)
    calls.launch("group_norm", calls.dense(x), _dense(weight), *layout, statistics, _dense(bias), float(eps), output)
    return output, statistics


def backward(
    grad: Tensor, x: Tensor, weight: Tensor | None, layout: Layout, statistics: Tensor, wanted: list[Any]
) -> list[Any]:
    """`wanted` has the shapes of the input, the weight and the bias, with None for one that needs no gradient."""
    results = [None if dims is None else calls.empty(dims, grad) for dims in wanted]
    calls.launch(
        "group_norm_backward", calls.dense(x), _dense(weight), *layout, statistics, calls.dense(grad), *results
    )
    return results


def normalize(x: Tensor, weight: Tensor | None, bias: Tensor | None, layout: Layout, eps: float) -> Tensor:
    """For float32 or float64."""
    output, statistics = forward(x, weight, bias, layout, eps)
    if not needs_gradient(x, weight, bias):
        return output
    operands = x, weight, bias
    present = [operand is not None for operand in operands]
    wanted = [None if each is None or each.stop_gradient else native.eager_shape(each) for each in operands]

    def gradients(grad: Tensor, saved: Tensor, *parameters: Tensor) -> Any:
        scale = parameters[0] if present[1] else None
        if building_higher_order():
            parts = _differentiable_gradients(grad, saved, scale, layout, eps)
            results = [None if dims is None else part.reshape(dims) for part, dims in zip(parts, wanted)]
        else:
            results = backward(grad, saved, scale, layout, statistics, wanted)
        return list(compress(results, present)) if parameters else results[0]

    return with_gradient(lambda *_: output, gradients, *compress(operands, present))
