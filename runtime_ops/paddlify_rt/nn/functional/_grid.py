"""Sampling at arbitrary coordinates.

Composed from gathers: Paddle's kernel crashes when only the grid needs a gradient, and has no bicubic mode.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np
import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, cast, exporting, from_array, sizes
from paddlify_rt._core.dtypes import widen
from paddlify_rt._core.gradients import needs_gradient

from ._common import fixed_sizes, packed, require_float, require_same_dtype, reshape_tail
from ._padding import pad
from ._taps import cubic_weights

__all__ = ["affine_grid", "grid_sample"]


def _clip_open(x: Tensor, lowest: float, highest: float) -> Tensor:
    """`x` limited to a range, with no gradient on the bounds themselves, where Paddle's kernel passes it on."""
    if exporting() or not needs_gradient(x):
        return _C_ops.clip(x, lowest, highest)
    return _C_ops.where((x > lowest) & (x < highest), x, _C_ops.clip(x.detach(), lowest, highest))


def _confine(position: Tensor, size: int, padding_mode: str, align_corners: bool) -> Tensor:
    if padding_mode == "zeros":
        return widen(position)
    low, span = (0.0, size - 1) if align_corners else (-0.5, size)
    if padding_mode == "reflection" and span:
        distance = (position - low).abs()
        laps = rt.floor(distance.detach() / span)
        rest = distance - laps * span
        position = rt.where(laps % 2 == 0, rest, span - rest) + low
    return _clip_open(widen(position), 0.0, float(size - 1))


def _axis_taps(
    coordinate: Tensor, size: int, mode: str, padding_mode: str, align_corners: bool
) -> list[tuple[Tensor, Tensor]]:
    """The cells that each point reads along one axis, counted in an input with a rim of zeros, and their weights."""
    # torch rounds positions to the dtype of the grid, however coarse, except in tricubic sampling.
    position = (coordinate + 1) * ((size - 1) / 2) if align_corners else (coordinate + 1) * (size / 2) - 0.5
    if mode == "bicubic":
        position = widen(position)
        base = _C_ops.floor(position.detach())
        cells = [_confine(base + step, size, padding_mode, align_corners) for step in range(-1, 3)]
        weights = cubic_weights(position - base)
    else:
        position = _confine(position, size, padding_mode, align_corners)
        if mode == "nearest":
            # The weight is always 1, but gives the grid its gradient of zeros.
            cells, weights = [rt.round(position.detach())], [_clip_open(position, 1.0, 1.0)]
        else:
            base = _C_ops.floor(position.detach())
            cells, weights = [base, base + 1], [1 - (position - base), position - base]
    # The second clip catches NaN, which passes the first and casts to any integer.
    bounded = (cast(_C_ops.clip(cell, -1.0, float(size)), paddle.int64) + 1 for cell in cells)
    return [(_C_ops.clip(cell, 0, size + 1), weight) for cell, weight in zip(bounded, weights)]


@autocast.full_precision
def grid_sample(
    input: Tensor, grid: Tensor, mode: str = "bilinear", padding_mode: str = "zeros", align_corners: bool | None = None
) -> Tensor:
    if mode not in ("bilinear", "nearest", "bicubic"):
        raise ValueError(f"grid_sample: expected mode 'bilinear', 'nearest' or 'bicubic', but got '{mode}'")
    if padding_mode not in ("zeros", "border", "reflection"):
        raise ValueError(f"grid_sample: expected padding_mode 'zeros', 'border' or 'reflection', got '{padding_mode}'")
    rank = input.ndim - 2
    batches = {input.shape[0], grid.shape[0]} - {-1}
    if rank not in (2, 3) or grid.ndim != input.ndim or grid.shape[-1] != rank or len(batches) > 1:
        raise RuntimeError(f"grid_sample: a grid of {list(grid.shape)} does not fit an input of {list(input.shape)}")
    require_float(input, "grid_sample")
    require_same_dtype(input, grid, "grid_sample")
    channels, *extent = fixed_sizes(input, rank + 1, "grid_sample")
    if 0 in extent:
        raise RuntimeError(f"grid_sample: expected non-empty spatial dimensions, but got {list(input.shape)}")
    batch, *points, _ = sizes(grid)
    if rank == 3 and mode == "bicubic":
        grid = widen(grid)

    # One row for each cell, so that a tap copies all its channels at once.
    rows = pad(widen(input), [1, 1] * rank).movedim(1, -1).flatten(0, rank)
    first_row = rt.arange(batch, device=input.device).reshape([-1] + [1] * rank)
    axes = [
        _axis_taps(grid[..., rank - 1 - axis], size, mode, padding_mode, bool(align_corners))
        for axis, size in enumerate(extent)
    ]
    terms = []
    for corner in itertools.product(*axes):
        row = first_row
        for (cell, _), size in zip(corner, extent):
            row = row * (size + 2) + cell
        weight = math.prod((weight for _, weight in corner[1:]), start=corner[0][1])
        terms.append(_C_ops.gather(rows, row.flatten(), 0) * weight.flatten().unsqueeze(1))
    return packed(cast(sum(terms[1:], terms[0]), input.dtype).reshape([batch, *points, channels]).movedim(-1, 1))


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    if not rt.is_floating_point(theta):
        raise ValueError(f"Expected theta to have floating point type, but got {theta.dtype}")
    rank = len(size) - 2
    if rank not in (2, 3):
        raise NotImplementedError(f"affine_grid only supports 4D and 5D sizes, but got {size}")
    extent = [int(length) for length in list(size)[2:]]
    if list(theta.shape)[1:] != [rank, rank + 1] or min(extent) < 1:
        raise ValueError(
            f"Expected matrices of shape Nx{rank}x{rank + 1} and a positive size, got {theta.shape}, {size}"
        )
    if isinstance(size[0], int) and len({size[0], theta.shape[0]} - {-1}) > 1:
        raise RuntimeError(f"Expected {size[0]} matrices, but got {theta.shape[0]}")
    lines = [np.linspace(-1, 1, n) * (n > 1 if align_corners else (n - 1) / n) for n in extent]
    homogeneous = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(extent)], -1).reshape(-1, rank + 1)
    points = rt.matmul(cast(from_array(homogeneous, like=theta), theta.dtype), theta.mT)
    return reshape_tail(points, 1, [*extent, rank])
