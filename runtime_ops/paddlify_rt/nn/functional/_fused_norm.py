"""Group, instance and layer normalisation as one compiled kernel each way."""

from __future__ import annotations

import math
from typing import Any

from paddlify_rt._core import Tensor, native
from paddlify_rt._core.gradients import building_higher_order, with_gradient
from paddlify_rt._kernels import calls


def fits(x: Tensor) -> bool:
    return calls.serves(x) and len(native.eager_shape(x)) <= calls.MOST_AXES and 0 not in native.eager_shape(x)


def _differentiable_gradients(
    grad: Tensor, x: Tensor, weight: Tensor | None, layout: tuple[int, int, int], eps: float
) -> list[Tensor]:
    channels, cells, groups = layout
    rows, grad = (tensor.reshape(-1, groups, channels // groups, cells) for tensor in (x, grad))
    centred = rows - rows.mean((2, 3), keepdim=True)
    inverse = ((centred * centred).mean((2, 3), keepdim=True) + eps).rsqrt()
    unit, pull = centred * inverse, grad if weight is None else grad * weight.reshape(groups, -1, 1)
    across = pull - pull.mean((2, 3), keepdim=True) - unit * (pull * unit).mean((2, 3), keepdim=True)
    return [across * inverse, (grad * unit).sum((0, 3)), grad.sum((0, 3))]


def normalize(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, layout: tuple[int, int, int], eps: float
) -> Tensor:
    """For float32 or float64. `layout` is the channels, the cells of a channel, and the groups of a sample."""
    channels, cells, groups = layout
    statistics = calls.empty([math.prod(native.eager_shape(x)) // (channels * cells) * groups, 2], x)
    slots = [slot for slot, operand in enumerate((x, weight, bias)) if operand is not None]
    given = [operand for operand in (x, weight, bias) if operand is not None]
    wanted = {slot for slot, operand in zip(slots, given) if not operand.stop_gradient}

    def forward(*operands: Tensor) -> Tensor:
        found = dict(zip(slots, map(calls.dense, operands)))
        output = calls.empty(native.eager_shape(found[0]), found[0])
        calls.launch("group_norm", found[0], found.get(1), *layout, statistics, found.get(2), float(eps), output)
        return output

    def backward(grad: Tensor, *operands: Tensor) -> Any:
        found = dict(zip(slots, operands))
        if building_higher_order():
            parts = _differentiable_gradients(grad, found[0], found.get(1), layout, eps)
            results = {slot: parts[slot].reshape(native.eager_shape(found[slot])) for slot in wanted}
        else:
            results = {slot: calls.empty(native.eager_shape(found[slot]), grad) for slot in wanted}
            inputs = calls.dense(found[0]), calls.dense(found[1]) if 1 in found else None
            calls.launch(
                "group_norm_backward", *inputs, *layout, statistics, calls.dense(grad), *map(results.get, range(3))
            )
        return results[0] if len(slots) == 1 else [results.get(slot) for slot in slots]

    return with_gradient(forward, backward, *given)
