"""The Transformer, its two stacks and their layers."""

from __future__ import annotations

import copy
import math
from typing import Any, Callable, Union

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, exporting
from paddlify_rt.nn import functional as F
from paddlify_rt.nn import init
from paddlify_rt.nn.functional._multi_head import additive_mask

from ._attention import MultiheadAttention
from ._export import traceable
from .container import ModuleList
from .dropout import Dropout
from .linear import Linear
from .module import Module
from .normalization import LayerNorm

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
    "_detect_is_causal_mask",
    "_generate_square_subsequent_mask",
    "_get_activation_fn",
    "_get_clones",
    "_get_seq_len",
]

_Activation = Union[str, Callable[[Tensor], Tensor]]


def _generate_square_subsequent_mask(sz: int, device: Any = None, dtype: Any = None) -> Tensor:
    return rt.triu(rt.full((sz, sz), -math.inf, dtype=dtype, device=device), diagonal=1)


def _get_clones(module: Module, N: int) -> ModuleList:
    return ModuleList(copy.deepcopy(module) for _ in range(N))


def _get_activation_fn(activation: str) -> Callable[[Tensor], Tensor]:
    if activation not in ("relu", "gelu"):
        raise RuntimeError(f"activation must be 'relu' or 'gelu', not {activation!r}")
    return getattr(F, activation)


def _get_seq_len(src: Tensor, batch_first: bool) -> int:
    return src.size(1 if batch_first and src.ndim == 3 else 0)


def _detect_is_causal_mask(mask: Tensor | None, is_causal: bool | None = None, size: int | None = None) -> bool:
    """The hint passed down to layers. Without it they apply the mask, to the same effect."""
    if is_causal is not None or mask is None or exporting() or not mask.is_floating_point():
        return is_causal is True
    size = mask.shape[-2] if size is None else size
    return rt.equal(mask, _generate_square_subsequent_mask(size, mask.device, mask.dtype))


def _residual(layer: Any, x: Tensor, norm: Module, block: Callable[..., Tensor], *arguments: Any) -> Tensor:
    block = traceable(block)  # Subclasses override the blocks.
    return x + block(norm(x), *arguments) if layer.norm_first else norm(x + block(x, *arguments))


def _build_layer(
    layer: Module,
    attentions: tuple[str, ...],
    d_model: int,
    nhead: int,
    dim_feedforward: int,
    dropout: float,
    activation: _Activation,
    layer_norm_eps: float,
    batch_first: bool,
    **options: Any,
) -> None:
    """Adds the children in torch's order, which fixes the state_dict's order and the random draws."""
    for name in attentions:
        layer.add_module(name, MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, **options))
    layer.linear1 = Linear(d_model, dim_feedforward, **options)
    layer.dropout = Dropout(dropout)
    layer.linear2 = Linear(dim_feedforward, d_model, **options)
    blocks = range(1, len(attentions) + 2)
    for block in blocks:
        layer.add_module(f"norm{block}", LayerNorm(d_model, eps=layer_norm_eps, **options))
    for block in blocks:
        layer.add_module(f"dropout{block}", Dropout(dropout))
    layer.activation = _get_activation_fn(activation) if isinstance(activation, str) else activation


def _attend(attention: Module, x: Tensor, memory: Tensor, mask: Any, padding: Any, is_causal: bool) -> Tensor:
    return attention(
        x, memory, memory, attn_mask=mask, key_padding_mask=padding, need_weights=False, is_causal=is_causal
    )[0]


def _feed_forward(layer: Any, x: Tensor) -> Tensor:
    return layer.linear2(layer.dropout(traceable(layer.activation)(layer.linear1(x))))


class TransformerEncoderLayer(Module):
    __constants__ = ["norm_first"]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: _Activation = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        shared = d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps, batch_first
        _build_layer(self, ("self_attn",), *shared, bias=bias, device=device, dtype=dtype)
        self.norm_first = norm_first
        is_relu = self.activation is F.relu or isinstance(self.activation, rt.nn.ReLU)
        is_gelu = self.activation is F.gelu or isinstance(self.activation, rt.nn.GELU)
        self.activation_relu_or_gelu = is_relu + 2 * is_gelu

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        mask = additive_mask(src_mask, src.dtype, "src_mask")
        padding = additive_mask(src_key_padding_mask, src.dtype, "src_key_padding_mask")
        x = _residual(self, src, self.norm1, self._sa_block, mask, padding, is_causal)
        return _residual(self, x, self.norm2, self._ff_block)

    def _sa_block(
        self, x: Tensor, attn_mask: Tensor | None, key_padding_mask: Tensor | None, is_causal: bool = False
    ) -> Tensor:
        return self.dropout1(_attend(self.self_attn, x, x, attn_mask, key_padding_mask, is_causal))

    def _ff_block(self, x: Tensor) -> Tensor:
        return self.dropout2(_feed_forward(self, x))


