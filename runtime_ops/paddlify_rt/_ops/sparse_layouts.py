"""The compressed layouts, as orders of a list of coordinates.

A compressed tensor keeps one coordinate for each element: its batch, row and column. They are sorted by batch, by the
block's line along the compressed axis, by its place in that line, and by row and column within the block. Outside the
block layouts, a block is one element.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, exporting, native, sizes
from paddlify_rt._ops.layouts import sparse_bsc, sparse_bsr, sparse_csc, sparse_csr
from paddlify_rt._ops.sparse_entries import expanded_lines, line_starts, ravel

_TRANSPOSED = {sparse_csr: sparse_csc, sparse_csc: sparse_csr, sparse_bsr: sparse_bsc, sparse_bsc: sparse_bsr}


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
        if len(shape) < 2 or (self.blocked and (shape[-2] % self.block[0] or shape[-1] % self.block[1])):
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

    def _is_plain_matrix(self, shape: Sequence[int]) -> bool:
        """For small matrices, the general way to their indices takes longer than the arithmetic on them."""
        return len(shape) == 2 and not self.blocked and not exporting()

    def _of_blocks(self, coordinates: Tensor, shape: Sequence[int], axis: int) -> Tensor:
        """Each block's index along the rows (0) or the columns (1), for one matrix after another."""
        indices = rt.select(coordinates, 0, axis - 2)
        if self.blocked:
            indices = indices[:: math.prod(self.block)] // self.block[axis]
        matrices = math.prod(shape[:-2])
        return indices.reshape(matrices, sizes(indices)[0] // max(matrices, 1))

    def starts(self, coordinates: Tensor, shape: Sequence[int], dtype: Any) -> Tensor:
        """Where each line starts."""
        if self._is_plain_matrix(shape):
            axis = int(not self.by_rows)
            starts = line_starts(native.take_basic(coordinates, (slice(axis, axis + 1),)), shape[axis], dtype)
            return native.take_basic(starts, (0,))
        *batch, lines, _ = self.grid(shape)
        starts = line_starts(self._of_blocks(coordinates, shape, int(not self.by_rows)), lines, dtype)
        return starts.reshape(*batch, lines + 1)

    def places(self, coordinates: Tensor, shape: Sequence[int], dtype: Any) -> Tensor:
        """The place of each block in its line."""
        if self._is_plain_matrix(shape):
            return cast(native.take_basic(coordinates, (int(self.by_rows),)), dtype)
        places = self._of_blocks(coordinates, shape, int(self.by_rows))
        return cast(places.reshape(*shape[:-2], sizes(places)[1]), dtype)

    def from_indices(self, starts: Tensor, places: Tensor, shape: Sequence[int]) -> tuple[Tensor, bool]:
        """The coordinates, and whether they are known to be in order: the places within a line may come in any."""
        *batch, lines, length = self.grid(shape)
        if sizes(starts) != (*batch, lines + 1) or sizes(places)[:-1] != tuple(batch):
            raise RuntimeError(f"compressed indices of shape {list(starts.shape)} do not fit size {list(shape)}")
        if not exporting() and bool(((places < 0) | (places >= length)).any()):
            raise RuntimeError(f"an index lies outside size {list(shape)}")
        matrices = math.prod(batch)
        line = expanded_lines(starts.reshape(matrices, lines + 1), sizes(places)[-1])
        if batch:
            line = line + rt.arange(matrices, device=line.device).unsqueeze(1) * lines
        line, places = line.flatten(), places.flatten()
        blocks = line * length + places
        in_order = not exporting() and bool((blocks[1:] > blocks[:-1]).all())
        if batch or self.blocked:
            return self.elements(blocks, shape), in_order
        return rt.stack(self.major_first([line, places])), in_order
