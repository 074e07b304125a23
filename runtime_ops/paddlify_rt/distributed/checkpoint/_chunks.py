"""The boxes into which a stored tensor is cut."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from paddlify_rt._core import Tensor

from .metadata import ChunkStorageMetadata, TensorStorageMetadata


def box_of(tensor: Tensor, offsets: Sequence[int], lengths: Sequence[int]) -> Tensor:
    """A view, so writing to it writes to `tensor`."""
    for dim, (offset, length, size) in enumerate(zip(offsets, lengths, tensor.shape)):
        if length != size:
            tensor = tensor.narrow(dim, offset, length)
    return tensor


def tiling(key: str, stored: TensorStorageMetadata) -> list[ChunkStorageMetadata]:
    """The chunks that hold elements. They must cover the tensor exactly once, or a load would leave old values."""
    size = tuple(stored.size)
    chunks = [chunk for chunk in stored.chunks if 0 not in chunk.sizes]
    for chunk in chunks:
        inside = all(0 <= start < start + length <= end for start, length, end in zip(chunk.offsets, chunk.sizes, size))
        if not inside or not len(chunk.offsets) == len(chunk.sizes) == len(size):
            raise ValueError(f"{key} has the size {list(size)}, and {chunk} does not lie within it")
    if len(chunks) > 1:
        starts = np.array([tuple(chunk.offsets) for chunk in chunks])
        ends = starts + np.array([tuple(chunk.sizes) for chunk in chunks])
        for place, chunk in enumerate(chunks):
            if ((starts[:place] < ends[place]) & (starts[place] < ends[:place])).all(axis=1).any():
                raise ValueError(f"{chunk} of {key} overlaps another chunk")
    held = sum(math.prod(chunk.sizes) for chunk in chunks)
    if held != math.prod(size):
        raise ValueError(f"the chunks of {key} hold only {held} of its {math.prod(size)} elements")
    return chunks
