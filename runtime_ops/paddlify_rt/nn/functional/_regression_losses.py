"""Losses between a prediction and a real-valued target."""

from __future__ import annotations

import math
import warnings

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, is_tensor

from ._common import has_values
from ._distance import floor_value
from ._precision import rounded_once
from ._reduce import chosen_reduction, reduce_loss

__all__ = ["gaussian_nll_loss", "huber_loss", "kl_div", "l1_loss", "mse_loss", "poisson_nll_loss", "smooth_l1_loss"]


def _residual(input: Tensor, target: Tensor) -> Tensor:
    if list(input.shape) != list(target.shape):
        message = f"Using a target size {list(target.shape)} that is different to the input size {list(input.shape)}"
        warnings.warn(f"{message}: they are broadcast, which is rarely what is meant", stacklevel=3)
    return input - target


def _weighted(losses: Tensor, weight: Tensor | None, input: Tensor) -> Tensor:
    if weight is None:
        return losses
    if list(weight.shape) != list(input.shape):
        raise ValueError("Weights and input must have the same size")
    return losses * weight


def _huber(residual: Tensor, delta: float) -> Tensor:
    distance = residual.abs()
    return rt.where(distance < delta, residual * residual * 0.5, (distance - 0.5 * delta) * delta)


@autocast.full_precision
def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    losses = _weighted(_residual(input, target).abs(), weight, input)
    return reduce_loss(losses, chosen_reduction(size_average, reduce, reduction), weight)


@autocast.full_precision
@rounded_once
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    residual = _residual(input, target)
    losses = _weighted(residual * residual, weight, input)
    return reduce_loss(losses, chosen_reduction(size_average, reduce, reduction), weight)


@autocast.full_precision
@rounded_once
def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    if beta < 0:
        raise RuntimeError("smooth_l1_loss does not support negative values for beta")
    residual = _residual(input, target)
    losses = _huber(residual, beta) / beta if beta else residual.abs()
    return reduce_loss(losses, chosen_reduction(size_average, reduce, reduction))


@autocast.full_precision
@rounded_once
def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    if delta <= 0:
        raise RuntimeError("huber_loss does not support non-positive values for delta")
    return reduce_loss(_weighted(_huber(_residual(input, target), delta), weight, input), reduction)


@autocast.full_precision
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    losses = rt.exp(target) * (target - input) if log_target else rt.xlogy(target, target) - target * input
    chosen = chosen_reduction(size_average, reduce, reduction)
    total = reduce_loss(losses, "sum" if chosen == "batchmean" else chosen)
    return total / input.size(0) if reduction == "batchmean" and input.ndim else total


@autocast.full_precision
def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    losses = rt.exp(input) - target * input if log_input else input - target * rt.log(input + eps)
    if full:
        stirling = target * rt.log(target) - target + rt.log(target * (2 * math.pi)) * 0.5
        losses = losses + rt.where(target <= 1, 0.0, stirling)
    return reduce_loss(losses, chosen_reduction(size_average, reduce, reduction))


def gaussian_nll_loss(
    input: Tensor, target: Tensor, var: Tensor | float, full: bool = False, eps: float = 1e-6, reduction: str = "mean"
) -> Tensor:
    variance: Tensor = var if is_tensor(var) else rt.full_like(input, var)
    if has_values(variance) and bool((variance < 0).any()):
        raise ValueError("var has negative entry/entries")
    shape = list(input.shape)
    if list(variance.shape) == shape[:-1] and shape:
        variance = variance.unsqueeze(-1)
    if variance.ndim != input.ndim or [own for own, size in zip(variance.shape, shape) if own != size] not in ([], [1]):
        raise ValueError("var is of incorrect size")
    variance = floor_value(variance, eps)
    residual = input - target
    losses = (rt.log(variance) + residual * residual / variance) * 0.5
    return reduce_loss(losses + 0.5 * math.log(2 * math.pi) if full else losses, reduction)
