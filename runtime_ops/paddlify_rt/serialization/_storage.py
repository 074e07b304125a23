"""Storages: the flat runs of elements that a checkpoint holds, and that its tensors are strided views of."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, from_array, native, to_array
from paddlify_rt._core.dtypes import BY_NAME, ITEM_SIZE, NAME
from paddlify_rt._weights.layout import (
    TYPED_STORAGES,
    UNTYPED_STORAGE,
    CorruptFileError,
    StorageType,
    check_length,
    swapped,
    view_extent,
)


class Storage:
    """A 1-D tensor, with the members that `map_location` functions use."""

    def __init__(self, flat: Tensor) -> None:
        self.flat = flat

    @classmethod
    def from_bytes(cls, data: bytes, element: str, count: int, byteorder: str = "little") -> Storage:
        check_length(len(data), element, count)
        if count == 0:
            return cls(rt.empty(0, dtype=BY_NAME[element], device="cpu"))
        raw = np.frombuffer(data if byteorder == "little" else swapped(data, element), np.uint8)
        return cls(from_array(raw)).reinterpreted(BY_NAME[element])

    @classmethod
    def under(cls, tensor: Tensor) -> Storage:
        """All the memory that a tensor is a view of."""
        if 0 in native.dims(tensor):
            return cls(rt.empty(0, dtype=tensor.dtype, device=tensor.device))
        count = tensor._holder_size() // ITEM_SIZE[tensor.dtype]
        return cls(_C_ops.as_strided(native.same_memory(tensor), [count], [1], 0))

    def to_bytes(self) -> Any:
        return to_array(self.reinterpreted(paddle.uint8).flat).data if len(self) else b""

    def reinterpreted(self, dtype: Any) -> Storage:
        if dtype == self.dtype:
            return self
        if self.nbytes() % ITEM_SIZE[dtype]:
            raise CorruptFileError(f"a storage of {self.nbytes()} bytes cannot hold {NAME[dtype]} values")
        return Storage(_C_ops.view_dtype(self.flat, dtype) if len(self) else rt.empty(0, dtype=dtype))

    def view(self, offset: int, shape: Any, strides: Any) -> Tensor:
        if not view_extent(offset, shape, strides, len(self)) or self.flat.is_meta:
            return rt.empty(tuple(shape), dtype=self.dtype, device=self.device)
        # An axis of one element may have any stride, but Paddle calls a tensor contiguous only with the usual one.
        usual = [int(np.prod(shape[axis + 1 :], dtype=object)) for axis in range(len(shape))]
        strides = [usual[axis] if size == 1 else strides[axis] for axis, size in enumerate(shape)]
        return native.same_memory(_C_ops.as_strided(self.flat, list(shape), strides, offset * ITEM_SIZE[self.dtype]))

    @property
    def dtype(self) -> Any:
        return self.flat.dtype

    @property
    def device(self) -> Any:
        return self.flat.device

    def __len__(self) -> int:
        return native.dims(self.flat)[0]

    size = __len__

    def nbytes(self) -> int:
        return len(self) * ITEM_SIZE[self.dtype]

    def to(self, device: Any, non_blocking: bool = False) -> Storage:
        return Storage(self.flat.to(rt.device(device)))

    def cpu(self) -> Storage:
        return self.to("cpu")

    def cuda(self, device: Any = None, non_blocking: bool = False) -> Storage:
        return self.to("cuda" if device is None else device)


def default_restore_location(storage: Storage, location: str) -> Storage:
    if location.startswith("cuda") and not rt.cuda.is_available():
        raise RuntimeError(f"the checkpoint's tensors are on {location}, but there is no GPU: pass map_location='cpu'")
    return storage.to(location)


def place_storage(storage: Storage, location: str, map_location: Any) -> Storage:
    """Move a storage that was saved on `location` to where `map_location` wants it."""
    if isinstance(map_location, dict):
        location = map_location.get(location, location)
    elif callable(map_location):
        placed = map_location(storage, location)
        if placed is not None:
            return placed
    elif map_location is not None:
        location = rt.device(map_location)
    return default_restore_location(storage, str(location))


def storage_type_of(dtype: Any) -> StorageType:
    if dtype not in NAME:
        raise UnsupportedError(f"tensors of type {dtype} cannot be saved")
    return TYPED_STORAGES.get(NAME[dtype], UNTYPED_STORAGE)
