"""How a loss turns its elementwise values into a result."""

from __future__ import annotations

from paddlify_rt._core import Tensor

from .._reduction import get_enum, legacy_get_string


def chosen_reduction(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    """The reduction to apply: the old pair of flags wins if either is given."""
    return reduction if size_average is None and reduce is None else legacy_get_string(size_average, reduce)


def reduce_loss(losses: Tensor, reduction: str, weights: Tensor | None = None) -> Tensor:
    """Reduce `losses`. Their mean divides by the sum of `weights` if given, else by their number."""
    get_enum(reduction)
    if reduction == "none":
        return losses
    if reduction == "sum":
        return losses.sum()
    return losses.mean() if weights is None else losses.sum() / weights.sum()
