"""Affine and bilinear maps, with weights in torch's [out, in] layout."""

from __future__ import annotations

import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, cast, exporting

from ._common import require_same_dtype, reshape_tail
from ._precision import rounded_once

__all__ = ["bilinear", "linear"]

_KERNEL_DTYPES = (paddle.float32, paddle.float64)


@autocast.low_precision
@rounded_once
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if input.ndim == 0 or weight.ndim not in (1, 2):
        raise RuntimeError(f"linear needs input of 1 or more axes and a 1D or 2D weight, got {input.shape}")
    if input.shape[-1] not in (weight.shape[-1], -1):
        raise RuntimeError(
            f"mat1 and mat2 shapes cannot be multiplied ({list(input.shape)} and {list(weight.shape)[::-1]})"
        )
    require_same_dtype(input, weight, "linear")
    if (
        weight.ndim == 2
        and input.dtype in _KERNEL_DTYPES
        and (exporting() or (input.is_dense() and weight.is_dense() and 0 not in input.shape))
    ):
        output = _C_ops.matmul(input, weight, False, True)
    else:
        output = rt.matmul(input, weight.t())
    return output if bias is None else output + cast(bias, output.dtype)


@autocast.uncast
@rounded_once
def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    outputs, first, second = weight.shape
    if list(input1.shape)[:-1] != list(input2.shape)[:-1] or input2.shape[-1] != second:
        raise RuntimeError(f"bilinear: inputs {input1.shape} and {input2.shape} do not fit a weight of {weight.shape}")
    left = linear(input1, weight.transpose(1, 2).reshape(outputs * second, first))
    output = (reshape_tail(left, left.ndim - 1, [outputs, second]) * input2.unsqueeze(-2)).sum(-1)
    return output if bias is None else output + bias
