"""Packing and padding of sequences of different lengths."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor
from paddlify_rt._core.sizes import known_size

from ._packing import PackedLayout, host_integers

__all__ = [
    "PackedSequence",
    "invert_permutation",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


class _PackedFields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


class PackedSequence(_PackedFields):
    def __new__(
        cls,
        data: Any,
        batch_sizes: Tensor | None = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> PackedSequence:
        if batch_sizes is None:
            data, batch_sizes = data
        if unsorted_indices is None:
            unsorted_indices = invert_permutation(sorted_indices)
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def _with_data(self, data: Tensor) -> PackedSequence:
        if data is self.data:
            return self
        return type(self)(
            data, self.batch_sizes, *(None if order is None else order.to(data.device) for order in self[2:])
        )

    def to(self, *args: Any, **kwargs: Any) -> PackedSequence:
        return self._with_data(self.data.to(*args, **kwargs))

    def cuda(self, *args: Any, **kwargs: Any) -> PackedSequence:
        return self._with_data(self.data.cuda(*args, **kwargs))

    def cpu(self) -> PackedSequence:
        return self.to("cpu")

    def pin_memory(self) -> PackedSequence:
        return self._with_data(self.data.pin_memory())

    def is_pinned(self) -> bool:
        return self.data.is_pinned()

    @property
    def is_cuda(self) -> bool:
        return self.data.is_cuda

    def double(self) -> PackedSequence:
        return self.to(paddle.float64)

    def float(self) -> PackedSequence:
        return self.to(paddle.float32)

    def half(self) -> PackedSequence:
        return self.to(paddle.float16)

    def long(self) -> PackedSequence:
        return self.to(paddle.int64)

    def int(self) -> PackedSequence:
        return self.to(paddle.int32)

    def short(self) -> PackedSequence:
        return self.to(paddle.int16)

    def char(self) -> PackedSequence:
        return self.to(paddle.int8)

    def byte(self) -> PackedSequence:
        return self.to(paddle.uint8)


def invert_permutation(permutation: Tensor | None) -> Tensor | None:
    return None if permutation is None else rt.argsort(permutation)


def pack_padded_sequence(
    input: Tensor, lengths: Any, batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    lengths = host_integers(lengths)
    padded = input.transpose(0, 1) if batch_first else input
    if lengths.ndim != 1 or 0 in padded.shape or len(lengths) != padded.shape[1]:
        raise RuntimeError(f"packing needs one length for each of the {padded.shape[1]} sequences, and no empty input")
    if lengths.min() <= 0 or lengths.max() > padded.shape[0]:
        raise RuntimeError(f"every length must be from 1 to {padded.shape[0]}, got {lengths.tolist()}")
    order = None
    if not enforce_sorted:
        sorted_lengths, order = rt.sort(paddle.to_tensor(lengths, place=input.place), descending=True)
        lengths, padded = host_integers(sorted_lengths), rt.index_select(padded, 1, order)
    elif (np.diff(lengths) > 0).any():
        raise RuntimeError("lengths must be sorted in decreasing order, unless enforce_sorted=False")
    layout = PackedLayout(lengths)
    return PackedSequence(layout.pack(padded), layout.batch_sizes(), order)


def pad_packed_sequence(
    sequence: PackedSequence, batch_first: bool = False, padding_value: float = 0.0, total_length: int | None = None
) -> tuple[Tensor, Tensor]:
    layout = PackedLayout.of(sequence)
    if total_length is not None and total_length < layout.lengths[0]:
        raise ValueError(f"total_length is {total_length}, but the longest sequence has {layout.lengths[0]} steps")
    padded = layout.pad(sequence.data, padding_value, None if total_length is None else int(total_length))
    padded, lengths = padded.transpose(0, 1) if batch_first else padded, layout.lengths
    if sequence.unsorted_indices is not None:
        padded = rt.index_select(padded, 0 if batch_first else 1, sequence.unsorted_indices)
        lengths = lengths[host_integers(sequence.unsorted_indices)]
    return padded, paddle.to_tensor(lengths.astype(np.int64), place="cpu")


def pad_sequence(
    sequences: Iterable[Tensor], batch_first: bool = False, padding_value: float = 0.0, padding_side: str = "right"
) -> Tensor:
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"padding_side must be 'left' or 'right', not {padding_side!r}")
    items = list(sequences)
    if not items:
        raise RuntimeError("pad_sequence received no sequences")
    if not all(map(is_tensor, items)):
        raise TypeError("pad_sequence needs tensors")
    first, longest = items[0], max(known_size(item, 0, "pad_sequence") for item in items)
    filler = first.new_full([longest, *first.shape[1:]], padding_value)

    def pad(item: Tensor) -> Tensor:
        if item.shape[0] in (0, longest):
            return item.to(first.dtype) if item.shape[0] else filler
        parts = [item.to(first.dtype), filler[item.shape[0] :]]
        return rt.cat(parts if padding_side == "right" else parts[::-1])

    return rt.stack([pad(item) for item in items], dim=0 if batch_first else 1)


def unpad_sequence(padded_sequences: Tensor, lengths: Any, batch_first: bool = False) -> list[Tensor]:
    rows = padded_sequences.unbind(0 if batch_first else 1)
    return [row[:length].clone() for row, length in zip(rows, host_integers(lengths).tolist())]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    lengths = [sequence.shape[0] for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
