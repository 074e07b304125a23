"""Hinge losses on scores, rankings and distances."""

from __future__ import annotations

from collections.abc import Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, cast

from ._distance import pairwise_distance
from ._embedding import one_hot
from ._reduce import chosen_reduction, reduce_loss

__all__ = [
    "cosine_embedding_loss", "hinge_embedding_loss", "margin_ranking_loss", "multi_margin_loss",
    "multilabel_margin_loss", "triplet_margin_loss", "triplet_margin_with_distance_loss",
]  # fmt: skip


def _hinge(x: Tensor) -> Tensor:
    return rt.clamp(x, min=0)


def _require_equal_ranks(*tensors: Tensor) -> None:
    if len({tensor.ndim for tensor in tensors}) > 1:
        raise RuntimeError(f"Expected tensors with equally many dimensions, got {[list(t.shape) for t in tensors]}")


@autocast.full_precision
def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    losses = rt.where(target != 1, _hinge(margin - input), 0.0) + rt.where(target != -1, input, 0.0)
    return reduce_loss(losses, chosen_reduction(size_average, reduce, reduction))


@autocast.full_precision
def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    _require_equal_ranks(input1, input2, target)
    return reduce_loss(
        _hinge(float(margin) - target * (input1 - input2)), chosen_reduction(size_average, reduce, reduction)
    )


@autocast.full_precision
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    if target.ndim > 1 or input1.ndim != target.ndim + 1 or input2.ndim != input1.ndim:
        raise RuntimeError("cosine_embedding_loss takes 2D inputs with a 1D target, or 1D inputs with a 0D target")
    first, second = ((x * x).sum(-1) + 1e-12 for x in (input1, input2))
    cosine = (input1 * input2).sum(-1) / rt.sqrt(first * second)
    losses = rt.where(target == 1, 1 - cosine, 0.0) + rt.where(target == -1, _hinge(cosine - margin), 0.0)
    return reduce_loss(losses, chosen_reduction(size_average, reduce, reduction))


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    if margin <= 0:
        raise ValueError(f"margin must be greater than 0, got {margin}")
    _require_equal_ranks(anchor, positive, negative)
    distance = pairwise_distance if distance_function is None else distance_function
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = rt.minimum(far, distance(positive, negative))
    return reduce_loss(_hinge(margin + near - far), reduction)


@autocast.full_precision
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    return triplet_margin_with_distance_loss(
        anchor,
        positive,
        negative,
        distance_function=lambda x1, x2: pairwise_distance(x1, x2, p, eps),
        margin=margin,
        swap=swap,
        reduction=chosen_reduction(size_average, reduce, reduction),
    )


@autocast.full_precision
def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    if p not in (1, 2):
        raise ValueError("only p == 1 and p == 2 supported")
    scores, labels = rt.atleast_2d(input), target.reshape(-1)
    if scores.ndim != 2 or target.ndim > 1 or labels.shape[0] != scores.shape[0]:
        raise RuntimeError(f"inconsistent target size {list(target.shape)} for input of size {list(input.shape)}")
    if weight is not None and list(weight.shape) != [scores.shape[1]]:
        raise RuntimeError(f"inconsistent weight size, expected {scores.shape[1]} but got {list(weight.shape)}")
    is_label = one_hot(labels, scores.shape[1]) == 1
    violations = rt.where(is_label, 0.0, _hinge(margin - scores.gather(1, labels.unsqueeze(1)) + scores))
    losses = (violations**p).mean(1)
    if weight is not None:
        losses = losses * weight[labels]
    return reduce_loss(
        losses if input.ndim == 2 else losses.reshape(target.shape), chosen_reduction(size_average, reduce, reduction)
    )


@autocast.full_precision
def multilabel_margin_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None, reduction: str = "mean"
) -> Tensor:
    if input.ndim > 2 or list(input.shape) != list(target.shape):
        raise RuntimeError(f"inconsistent target size {list(target.shape)} for input of size {list(input.shape)}")
    scores, labels = rt.atleast_2d(input), rt.atleast_2d(target)
    # A row's labels end at its first negative entry.
    listed = cast(labels < 0, paddle.int64).cumsum(1) == 0
    labels = labels * listed
    is_label = (one_hot(labels, scores.shape[1]) * listed.unsqueeze(2)).sum(1) > 0
    violations = _hinge(1 - scores.gather(1, labels).unsqueeze(2) + scores.unsqueeze(1))
    losses = rt.where(listed.unsqueeze(2) & ~is_label.unsqueeze(1), violations, 0.0).sum(1).mean(1)
    return reduce_loss(
        losses if input.ndim == 2 else losses.reshape([]), chosen_reduction(size_average, reduce, reduction)
    )
