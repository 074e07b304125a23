"""Cross entropy against class numbers as one compiled kernel each way, which never stores the log-probabilities."""

from __future__ import annotations

import math

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, native
from paddlify_rt._core.gradients import building_higher_order, needs_gradient, with_gradient
from paddlify_rt._core.saved import save
from paddlify_rt._kernels import calls

from ._common import _autocast_active, channel_vector

_REDUCTIONS = {"none": 0, "mean": 1, "sum": 2}


def fits(input: Tensor, target: Tensor, weight: Tensor | None, reduction: str) -> bool:
    """False for malformed arguments too, which the composed form has the errors for."""
    if not (calls.takes(input) and calls.reaches(target) and target.dtype is paddle.int64):
        return False
    shape = list(native.eager_shape(input))
    if len(shape) < 2 or 0 in shape or list(native.eager_shape(target)) != shape[:1] + shape[2:]:
        return False
    # Under a GPU's autocast the loss of half-precision scores is float32.
    if input.element_size() == 2 and _autocast_active():
        return False
    if weight is not None and (weight.dtype is not input.dtype or list(weight.shape) != shape[1:2]):
        return False
    return reduction in _REDUCTIONS and not needs_gradient(weight)


def _differentiable_gradient(
    grad: Tensor, x: Tensor, target: Tensor, weight: Tensor | None, ignored: int, smoothing: float, mean: bool
) -> Tensor:
    counted = (target != ignored).unsqueeze(1)
    classes = channel_vector(rt.arange(x.shape[1], device=x.device), x.ndim)
    weights = 1 if weight is None else channel_vector(weight, x.ndim)
    chosen = ((classes == target.unsqueeze(1)) & counted).to(x.dtype)
    wanted = (chosen * (1 - smoothing) + smoothing / x.shape[1]) * weights
    scale = grad.unsqueeze(1) if grad.ndim else grad
    if mean:
        # With nothing counted the divisor is zero, and must not reach the second derivative.
        scale = scale / rt.where(counted.any(), (chosen * weights).sum(), 1.0)
    return (rt.softmax(x, 1) * wanted.sum(1, keepdim=True) - wanted) * rt.where(counted, scale, 0.0)


def cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None, ignored: int, reduction: str, smoothing: float
) -> Tensor:
    positions = native.eager_shape(target)
    wide = paddle.float64 if input.dtype is paddle.float64 else paddle.float32
    statistics = calls.empty([math.prod(positions) + 1, 2], input, wide)
    settings = (int(ignored), smoothing, _REDUCTIONS[reduction], statistics)
    target, weight = calls.dense(target), None if weight is None else calls.dense(weight)
    readers = [values is not None and save(values) for values in (target, weight)] if needs_gradient(input) else []

    def forward(x: Tensor) -> Tensor:
        loss = calls.empty(positions if reduction == "none" else [], x)
        calls.launch("cross_entropy", calls.dense(x), target, weight, *settings, loss)
        return loss

    def backward(grad: Tensor, x: Tensor) -> Tensor:
        labels, weights = (read() if read else None for read in readers)
        if building_higher_order():
            return _differentiable_gradient(grad, x, labels, weights, ignored, smoothing, reduction == "mean")
        result = calls.empty(native.eager_shape(x), x)
        calls.launch("cross_entropy_backward", calls.dense(x), labels, weights, *settings, calls.dense(grad), result)
        return result

    return with_gradient(forward, backward, input)
