"""Derivatives and integrals of sampled functions."""

from __future__ import annotations

from typing import Any

import paddle

from .._core.dtypes import to_float
from .._core.registry import op
from .._core.sizes import rank, sizes, wrap_dim, wrap_dims
from .._core.tensors import Tensor, exporting, is_tensor
from .assembly import cat
from .reductions import sum
from .scans import cumsum

__all__ = ["cumulative_trapezoid", "gradient", "trapezoid", "trapz"]


def _doubled_strips(y: Tensor, x: Tensor, dx: Any, axis: int) -> Tensor:
    """Twice the area between each two samples, along the last axis."""
    if y.dtype is paddle.bool or (x is not None and x.dtype is paddle.bool):
        raise RuntimeError("the trapezoidal rule does not take booleans")
    if x is not None and rank(x) == 1 and sizes(x) != sizes(y)[axis : axis + 1]:
        raise RuntimeError(f"x has {len(x)} points, but y has {sizes(y)[axis]} samples")
    if x is not None:
        dx = (x if rank(x) == 1 else x[(None,) * (rank(y) - rank(x))].movedim(axis, -1)).diff()
    y = y.movedim(axis, -1)
    heights = y[..., 1:] + y[..., :-1]
    return heights if dx is None else heights * dx


@op
def trapezoid(y: Tensor, x: Tensor = None, *, dx: Any = None, dim: int = -1) -> Tensor:
    axis = wrap_dim(dim, rank(y))
    if sizes(y)[axis : axis + 1] == (0,) and not exporting():
        return y.new_zeros(sizes(y)[:axis] + sizes(y)[axis + 1 :])
    return sum(_doubled_strips(y, x, dx, axis), -1) / 2


trapz = trapezoid


@op
def cumulative_trapezoid(y: Tensor, x: Tensor = None, *, dx: Any = None, dim: int = -1) -> Tensor:
    axis = wrap_dim(dim, rank(y))
    return (cumsum(_doubled_strips(y, x, dx, axis), -1) / 2).movedim(-1, axis)


def _slopes(y: Tensor, spacing: Any, edge_order: int) -> Tensor:
    """Along the last axis: the slope of the parabola through each sample and its neighbours."""
    if sizes(y)[-1] <= edge_order:
        raise RuntimeError(f"gradient needs at least {edge_order + 1} samples along each dimension")
    if is_tensor(spacing) and rank(spacing):
        if sizes(spacing) != sizes(y)[-1:]:
            raise RuntimeError(f"coordinates of shape {list(spacing.shape)} do not fit {sizes(y)[-1]} samples")
        gaps = to_float(spacing.diff())
        chords = y.diff() / gaps
        spans = gaps[:-1] + gaps[1:]
        before, after = gaps[:-1] / spans, gaps[1:] / spans
        inner = chords[..., :-1] * after + chords[..., 1:] * before
    else:
        chords = y.diff() / spacing
        inner = (y[..., 2:] - y[..., :-2]) / spacing / 2
    first, last = chords[..., :1], chords[..., -1:]
    if edge_order == 2:
        # A parabola's chord has the mean of the slopes at its ends.
        first, last = 2 * first - inner[..., :1], 2 * last - inner[..., -1:]
    return cat([first, inner, last], -1)


@op
def gradient(input: Tensor, *, spacing: Any = None, dim: Any = None, edge_order: int = 1) -> tuple[Tensor, ...]:
    if edge_order not in (1, 2):
        raise RuntimeError(f"edge_order must be 1 or 2, not {edge_order}")
    axes = wrap_dims(dim, rank(input))
    spacings = spacing if isinstance(spacing, (list, tuple)) else [1 if spacing is None else spacing] * len(axes)
    if len(spacings) != len(axes):
        raise RuntimeError(f"gradient got {len(spacings)} spacings for {len(axes)} dimensions")
    return tuple(
        _slopes(input.movedim(axis, -1), each, edge_order).movedim(-1, axis) for axis, each in zip(axes, spacings)
    )
