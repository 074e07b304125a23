"""The parts of `nn.functional` that torch also serves at its top level, some with other signatures.

`nn` is imported on first use, because it is built on the top level.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, op
from paddlify_rt._core.gradients import with_linear_gradient

__all__ = [
    "_softmax_backward_data",
    "_grouped_mm", "adaptive_avg_pool1d", "adaptive_max_pool1d", "affine_grid_generator", "alpha_dropout",
    "alpha_dropout_", "avg_pool1d", "batch_norm", "bilinear", "binary_cross_entropy_with_logits", "celu", "celu_",
    "channel_shuffle", "constant_pad_nd", "conv1d", "conv2d", "conv3d", "conv_tbc", "conv_transpose1d",
    "conv_transpose2d", "conv_transpose3d", "convolution", "cosine_embedding_loss", "cosine_similarity", "ctc_loss",
    "dropout", "dropout_", "embedding", "embedding_bag", "embedding_renorm_", "feature_alpha_dropout",
    "feature_alpha_dropout_", "feature_dropout", "feature_dropout_", "grid_sampler", "grid_sampler_2d",
    "grid_sampler_3d", "group_norm", "hardshrink", "hinge_embedding_loss", "instance_norm", "kl_div", "layer_norm",
    "margin_ranking_loss", "max_pool1d", "max_pool1d_with_indices", "max_pool2d", "max_pool3d",
    "native_channel_shuffle", "native_dropout", "pairwise_distance", "pdist", "pixel_shuffle", "pixel_unshuffle",
    "poisson_nll_loss", "prelu", "rms_norm", "rrelu", "rrelu_", "selu", "selu_", "threshold", "threshold_",
    "triplet_margin_loss",
]  # fmt: skip

# At the top level these options are numbers.
_REDUCTIONS = ("none", "mean", "sum")
_SAMPLING_MODES = ("bilinear", "nearest", "bicubic")
_BAG_MODES = ("sum", "mean", "max")
_PADDING_MODES = ("zeros", "border", "reflection")


def _functional() -> Any:
    return importlib.import_module("paddlify_rt.nn.functional")


def _same_as_functional(name: str) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        return getattr(_functional(), name)(*args, **kwargs)

    call.__name__ = call.__qualname__ = name
    return call


adaptive_avg_pool1d = _same_as_functional("adaptive_avg_pool1d")
avg_pool1d = _same_as_functional("avg_pool1d")
bilinear = _same_as_functional("bilinear")
celu = _same_as_functional("celu")
celu_ = _same_as_functional("celu_")
channel_shuffle = _same_as_functional("channel_shuffle")
conv1d = _same_as_functional("conv1d")
conv2d = _same_as_functional("conv2d")
conv3d = _same_as_functional("conv3d")
conv_tbc = _same_as_functional("conv_tbc")
conv_transpose1d = _same_as_functional("conv_transpose1d")
conv_transpose2d = _same_as_functional("conv_transpose2d")
conv_transpose3d = _same_as_functional("conv_transpose3d")
cosine_similarity = _same_as_functional("cosine_similarity")
max_pool1d = _same_as_functional("max_pool1d")
max_pool1d_with_indices = _same_as_functional("max_pool1d_with_indices")
max_pool2d = _same_as_functional("max_pool2d")
max_pool3d = _same_as_functional("max_pool3d")
native_channel_shuffle = _same_as_functional("native_channel_shuffle")
pairwise_distance = _same_as_functional("pairwise_distance")
pdist = _same_as_functional("pdist")
pixel_shuffle = _same_as_functional("pixel_shuffle")
pixel_unshuffle = _same_as_functional("pixel_unshuffle")
rms_norm = _same_as_functional("rms_norm")
rrelu = _same_as_functional("rrelu")
rrelu_ = _same_as_functional("rrelu_")
selu = _same_as_functional("selu")
selu_ = _same_as_functional("selu_")
threshold = _same_as_functional("threshold")
threshold_ = _same_as_functional("threshold_")


@op(method=True)
def hardshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    return _functional().hardshrink(input, lambd)


@op(method=True)
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    return _functional().prelu(input, weight)


def adaptive_max_pool1d(input: Tensor, output_size: Any) -> tuple[Tensor, Tensor]:
    return _functional().adaptive_max_pool1d_with_indices(input, output_size)


def _grouped_mm(
    input: Tensor, mat2: Tensor, offs: Tensor | None = None, bias: Tensor | None = None, out_dtype: Any = None
) -> Tensor:
    return _functional().grouped_mm(input, mat2, offs=offs, bias=bias, out_dtype=out_dtype)


def constant_pad_nd(input: Tensor, pad: Sequence[int], value: float = 0) -> Tensor:
    return _functional().pad(input, pad, value=value)


@autocast.uncast
def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    output_padding: Sequence[int],
    groups: int,
) -> Tensor:
    if transposed:
        conv = getattr(_functional(), f"conv_transpose{weight.ndim - 2}d")
        return conv(input, weight, bias, stride, padding, output_padding, groups, dilation)
    return getattr(_functional(), f"conv{weight.ndim - 2}d")(input, weight, bias, stride, padding, dilation, groups)


def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    return _functional().batch_norm(input, running_mean, running_var, weight, bias, training, momentum, eps)


def instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    return _functional().instance_norm(input, running_mean, running_var, weight, bias, use_input_stats, momentum, eps)


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Tensor:
    return _functional().layer_norm(input, normalized_shape, weight, bias, eps)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Tensor:
    return _functional().group_norm(input, num_groups, weight, bias, eps)


def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return _functional().dropout(input, p, train)


def dropout_(input: Tensor, p: float, train: bool) -> Tensor:
    return _functional().dropout(input, p, train, inplace=True)


def alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return _functional().alpha_dropout(input, p, train)


def alpha_dropout_(input: Tensor, p: float, train: bool) -> Tensor:
    return _functional().alpha_dropout(input, p, train, inplace=True)


def feature_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return _functional().dropout2d(input, p, train)


def feature_alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    return _functional().feature_alpha_dropout(input, p, train)


def feature_dropout_(input: Tensor, p: float, train: bool) -> Tensor:
    return _functional().dropout2d(input, p, train, inplace=True)


def feature_alpha_dropout_(input: Tensor, p: float, train: bool) -> Tensor:
    return _functional().feature_alpha_dropout(input, p, train, inplace=True)


def native_dropout(input: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    if train is not None and not train:
        return input.clone(), rt.ones_like(input, dtype=rt.bool)
    mask = rt.empty_like(input, dtype=rt.bool).bernoulli_(1 - p)
    scale = 0.0 if p == 1 else 1 / (1 - p)
    # With `train=None` torch scales the output but not its gradient.
    return with_linear_gradient(
        lambda x: x * mask * scale, lambda grad: grad * mask * (scale if train else 1), input
    ), mask


def embedding_renorm_(input: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    with rt.no_grad():
        _functional().embedding(
            rt.where(indices < 0, indices + input.shape[0], indices), input, None, max_norm, norm_type
        )
    return input


def embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> tuple[Tensor, ...]:
    """The bags, the bag of each index, the size of each bag, and for `max` the rows that won."""
    from paddlify_rt.nn.functional._embedding import bag_records

    name = _BAG_MODES[mode]
    options = (scale_grad_by_freq, name, sparse, per_sample_weights, include_last_offset, padding_idx)
    bags = _functional().embedding_bag(indices, weight, offsets, None, 2, *options)
    return bags, *bag_records(indices, weight, offsets, bags.shape[0], name, padding_idx)


def embedding(
    weight: Tensor, indices: Tensor, padding_idx: int = -1, scale_grad_by_freq: bool = False, sparse: bool = False
) -> Tensor:
    row = padding_idx if padding_idx >= 0 else None
    return _functional().embedding(indices, weight, row, scale_grad_by_freq=scale_grad_by_freq, sparse=sparse)


def grid_sampler(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    return _functional().grid_sample(
        input, grid, _SAMPLING_MODES[interpolation_mode], _PADDING_MODES[padding_mode], align_corners
    )


def grid_sampler_2d(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    if input.ndim != 4:
        raise RuntimeError(f"grid_sampler_2d needs a 4D input, but got {input.ndim}D")
    return grid_sampler(input, grid, interpolation_mode, padding_mode, align_corners)


def grid_sampler_3d(
    input: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    if input.ndim != 5:
        raise RuntimeError(f"grid_sampler_3d needs a 5D input, but got {input.ndim}D")
    return grid_sampler(input, grid, interpolation_mode, padding_mode, align_corners)


def affine_grid_generator(theta: Tensor, size: Sequence[int], align_corners: bool) -> Tensor:
    return _functional().affine_grid(theta, size, align_corners)


def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Tensor | None = None, pos_weight: Tensor | None = None, reduction: int = 1
) -> Tensor:
    return _functional().binary_cross_entropy_with_logits(
        input, target, weight, reduction=_REDUCTIONS[reduction], pos_weight=pos_weight
    )


def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 1
) -> Tensor:
    return _functional().cosine_embedding_loss(input1, input2, target, margin, reduction=_REDUCTIONS[reduction])


def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 1
) -> Tensor:
    return _functional().margin_ranking_loss(input1, input2, target, margin, reduction=_REDUCTIONS[reduction])


def hinge_embedding_loss(input: Tensor, target: Tensor, margin: float = 1.0, reduction: int = 1) -> Tensor:
    return _functional().hinge_embedding_loss(input, target, margin, reduction=_REDUCTIONS[reduction])


def kl_div(input: Tensor, target: Tensor, reduction: int = 1, *, log_target: bool = False) -> Tensor:
    return _functional().kl_div(input, target, reduction=_REDUCTIONS[reduction], log_target=log_target)


def poisson_nll_loss(input: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: int) -> Tensor:
    return _functional().poisson_nll_loss(input, target, log_input, full, eps=eps, reduction=_REDUCTIONS[reduction])


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    reduction: int = 1,
) -> Tensor:
    return _functional().triplet_margin_loss(
        anchor, positive, negative, margin, p, eps, swap, reduction=_REDUCTIONS[reduction]
    )


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: int = 1,
    zero_infinity: bool = False,
) -> Tensor:
    return _functional().ctc_loss(
        log_probs, targets, input_lengths, target_lengths, blank, _REDUCTIONS[reduction], zero_infinity
    )


@op
def _softmax_backward_data(grad_output: Tensor, output: Tensor, dim: int, input_dtype: Any) -> Tensor:
    weighted = grad_output * output
    return (weighted - output * weighted.sum(dim, keepdim=True)).to(input_dtype)
