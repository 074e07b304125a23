"""The contents of a tensor at one moment: all of its cells, or a sample that either side can pick by itself."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

# The NumPy type that holds each dtype. NumPy has no bfloat16.
STORAGE = {
    **{name: name for name in ("bool", "float16", "float32", "float64", "complex64", "complex128")},
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "bfloat16": "float32",
}


@dataclass
class Snapshot:
    """`cells` is flat. In a sample it holds the cells at `positions`, then the extremes of the whole if `bounded`."""

    dtype: str
    shape: tuple[int, ...]
    cells: np.ndarray
    requires_grad: bool = False
    phase: int | None = None
    bounded: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def whole(self) -> bool:
        return self.phase is None

    @property
    def count(self) -> int:
        return len(self.cells) - 2 * self.bounded


@dataclass(frozen=True)
class Opaque:
    """A tensor whose cells cannot be read, such as a nested or lazy one."""

    reason: str


@functools.lru_cache(maxsize=256)
def positions(size: int, count: int, phase: int) -> np.ndarray:
    """Distinct flat indices, spread evenly. A smaller sample is the start of a larger one."""
    stride = int(size * (math.sqrt(5) - 1) / 2) or 1
    while math.gcd(stride, size) != 1:
        stride += 1
    return (np.arange(count, dtype=np.int64) * stride + phase * 7919) % size


def sample(snapshot: Snapshot, count: int, phase: int, bounded: bool = True) -> Snapshot:
    """At most `count` cells of a whole snapshot. The extremes show a NaN or an outlier that the sample misses."""
    cells = snapshot.cells
    if len(cells) <= count:
        return snapshot
    picked = cells[positions(len(cells), count, phase)]
    if bounded:
        ordered = np.abs(cells) if cells.dtype.kind == "c" else cells
        picked = np.concatenate([picked, np.array([ordered.min(), ordered.max()], cells.dtype)])
    return Snapshot(snapshot.dtype, snapshot.shape, picked, snapshot.requires_grad, phase, bounded)


def of_array(array: np.ndarray) -> Snapshot:
    return Snapshot(array.dtype.name, array.shape, array.reshape(-1))


def is_tensor(value: Any) -> bool:
    return isinstance(value, (Snapshot, Opaque))
