"""Multi-head attention with its input and output projections."""

from __future__ import annotations

import math
from typing import Any

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, cast, kernels, sizes

from ._common import reshape_tail

__all__ = [
    "_canonical_mask",
    "_in_projection",
    "_in_projection_packed",
    "_none_or_dtype",
    "multi_head_attention_forward",
]


def additive_mask(mask: Tensor | None, dtype: Any, name: str) -> Tensor | None:
    """A mask to add to scores: True, which forbids attending, becomes -inf."""
    if mask is None or mask.is_floating_point():
        return mask
    if mask.dtype != paddle.bool:
        raise AssertionError(f"{name} must be a bool or floating tensor, not {mask.dtype}")
    return rt.zeros_like(mask, dtype=dtype).masked_fill(mask, -math.inf)


def _canonical_mask(
    mask: Tensor | None, mask_name: str, other_type: Any, other_name: str, target_type: Any, check_other: bool = True
) -> Tensor | None:
    """The `other` arguments only decide on a deprecation warning in torch."""
    return additive_mask(mask, target_type, mask_name)


def _none_or_dtype(input: Tensor | None) -> Any:
    return None if input is None else input.dtype


def _thirds(packed: Tensor | None) -> list[Any]:
    return [None] * 3 if packed is None else paddle.split(packed, 3, axis=0)


def _in_projection(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    w_q: Tensor,
    w_k: Tensor,
    w_v: Tensor,
    b_q: Tensor | None = None,
    b_k: Tensor | None = None,
    b_v: Tensor | None = None,
) -> tuple[Tensor, ...]:
    linear = rt.nn.functional.linear
    return linear(q, w_q, b_q), linear(k, w_k, b_k), linear(v, w_v, b_v)


def _in_projection_packed(q: Tensor, k: Tensor, v: Tensor, w: Tensor, b: Tensor | None = None) -> tuple[Tensor, ...]:
    if q is k and k is v:
        return tuple(paddle.split(rt.nn.functional.linear(q, w, b), 3, axis=-1))
    return _in_projection(q, k, v, *_thirds(w), *_thirds(b))


def _check_shape(name: str, tensor: Tensor, expected: list[Any], error: type[Exception] = AssertionError) -> None:
    """Sizes that only the running graph knows are left for it to check."""
    actual = list(sizes(tensor))
    known = [(a, b) for a, b in zip(actual, expected) if isinstance(a, int) and isinstance(b, int)]
    if len(actual) != len(expected) or any(a != b for a, b in known):
        raise error(f"{name} has shape {actual}, but {expected} was expected")


def _split_heads(x: Tensor, heads: int, width: int) -> Tensor:
    """[length, batch, heads * width] to [batch, heads, length, width]."""
    return paddle.transpose(reshape_tail(x, 2, [heads, width]), [1, 2, 0, 3])


def _append_position(x: Tensor, vector: Tensor) -> Tensor:
    batch, heads, _, width = sizes(x)
    return rt.cat([x, kernels.broadcast(vector.reshape(1, heads, 1, width), [batch, heads, 1, width])], 2)


def _score_mask(
    attn_mask: Tensor | None, padding_mask: Tensor | None, scores_shape: list[Any], extra_keys: int
) -> Tensor | None:
    """One additive mask that broadcasts to [batch, heads, targets, sources + extra_keys]."""
    batch, heads, targets, sources = scores_shape
    mask = attn_mask
    if mask is not None and mask.ndim == 3:
        _check_shape("attn_mask", mask, [batch * heads, targets, sources], RuntimeError)
        mask = mask.reshape(scores_shape)
    elif mask is not None:
        _check_shape("attn_mask", mask, [targets, sources], RuntimeError)
        mask = paddle.unsqueeze(mask, [0, 1])
    if padding_mask is not None:
        _check_shape("key_padding_mask", padding_mask, [batch, sources])
        padding_mask = paddle.unsqueeze(padding_mask, [1, 2])
        mask = padding_mask if mask is None else mask + padding_mask
    if mask is not None and extra_keys:
        mask = rt.cat([mask, mask.new_zeros([*sizes(mask)[:-1], extra_keys])], -1)
    return mask


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    functional = rt.nn.functional
    if query.ndim not in (2, 3) or key.ndim != query.ndim or value.ndim != query.ndim:
        raise AssertionError("query, key and value must all be 2-D (unbatched) or all 3-D")
    _check_shape("query", query, [*sizes(query)[:-1], embed_dim_to_check])
    _check_shape("value", value, [*sizes(key)[:-1], sizes(value)[-1]])
    _check_shape("key", key, [sizes(key)[0], *sizes(query)[1:-1], sizes(key)[-1]], RuntimeError)
    width, remainder = divmod(embed_dim_to_check, num_heads)
    if remainder:
        raise AssertionError(f"embed_dim {embed_dim_to_check} is not divisible by num_heads {num_heads}")
    if (bias_k is None) != (bias_v is None) or (bias_k is not None and not (static_k is None and static_v is None)):
        raise AssertionError("bias_k and bias_v go together, and cannot be added to a static key or value")
    if is_causal and attn_mask is None:
        raise RuntimeError("is_causal only describes attn_mask, which must be given too")
    # torch trusts the hint, and drops the mask, exactly when it can hand both to its fused attention.
    is_causal = is_causal and key_padding_mask is None and not need_weights

    if use_separate_proj_weight:
        q, k, v = _in_projection(query, key, value, q_proj_weight, k_proj_weight, v_proj_weight, *_thirds(in_proj_bias))
    else:
        q, k, v = _in_projection_packed(query, key, value, in_proj_weight, in_proj_bias)
    batched = query.ndim == 3
    if not batched:
        q, k, v = (paddle.unsqueeze(x, 1) for x in (q, k, v))
        key_padding_mask = None if key_padding_mask is None else paddle.unsqueeze(key_padding_mask, 0)
    q, k, v = (_split_heads(x, num_heads, width) for x in (q, k, v))
    batch, _, targets, _ = sizes(q)
    k, v = (
        projected if static is None else paddle.reshape(static, [batch, num_heads, sizes(static)[1], width])
        for projected, static in ((k, static_k), (v, static_v))
    )

    mask = _score_mask(
        None if is_causal else additive_mask(attn_mask, query.dtype, "attn_mask"),
        additive_mask(key_padding_mask, query.dtype, "key_padding_mask"),
        [batch, num_heads, targets, sizes(k)[2]],
        extra_keys=(bias_k is not None) + bool(add_zero_attn),
    )
    if bias_k is not None:
        k, v = _append_position(k, bias_k), _append_position(v, bias_v)
    if add_zero_attn:
        k, v = (_append_position(x, x.new_zeros(embed_dim_to_check)) for x in (k, v))

    dropout_p = dropout_p if training else 0.0
    weights = None
    if need_weights:
        scores = rt.matmul(q * math.sqrt(1 / width), k.mT)
        if mask is not None:
            scores = scores + (cast(mask, scores.dtype) if autocast.active() else mask)
        weights = functional.softmax(scores, dim=-1)
        weights = functional.dropout(weights, dropout_p) if dropout_p > 0 else weights
        attended = rt.matmul(weights, v)
        weights = rt.mean(weights, 1) if average_attn_weights else weights
    else:
        attended = functional.scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal)

    merged = reshape_tail(paddle.transpose(attended, [2, 0, 1, 3]), 2, [embed_dim_to_check])
    if not batched:
        merged, weights = paddle.squeeze(merged, 1), None if weights is None else paddle.squeeze(weights, 0)
    return functional.linear(merged, out_proj_weight, out_proj_bias), weights
