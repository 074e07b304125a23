"""Affine and bilinear maps, with weights in torch's [out, in] layout."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, cast, exporting, op, packing

from ._common import packed, require_same_dtype, reshape_tail
from ._precision import rounded_once

__all__ = ["bilinear", "grouped_mm", "linear"]

_KERNEL_DTYPES = (paddle.float32, paddle.float64)


@op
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
        output = _C_ops.matmul(packing.operand(input), weight, False, True)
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


@autocast.uncast
def grouped_mm(
    mat_a: Tensor, mat_b: Tensor, *, offs: Tensor | None = None, bias: Tensor | None = None, out_dtype: Any = None
) -> Tensor:
    """One product for each group. A 3-D operand lists its groups, and `offs` ends those of a 2-D one."""
    ranks = (mat_a.ndim, mat_b.ndim)
    if not set(ranks) <= {2, 3} or (offs is None) != (ranks == (3, 3)):
        raise RuntimeError("grouped_mm takes 2D or 3D operands, and offs exactly when one of them is 2D")
    if bias is not None or out_dtype not in (None, mat_a.dtype):
        raise RuntimeError("grouped_mm takes no bias, and no out_dtype but that of mat_a")
    if offs is None:
        return rt.bmm(mat_a, mat_b)
    ends = offs.tolist()
    length = mat_a.shape[0] if ranks == (2, 3) else mat_b.shape[1] if ranks == (3, 2) else mat_a.shape[1]
    counts = [end - start for start, end in zip([0, *ends], [*ends, length])]
    if min(counts) < 0 or any(x.ndim == 3 and x.shape[0] != len(ends) for x in (mat_a, mat_b)):
        raise RuntimeError(f"offs must hold one end for each group, never decrease, and stay within {length}")
    if ranks == (2, 2):
        return rt.stack([a @ b for a, b in zip(rt.split(mat_a, counts, 1)[:-1], rt.split(mat_b, counts))])
    if ranks == (3, 2):
        return packed(grouped_mm(mat_b.t(), mat_a.mT, offs=offs).t())
    unused = mat_a.new_zeros(counts[-1], mat_b.shape[2])
    return rt.cat([*(a @ b for a, b in zip(rt.split(mat_a, counts), mat_b.unbind())), unused])
