"""Where each row of a packed sequence lies in the padded batch."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, exporting, is_tensor, to_array


def host_integers(values: Any) -> np.ndarray:
    if exporting():
        raise UnsupportedError("packed sequences cannot be exported: their shape depends on the values of the lengths")
    return (to_array(values) if is_tensor(values) else np.array([int(value) for value in values])).astype(np.int64)


class PackedLayout:
    """Packed rows are the live cells of the [time, batch] grid, in order. `lengths` must not increase."""

    def __init__(self, lengths: np.ndarray) -> None:
        self.lengths = lengths
        self._live = np.arange(lengths[0])[:, None] < lengths

    @classmethod
    def of(cls, packed: Any) -> PackedLayout:
        batch_sizes = host_integers(packed.batch_sizes)
        if batch_sizes.sum() != packed.data.shape[0] or (np.diff(batch_sizes) > 0).any():
            raise RuntimeError("batch_sizes must not increase, and must add up to the number of packed rows")
        return cls((batch_sizes[:, None] > np.arange(batch_sizes[0])).sum(0))

    def batch_sizes(self) -> Tensor:
        return paddle.to_tensor(self._live.sum(1).astype(np.int64), place="cpu")

    def pack(self, padded: Tensor) -> Tensor:
        times, rows = np.nonzero(self._live)
        return _take_rows(padded.flatten(0, 1), times * padded.shape[1] + rows)

    def pad(self, data: Tensor, value: float = 0, steps: int | None = None) -> Tensor:
        live = np.pad(self._live, [(0, 0 if steps is None else steps - len(self._live)), (0, 0)])
        source = np.where(live.ravel(), live.cumsum() - 1, data.shape[0])
        rows = rt.cat([data, data.new_full([1, *data.shape[1:]], value)])
        return _take_rows(rows, source).reshape([*live.shape, *data.shape[1:]])


def _take_rows(tensor: Tensor, rows: np.ndarray) -> Tensor:
    return rt.index_select(tensor, 0, paddle.to_tensor(rows.astype(np.int64), place=tensor.place))
