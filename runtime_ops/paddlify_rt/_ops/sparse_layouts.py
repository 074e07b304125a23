"""The compressed layouts, as orders of a list of coordinates.

A compressed tensor keeps one coordinate for each element: its batch, row and column. They are sorted by batch, by the
block's line along the compressed axis, by its place in that line, and by row and column within the block. Outside the
block layouts, a block is one element.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError
from paddlify_rt._ops.layouts import sparse_bsc, sparse_bsr, sparse_csc, sparse_csr

_TRANSPOSED = {sparse_csr: sparse_csc, sparse_csc: sparse_csr, sparse_bsr: sparse_bsc, sparse_bsc: sparse_bsr}


def ravel(coordinates: Tensor, shape: Sequence[int]) -> Tensor:
    """The row-major position of each column of `coordinates`."""
    if math.prod(shape) >= 2**63:
        raise UnsupportedError(f"the positions of a sparse tensor of shape {list(shape)} overflow 64 bits")
    cells = coordinates.new_zeros(coordinates.shape[1])
    for axis, size in enumerate(shape):
        cells = cells * size + coordinates[axis]
    return cells


def unravel(cells: Tensor, shape: Sequence[int]) -> list[Tensor]:
    return [cells // max(math.prod(shape[axis + 1 :]), 1) % max(size, 1) for axis, size in enumerate(shape)]


class Compression(NamedTuple):
    layout: Any
    block: tuple[int, ...] = (1, 1)

    @classmethod
    def checked(cls, layout: Any, blocksize: Any) -> Compression:
        if layout not in _TRANSPOSED:
            raise RuntimeError(f"expected a compressed sparse layout, got {layout}")
        if cls(layout).blocked != (blocksize is not None):
            raise RuntimeError(f"the layout {layout} {'needs a' if blocksize is None else 'takes no'} blocksize")
        if blocksize is None:
            return cls(layout)
        block = (blocksize, blocksize) if isinstance(blocksize, int) else tuple(blocksize)
        if len(block) != 2 or min(block) < 1:
            raise RuntimeError(f"a blocksize is two positive numbers, got {blocksize}")
        return cls(layout, block)

    @property
    def blocked(self) -> bool:
        return self.layout in (sparse_bsr, sparse_bsc)

    @property
    def by_rows(self) -> bool:
        return self.layout in (sparse_csr, sparse_bsr)

    def transposed(self) -> Compression:
        return Compression(_TRANSPOSED[self.layout], self.block[::-1])

    def major_first(self, items: Sequence[Any]) -> list[Any]:
        """Swaps the last two items for a layout by columns. It is its own inverse."""
        return list(items) if self.by_rows else [*items[:-2], items[-1], items[-2]]

    def grid(self, shape: Sequence[int]) -> list[int]:
        """The batch, the number of lines, and the number of blocks in a line."""
        if len(shape) < 2 or shape[-2] % self.block[0] or shape[-1] % self.block[1]:
            raise RuntimeError(f"blocks of {self.block} do not tile matrices of shape {list(shape)}")
        return self.major_first([*shape[:-2], shape[-2] // self.block[0], shape[-1] // self.block[1]])

    def positions(self, coordinates: Tensor, shape: Sequence[int]) -> Tensor:
        """Where each element would lie if every block were stored."""
        *batch, rows, columns = coordinates.unbind()
        height, width = self.block
        parts = [*self.major_first([*batch, rows // height, columns // width]), rows % height, columns % width]
        return ravel(rt.stack(parts), [*self.grid(shape), height, width])

    def elements(self, blocks: Tensor, shape: Sequence[int]) -> Tensor:
        """The coordinates of all elements of the blocks at these positions of the grid."""
        area = math.prod(self.block)
        positions = (blocks.unsqueeze(1) * area + rt.arange(area, device=blocks.device)).flatten()
        *block, down, across = unravel(positions, [*self.grid(shape), *self.block])
        *batch, rows, columns = self.major_first(block)
        return rt.stack([*batch, rows * self.block[0] + down, columns * self.block[1] + across])

    def indices(self, coordinates: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor]:
        """Where each line starts, and the place of each block in its line."""
        (*batch, lines, length), area = self.grid(shape), math.prod(self.block)
        blocks = self.positions(coordinates[:, ::area], shape) // area
        count = len(blocks) // max(math.prod(batch), 1)
        _, line, place = (part.reshape(*batch, count) for part in unravel(blocks, [math.prod(batch), lines, length]))
        edges = rt.arange(lines + 1, device=blocks.device).expand(*batch, lines + 1)
        return rt.searchsorted(line, edges) if count else rt.zeros_like(edges), place

    def from_indices(self, starts: Tensor, places: Tensor, shape: Sequence[int]) -> Tensor:
        *batch, lines, length = self.grid(shape)
        if list(starts.shape) != [*batch, lines + 1] or list(places.shape[:-1]) != batch:
            raise RuntimeError(f"compressed indices of shape {list(starts.shape)} do not fit size {list(shape)}")
        counts = starts[..., 1:] - starts[..., :-1]
        if bool((starts[..., 0] != 0).any() | (starts[..., -1] != places.shape[-1]).any() | (counts < 0).any()):
            raise RuntimeError("compressed indices must rise from 0 to the number of values")
        if bool(((places < 0) | (places >= length)).any()):
            raise RuntimeError(f"an index lies outside size {list(shape)}")
        line = rt.repeat_interleave(rt.arange(math.prod(counts.shape), device=starts.device), counts.flatten())
        return self.elements(line * length + places.flatten().to(paddle.int64), shape)
