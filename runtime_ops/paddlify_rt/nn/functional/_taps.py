"""Resampling along one axis as a table of taps: which inputs each output reads, and with what weights.

Positions are computed in the precision that torch uses, since a rounding there can select another cell.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np


class Resampling(NamedTuple):
    source: int
    target: int
    scale_factor: float | None
    align_corners: bool

    def step(self, real: Any) -> Any:
        """Input cells for each output cell."""
        if self.align_corners:
            return real(self.source - 1) / real(self.target - 1) if self.target > 1 else real(0)
        return real(1 / self.scale_factor) if self.scale_factor else real(self.source) / real(self.target)


def cubic_weights(offset: Any) -> list[Any]:
    """Weights of the four cells around a point `offset` past the second. Works on arrays and on tensors."""
    return [_cubic_far(offset + 1), _cubic_near(offset), _cubic_near(1 - offset), _cubic_far(2 - offset)]


def _cubic_near(distance: Any, a: float = -0.75) -> Any:
    return (distance * (a + 2) - (a + 3)) * distance * distance + 1


def _cubic_far(distance: Any, a: float = -0.75) -> Any:
    return ((distance * a - 5 * a) * distance + 8 * a) * distance - 4 * a


@lru_cache(maxsize=256)
def nearest_cells(axis: Resampling, exact: bool, real: Any) -> Any:
    outputs = np.arange(axis.target, dtype=real)
    positions = (outputs + real(0.5) if exact else outputs) * axis.step(real)
    return np.minimum(np.floor(positions.astype(np.float32)).astype(np.int64), axis.source - 1)


@lru_cache(maxsize=256)
def interpolation_taps(axis: Resampling, cubic: bool, real: Any) -> tuple[Any, Any]:
    """Cells and weights, each [tap, output], of linear or cubic interpolation."""
    outputs = np.arange(axis.target, dtype=np.float64)
    step = float(axis.step(real))
    # One rounding, as torch's fused multiply-add has.
    positions = (outputs * step if axis.align_corners else (outputs + 0.5) * step - 0.5).astype(real)
    if not cubic:
        positions = np.maximum(positions, 0)
    base = np.minimum(np.floor(positions), axis.source - 1)
    offset = (positions - base).clip(0, 1)
    weights = cubic_weights(offset) if cubic else [1 - offset, offset]
    cells = base.astype(np.int64) + (np.arange(-1, 3) if cubic else np.arange(2))[:, None]
    return cells.clip(0, axis.source - 1), np.stack(weights)


def _filter_response(mode: str, distance: Any) -> Any:
    if mode == "bilinear":
        return np.maximum(1 - distance, 0)
    if mode == "bicubic":
        return np.where(distance < 1, _cubic_near(distance, -0.5), _cubic_far(distance, -0.5) * (distance < 2))
    return np.sinc(distance) * np.sinc(distance / 3) * (distance < 3)


@lru_cache(maxsize=256)
def antialias_taps(axis: Resampling, mode: str, real: Any) -> tuple[Any, Any]:
    """Cells and weights, each [tap, output], of a filter that widens with the reduction."""
    step = axis.step(real)
    width = max(float(step), 1.0)
    reach = real({"bilinear": 1, "bicubic": 2, "lanczos": 3}[mode] * width)
    centres = (np.arange(axis.target, dtype=real) + real(0.5)) * step
    first = np.maximum((centres - reach + 0.5).astype(np.int64), 0)
    end = np.minimum((centres + reach + 0.5).astype(np.int64), axis.source)
    cells = first + np.arange(max((end - first).max(), 1))[:, None]
    weights = _filter_response(mode, abs((cells - centres + 0.5) / width)) * (cells < end)
    totals = weights.sum(0)
    return np.minimum(cells, end - 1), (weights / np.where(totals == 0, 1, totals)).astype(real)


@lru_cache(maxsize=256)
def area_taps(axis: Resampling, shrinking: bool, real: Any) -> tuple[Any, Any]:
    """Cells and weights, each [tap, output], by the overlap of cells.

    As in OpenCV, the weights are float32 ones, and there are only two unless `shrinking`.
    """
    step, outputs = float(axis.step(np.float64)), np.arange(axis.target)
    starts = outputs * step
    first = np.floor(starts).astype(np.int64)
    if shrinking:
        cells = first + np.arange(int(step) + 2)[:, None]
        overlaps = np.minimum(cells + 1, np.minimum(starts + step, axis.source)) - np.maximum(cells, starts)
        weights = overlaps * (overlaps > 1e-3) / np.minimum(step, axis.source - starts)
    else:
        growth = axis.scale_factor or axis.target / axis.source
        beyond = np.maximum(outputs + 1 - (first + 1) * growth, 0).astype(np.float32) % 1
        cells, weights = np.stack([first, first + 1]), np.stack([1 - beyond, beyond])
    return np.minimum(cells, axis.source - 1), weights.astype(np.float32).astype(real)


def fixed_point(cells: Any, weights: Any) -> tuple[Any, int]:
    """The 16-bit weights with which torch resizes uint8 images, and their number of fraction bits."""
    merged = weights.copy()
    largest = merged.max()
    # Taps that the edge folds onto one cell are added up before they are rounded.
    for tap in range(1, len(cells)):
        repeated = cells[tap] == cells[tap - 1]
        merged[tap] += merged[tap - 1] * repeated
        merged[tap - 1] *= ~repeated
        largest = max(largest, merged[tap].max())
    bits = next((bits for bits in range(22) if int(0.5 + largest * 2 ** (bits + 1)) >= 2**15), 22)
    return np.trunc(merged * 2**bits + np.copysign(0.5, merged)), bits
