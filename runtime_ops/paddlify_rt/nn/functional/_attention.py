"""Scaled dot-product attention."""

from __future__ import annotations

import math

import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, cast, kernels, packing, sizes
from paddlify_rt._core.sizes import known_size
from paddlify_rt._kernels import activations
from paddlify_rt._ops.pointwise import fused_softmax

from ._common import require_same_dtype
from ._dropout import dropout
from ._precision import is_cpu_half

__all__ = ["scaled_dot_product_attention"]


def share_heads(shared: Tensor, heads: int) -> Tensor:
    if heads % known_size(shared, -3, "grouped-query attention"):
        raise RuntimeError("Number of heads in key and value must divide the number of heads in query")
    return shared if shared.shape[-3] in (1, heads) else shared.repeat_interleave(heads // shared.shape[-3], -3)


def default_scale(query: Tensor) -> float | Tensor:
    width = sizes(query)[-1]
    return cast(width, query.dtype) ** -0.5 if rt.is_tensor(width) else 1 / math.sqrt(max(width, 1))


def _check_mask(mask: Tensor, scores: Tensor, query: Tensor) -> None:
    if mask.dtype not in (paddle.bool, paddle.float32):
        require_same_dtype(query, mask, "attn_mask")
    pairs = zip(list(mask.shape)[::-1], list(scores.shape)[::-1])
    if mask.ndim > scores.ndim or any(size not in (1, -1) and wanted not in (size, -1) for size, wanted in pairs):
        raise RuntimeError(f"attn_mask of shape {list(mask.shape)} does not broadcast to {list(scores.shape)}")


@autocast.low_precision
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    require_same_dtype(query, key, "scaled_dot_product_attention")
    require_same_dtype(query, value, "scaled_dot_product_attention")
    if min(query.ndim, key.ndim, value.ndim) < 2 or sizes(query)[-1:] != sizes(key)[-1:]:
        raise RuntimeError(f"A query of shape {list(query.shape)} cannot attend to keys of shape {list(key.shape)}")
    if 0 in value.shape or 0 in list(query.shape)[:-1]:
        return kernels.blank([*list(query.shape)[:-1], value.shape[-1]], query, key, value)
    if is_cpu_half(query):
        mask = cast(attn_mask, paddle.float32) if attn_mask is not None and is_cpu_half(attn_mask) else attn_mask
        q, k, v = (cast(x, paddle.float32) for x in (query, key, value))
        return cast(scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal, scale, enable_gqa), query.dtype)
    if enable_gqa:
        key, value = (share_heads(x, known_size(query, -3, "grouped-query attention")) for x in (key, value))
    # Paddle's product has no gradient for batches of unequal rank.
    rank = max(query.ndim, key.ndim, value.ndim)
    query, key, value = (x if x.ndim == rank else x[(None,) * (rank - x.ndim)] for x in (query, key, value))
    query, key, value = map(packing.operand, (query, key, value))
    factor = default_scale(query) if scale is None else scale if rt.is_tensor(scale) else float(scale)
    if attn_mask is None and isinstance(factor, float) and activations.fits(query):
        weights = fused_softmax(_C_ops.matmul(query, key, False, True), factor, bool(is_causal))
        return _C_ops.matmul(dropout(weights, dropout_p) if dropout_p else weights, value, False, False)
    # Scores of half-precision input are normalised in float32.
    precision = paddle.float64 if query.dtype == paddle.float64 else paddle.float32
    scores = cast(_C_ops.matmul(query * factor, key, False, True), precision)

    bias = blind = None
    if attn_mask is not None:
        _check_mask(attn_mask, scores, query)
        bias = cast(rt.where(attn_mask, 0.0, -math.inf) if attn_mask.dtype == paddle.bool else attn_mask, precision)
    if is_causal:
        queries, keys = (rt.arange(size, device=query.device) for size in sizes(scores)[-2:])
        bias = cast(rt.where(keys <= queries.unsqueeze(1), 0.0 if bias is None else bias, -math.inf), precision)
    if attn_mask is not None and bias is not None:
        # A query that may see no key gives zeros, where softmax would give NaN.
        blind = (bias == -math.inf).all(-1, keepdim=True)
        bias = rt.where(blind, 0.0, bias)

    weights = dropout(rt.softmax(scores if bias is None else scores + bias, -1), dropout_p)
    output = _C_ops.matmul(cast(weights, value.dtype), value, False, False)
    return output if blind is None else rt.where(blind, 0.0, output)
