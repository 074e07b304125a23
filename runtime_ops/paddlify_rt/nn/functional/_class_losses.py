"""Cross entropies: over classes, and over independent binary labels."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, cast
from paddlify_rt._core.gradients import with_gradient
from paddlify_rt._core.sizes import known_size

from . import _fused_cross_entropy as fused
from ._activation import logsigmoid
from ._common import channel_vector, has_values, index_range, require_same_dtype, reshape_tail
from ._linear import linear
from ._precision import rounded_once
from ._reduce import chosen_reduction, reduce_loss

__all__ = [
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "linear_cross_entropy",
    "multilabel_soft_margin_loss", "nll_loss", "soft_margin_loss",
]  # fmt: skip


def _same_shape(first: list[int], second: list[int]) -> bool:
    return len(first) == len(second) and all(a == b or -1 in (a, b) for a, b in zip(first, second))


def _check_class_weight(weight: Tensor | None, scores: Tensor) -> None:
    if weight is not None and list(weight.shape) != [scores.shape[1]]:
        raise RuntimeError(f"weight must hold one value for each of {scores.shape[1]} classes, but has {weight.shape}")


def _check_labels(labels: Tensor, classes: int) -> None:
    if has_values(labels):
        lowest, highest = index_range(labels)
        if lowest < 0 or highest >= classes:
            raise IndexError(f"Target {lowest if lowest < 0 else highest} is out of bounds.") from None


@rounded_once
def _class_index_loss(
    log_probs: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, reduction: str, smoothing: float
) -> Tensor:
    if log_probs.ndim == 0:
        raise ValueError("Expected input with 1 or more dimensions")
    if log_probs.ndim == 1:
        loss = _class_index_loss(log_probs.unsqueeze(0), target.reshape(-1), weight, ignore_index, reduction, smoothing)
        return loss.reshape([])
    batch, classes, *extent = log_probs.shape
    if target.ndim and not _same_shape([batch], [target.shape[0]]):
        raise ValueError(f"Expected input batch_size ({batch}) to match target batch_size ({target.shape[0]}).")
    if not _same_shape([batch, *extent], list(target.shape)):
        raise RuntimeError(f"Expected target size {[batch, *extent]}, got {list(target.shape)}")
    if target.dtype not in (paddle.int64, paddle.uint8):
        raise RuntimeError(f"Expected class indices of dtype int64, but got {target.dtype}")
    _check_class_weight(weight, log_probs)
    require_same_dtype(log_probs, weight, "weight")

    target = cast(target, paddle.int64)
    counted = target != ignore_index
    labels = target * cast(counted, paddle.int64)
    _check_labels(labels, classes)
    if 0 in labels.shape:
        losses = log_probs.sum(1)
    else:
        losses = -_C_ops.squeeze(_C_ops.take_along_axis(log_probs, _C_ops.unsqueeze(labels, [1]), 1), [1])
    shares = cast(counted, log_probs.dtype)
    if weight is not None:
        shares = shares * weight[labels]
        losses = losses * shares
    if smoothing:
        spread = log_probs if weight is None else log_probs * channel_vector(weight, log_probs.ndim)
        losses = losses * (1 - smoothing) - spread.sum(1) * (smoothing / classes)
    # Selecting, unlike multiplying, also silences an infinite loss at an ignored target.
    return reduce_loss(rt.where(counted, losses, 0.0), reduction, shares)


def _class_probability_loss(
    log_probs: Tensor, target: Tensor, weight: Tensor | None, reduction: str, smoothing: float
) -> Tensor:
    if log_probs.ndim == 1:
        return _class_probability_loss(log_probs.unsqueeze(0), target.unsqueeze(0), weight, reduction, smoothing).sum()
    _check_class_weight(weight, log_probs)
    if smoothing:
        target = target * (1 - smoothing) + smoothing / known_size(log_probs, 1, "label smoothing")
    terms = log_probs * target
    return reduce_loss(-(terms if weight is None else terms * channel_vector(weight, terms.ndim)).sum(1), reduction)


@autocast.full_precision
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    return _class_index_loss(
        input, target, weight, ignore_index, chosen_reduction(size_average, reduce, reduction), 0.0
    )


@autocast.full_precision
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    if label_smoothing > 1:
        raise RuntimeError(f"label_smoothing must be between 0.0 and 1.0. Got: {label_smoothing}")
    reduction = chosen_reduction(size_average, reduce, reduction)
    smoothing = max(float(label_smoothing), 0.0)
    if fused.fits(input, target, weight, reduction):
        try:
            return fused.cross_entropy(input, target, weight, ignore_index, reduction, smoothing)
        except RuntimeError:
            # The kernel's refusal does not say which class it was.
            _check_labels(rt.where(target == ignore_index, 0, target), input.shape[1])
            raise
    log_probs = rt.log_softmax(input, 1 if input.ndim > 1 else 0)
    if not _same_shape(list(input.shape), list(target.shape)):
        return _class_index_loss(log_probs, target, weight, ignore_index, reduction, smoothing)
    if not rt.is_floating_point(target) or ignore_index >= 0:
        raise RuntimeError("A target of class probabilities must be floating point, and takes no ignore_index")
    return _class_probability_loss(log_probs, target, weight, reduction, smoothing)


def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: object = None,
) -> Tensor:
    """`options` choose how torch saves memory. Here all the logits are built at once."""
    if options is not None:
        # With options, torch keeps the logits of half-precision operands in float32.
        settings: dict[str, Any] = {
            "reduction": reduction,
            "ignore_index": ignore_index,
            "label_smoothing": label_smoothing,
        }
        return rounded_once(linear_cross_entropy)(
            input, linear_weight, target, linear_bias=linear_bias, weight=weight, **settings
        )
    if input.ndim not in (1, 2) or linear_weight.ndim < 2 or (input.ndim == 1 and linear_weight.ndim > 2):
        raise RuntimeError(f"An input of {list(input.shape)} does not fit a weight of {list(linear_weight.shape)}")
    scores = linear(input, linear_weight.flatten(0, -2), None if linear_bias is None else linear_bias.flatten())
    scores = reshape_tail(scores, input.ndim - 1, list(linear_weight.shape)[:-1])
    ignored = -100 if ignore_index is None else ignore_index
    return cross_entropy(scores, target, weight, None, ignored, None, reduction, label_smoothing)


def _check_binary_target(input: Tensor, target: Tensor) -> None:
    if not _same_shape(list(input.shape), list(target.shape)):
        raise ValueError(f"Target size ({list(target.shape)}) must be the same as input size ({list(input.shape)})")
    if not rt.is_floating_point(target):
        raise RuntimeError(f"Expected a floating point target, but got {target.dtype}")


def _bernoulli_loss(probability: Tensor, target: Tensor) -> Tensor:
    log_yes, log_no = rt.clamp(rt.log(probability), min=-100), rt.clamp(rt.log1p(-probability), min=-100)
    return (target - 1) * log_no - target * log_yes


def _bernoulli_gradients(grad: Tensor, probability: Tensor, target: Tensor) -> tuple[Tensor, Tensor | None]:
    slope = (probability - target) / rt.clamp((1 - probability) * probability, min=1e-12)
    return grad * slope, None if target.stop_gradient else grad * (rt.log(1 - probability) - rt.log(probability))


@autocast.full_precision
@rounded_once
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    _check_binary_target(input, target)
    require_same_dtype(input, target, "binary_cross_entropy")
    for name, values in (("input", input), ("target", target)):
        if has_values(values) and not bool(((values >= 0) & (values <= 1)).all()):
            raise RuntimeError(f"all elements of {name} should be between 0 and 1")
    losses = with_gradient(_bernoulli_loss, _bernoulli_gradients, input, target)
    if weight is not None:
        losses = cast(losses * weight.expand_as(losses), losses.dtype)
    return reduce_loss(losses, chosen_reduction(size_average, reduce, reduction))


@autocast.full_precision
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    _check_binary_target(input, target)
    positive = target if pos_weight is None else target * pos_weight.expand_as(target)
    # Two terms that never cancel keep a confident prediction's small loss and gradient accurate.
    losses = (target - 1) * logsigmoid(-input) - positive * logsigmoid(input)
    if weight is not None:
        losses = losses * weight.expand_as(losses)
    return reduce_loss(cast(losses, target.dtype), chosen_reduction(size_average, reduce, reduction))


@autocast.full_precision
def soft_margin_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
) -> Tensor:
    losses = cast(rt.log1p(rt.exp(-input * target)), input.dtype)
    return reduce_loss(losses, chosen_reduction(size_average, reduce, reduction))


def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    losses = -(target * logsigmoid(input) + (1 - target) * logsigmoid(-input))
    if weight is not None:
        losses = losses * weight
    return reduce_loss(losses.mean(-1), chosen_reduction(size_average, reduce, reduction))
