"""Batch normalisation over the batches of several ranks, with one collective in each direction."""

from __future__ import annotations

from typing import Any

import paddlify_rt as rt
from paddlify_rt import distributed
from paddlify_rt._core import Tensor
from paddlify_rt.autograd import Function
from paddlify_rt.autograd.function import once_differentiable


def _by_channel(input: Tensor) -> Tensor:
    """As (batch, channels, rest), in at least float32."""
    wide = input.to(rt.promote_types(input.dtype, rt.float32))
    return wide.reshape(input.shape[0], input.shape[1], rt.Size(input.shape[2:]).numel())


def _statistics(x: Tensor, group: Any) -> tuple[Tensor, Tensor, Tensor]:
    """The count, the mean and the sum of squared deviations. Each rank's own mean keeps the squares small."""
    count = x.shape[0] * x.shape[2]
    own_mean = x.sum((0, 2)) / max(count, 1)
    own = rt.stack([rt.full_like(own_mean, count), own_mean, (x - own_mean[:, None]).square().sum((0, 2))])
    rows = own.new_empty(distributed.get_world_size(group), *own.shape)
    distributed.all_gather_into_tensor(rows, own, group)
    counts, means, squares = rows.unbind(1)
    total = counts.sum(0)
    mean = (counts * means).sum(0) / total
    return total, mean, (squares + counts * (means - mean).square()).sum(0)


class _Normalise(Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor, weight: Any, bias: Any, mean: Tensor, scale: Tensor, *rest: Any) -> Tensor:
        ctx.save_for_backward(input, weight, bias)
        ctx.mean, ctx.scale, (ctx.total, ctx.group) = mean, scale, rest
        output = (_by_channel(input) - mean[:, None]) * (scale if weight is None else scale * weight)[:, None]
        return (output if bias is None else output + bias[:, None]).reshape(input.shape).to(input.dtype)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        input, weight, bias = ctx.saved_tensors
        grad, normal = _by_channel(grad), (_by_channel(input) - ctx.mean[:, None]) * ctx.scale[:, None]
        # The parameters get this rank's share only; DistributedDataParallel averages the shares.
        for_weight, for_bias, for_input = (grad * normal).sum((0, 2)), grad.sum((0, 2)), None
        if ctx.needs_input_grad[0]:
            sums = rt.stack([for_weight, for_bias])
            distributed.all_reduce(sums, group=ctx.group)
            slope, offset = (sums / ctx.total)[:, :, None]
            gain = ctx.scale if weight is None else ctx.scale * weight
            for_input = ((grad - offset - normal * slope) * gain[:, None]).reshape(input.shape).to(input.dtype)
        affine = [
            None if like is None else own.to(like.dtype) for own, like in ((for_weight, weight), (for_bias, bias))
        ]
        return for_input, *affine, None, None, None, None


def sync_batch_norm(
    input: Tensor, running_mean: Any, running_var: Any, weight: Any, bias: Any, momentum: float, eps: float, group: Any
) -> Tensor:
    for each in (running_mean, weight):
        if each is not None and rt.numel(each) != input.shape[1]:
            raise RuntimeError(f"the input has {input.shape[1]} channels, but the layer has {rt.numel(each)}")
    with rt.no_grad():
        total, mean, squares = _statistics(_by_channel(input), group)
        if running_mean is not None:
            running_mean.mul_(1 - momentum).add_(mean, alpha=momentum)
            running_var.mul_(1 - momentum).add_(squares / (total - 1), alpha=momentum)
        scale = rt.rsqrt(squares / total + eps)
    return _Normalise.apply(input, weight, bias, mean, scale, total, group)
