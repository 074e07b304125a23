"""A tensor that stays in its file until its bytes are asked for."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np

from .layout import ELEMENTS, CorruptFileError, swapped, view_extent

# A multiple of every element's size.
CHUNK_BYTES = 2**24
# A view with a stride of 0 can be of any size in a file of a few bytes.
_LARGEST_EXPANSION = 2**28


@dataclass(frozen=True)
class StoredBytes:
    """A storage. `chunks(start, length, most)` reads a part of it."""

    source: str
    key: str
    size: int
    element: str
    chunks: Callable[[int, int, int], Iterator[bytes]]
    big_endian: bool = False


def dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class StoredTensor:
    def __init__(self, storage: Any, offset: int, shape: Any, strides: Any, element: str | None = None) -> None:
        if not isinstance(storage, StoredBytes):
            raise CorruptFileError(f"a tensor is built on a {type(storage).__name__} instead of a storage")
        self.storage, self.element = storage, element or storage.element
        self._width = ELEMENTS[self.element].size
        self._extent = view_extent(offset, shape, strides, storage.size // self._width)
        self.offset, self.shape, self.strides = offset, tuple(shape), tuple(strides)
        self.size = math.prod(self.shape) * self._width

    def _span(self) -> Iterator[bytes]:
        try:
            for chunk in self.storage.chunks(self.offset * self._width, self._extent * self._width, CHUNK_BYTES):
                yield swapped(chunk, self.element) if self.storage.big_endian else chunk
        except CorruptFileError as error:
            raise OSError(f"cannot read {self.storage.source}: {error}") from None

    def _spanned_cells(self) -> np.ndarray:
        if self.size > self.storage.size + _LARGEST_EXPANSION:
            raise OSError(
                f"{self.storage.source} expands {self.storage.size:,} bytes to {self.size:,}; the limit is 256 MiB more"
            )
        span, filled = np.empty(self._extent * self._width, np.uint8), 0
        for chunk in self._span():
            span[filled : filled + len(chunk)] = np.frombuffer(chunk, np.uint8)
            filled += len(chunk)
        strides = [stride * self._width for stride in self.strides]
        return np.ndarray(self.shape, f"V{self._width}", span, 0, strides)

    def chunks(self) -> Iterator[bytes]:
        """Its elements in row-major order, little-endian. Only a strided view is held in memory whole."""
        if not self.size:
            return
        if all(
            size == 1 or own == dense for size, own, dense in zip(self.shape, self.strides, dense_strides(self.shape))
        ):
            yield from self._span()
            return
        cells = self._spanned_cells()
        rows = max(1, CHUNK_BYTES * len(cells) // self.size)
        for start in range(0, len(cells), rows):
            yield cells[start : start + rows].tobytes()

    def array(self, dtype: str) -> np.ndarray:
        cells = self._spanned_cells().view(dtype) if self.size else np.empty(self.shape, dtype)
        return cells if cells.flags.c_contiguous else cells.copy()