class TransformerDecoderLayer(Module):
    __constants__ = ["norm_first"]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: _Activation = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        shared = d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps, batch_first
        _build_layer(self, ("self_attn", "multihead_attn"), *shared, bias=bias, device=device, dtype=dtype)
        self.norm_first = norm_first

    def __setstate__(self, state: dict[str, Any]) -> None:
        # In torch a copy of this layer, so each layer of a decoder, runs ReLU in the place of an activation module.
        super().__setstate__({"activation": F.relu, **state})

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        x = _residual(self, tgt, self.norm1, self._sa_block, tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        x = _residual(
            self, x, self.norm2, self._mha_block, memory, memory_mask, memory_key_padding_mask, memory_is_causal
        )
        return _residual(self, x, self.norm3, self._ff_block)

    def _sa_block(
        self, x: Tensor, attn_mask: Tensor | None, key_padding_mask: Tensor | None, is_causal: bool = False
    ) -> Tensor:
        return self.dropout1(_attend(self.self_attn, x, x, attn_mask, key_padding_mask, is_causal))

    def _mha_block(
        self, x: Tensor, mem: Tensor, attn_mask: Tensor | None, key_padding_mask: Tensor | None, is_causal: bool = False
    ) -> Tensor:
        return self.dropout2(_attend(self.multihead_attn, x, mem, attn_mask, key_padding_mask, is_causal))

    def _ff_block(self, x: Tensor) -> Tensor:
        return self.dropout3(_feed_forward(self, x))


def _suits_nested_tensors(layer: Module) -> bool:
    if not isinstance(layer, TransformerEncoderLayer) or layer.norm_first or not layer.activation_relu_or_gelu:
        return False
    attention = layer.self_attn
    packed = attention.batch_first and attention._qkv_same_embed_dim and attention.in_proj_bias is not None
    return packed and attention.num_heads % 2 == 0 and layer.norm1.eps == layer.norm2.eps


class TransformerEncoder(Module):
    __constants__ = ["norm"]

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__()
        self.layers = _get_clones(encoder_layer, num_layers)
        self.num_layers = num_layers
        self.norm = norm
        self.enable_nested_tensor, self.mask_check = enable_nested_tensor, mask_check
        self.use_nested_tensor = enable_nested_tensor and _suits_nested_tensors(encoder_layer)

    def _drops_padding(self, src: Tensor) -> bool:
        """In inference torch runs the layers on nested tensors, so padded positions come out as zeros."""
        first = self.layers[0]
        if not getattr(self, "use_nested_tensor", False) or first.training or src.ndim != 3:
            return False
        if not rt.backends.mha.get_fastpath_enabled() or rt.is_autocast_enabled():
            return False
        return exporting() or not paddle.is_grad_enabled() or all(t.stop_gradient for t in (src, *first.parameters()))

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        mask = additive_mask(mask, src.dtype, "mask")
        padding = additive_mask(src_key_padding_mask, src.dtype, "src_key_padding_mask")
        is_causal = _detect_is_causal_mask(mask, is_causal, _get_seq_len(src, self.layers[0].self_attn.batch_first))
        dropped = None
        if padding is not None and mask is None and self._drops_padding(src):
            dropped = rt.cumsum(padding != 0, 1) > 0
            if self.mask_check:  # Padding anywhere but at the end keeps torch on its ordinary path.
                dropped = dropped & rt.all(dropped == (padding != 0))
            padding = rt.masked_fill(padding, dropped, -math.inf)
        x = src
        for layer in self.layers:
            x = layer(x, src_mask=mask, is_causal=is_causal, src_key_padding_mask=padding)
        if dropped is not None:
            x = rt.masked_fill(x, dropped.unsqueeze(-1), 0.0)
        return x if self.norm is None else self.norm(x)


class TransformerDecoder(Module):
    __constants__ = ["norm"]

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__()
        self.layers = _get_clones(decoder_layer, num_layers)
        self.num_layers = num_layers
        self.norm = norm

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        length = _get_seq_len(tgt, self.layers[0].self_attn.batch_first)
        tgt_is_causal = _detect_is_causal_mask(tgt_mask, tgt_is_causal, length)
        x = tgt
        for layer in self.layers:
            x = layer(
                x,
                memory,
                tgt_mask=tgt_mask,
                memory_mask=memory_mask,
                tgt_key_padding_mask=tgt_key_padding_mask,
                memory_key_padding_mask=memory_key_padding_mask,
                tgt_is_causal=tgt_is_causal,
                memory_is_causal=memory_is_causal,
            )
        return x if self.norm is None else self.norm(x)


class Transformer(Module):
    generate_square_subsequent_mask = staticmethod(_generate_square_subsequent_mask)

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: _Activation = F.relu,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        options = {"bias": bias, "device": device, "dtype": dtype}

        def stack(stack_type: Any, layer_type: Any, depth: int) -> Module:
            shape = d_model, nhead, dim_feedforward
            layer = layer_type(*shape, dropout, activation, layer_norm_eps, batch_first, norm_first, **options)
            return stack_type(layer, depth, LayerNorm(d_model, eps=layer_norm_eps, **options))

        if custom_encoder is None:
            custom_encoder = stack(TransformerEncoder, TransformerEncoderLayer, num_encoder_layers)
        if custom_decoder is None:
            custom_decoder = stack(TransformerDecoder, TransformerDecoderLayer, num_decoder_layers)
        self.encoder, self.decoder = custom_encoder, custom_decoder
        self._reset_parameters()
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first

    def _reset_parameters(self) -> None:
        for parameter in self.parameters():
            if parameter.ndim > 1:
                init.xavier_uniform_(parameter)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        batch_axis = 0 if self.batch_first else 1
        if not exporting():
            if src.ndim == 3 and src.shape[batch_axis] != tgt.shape[batch_axis]:
                raise RuntimeError("src and tgt must have the same batch size")
            if not src.shape[-1] == tgt.shape[-1] == self.d_model:
                raise RuntimeError("src and tgt must have d_model features")
        memory = self.encoder(src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal)
        return self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )
