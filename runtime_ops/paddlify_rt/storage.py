"""The memory behind a tensor. It tells its address and size; its contents are reached through tensors only."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from ._core import Tensor, views
from ._core.devices import device
from ._core.errors import UnsupportedError
from ._core.tensors import DType, Eager

__all__ = ["TypedStorage", "UntypedStorage"]


class _Storage:
    _tensor: Tensor

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise UnsupportedError("a storage cannot be made on its own; make a tensor instead")

    @classmethod
    def _of(cls, tensor: Tensor) -> _Storage:
        if not isinstance(tensor, Eager) or tensor.is_sparse:
            raise UnsupportedError("only a dense, eager tensor has a storage")
        storage = cls.__new__(cls)
        # Some views are copies in Paddle, but in torch they all show their root's memory.
        storage._tensor = views.root_of(tensor).data
        return storage

    def _as_vector(self, dtype: DType) -> Tensor:
        """A tensor on the whole of it."""
        whole = self._tensor
        if not whole.is_contiguous() or whole.numel() * whole.element_size() != self.nbytes():
            raise UnsupportedError("a tensor can be made only on a storage that one contiguous tensor fills")
        return whole.view(-1).view(dtype)

    @property
    def device(self) -> device:
        return self._tensor.device

    def data_ptr(self) -> int:
        return int(self._tensor.data_ptr() - self._tensor.offset) if self.nbytes() and not self._tensor.is_meta else 0

    def nbytes(self) -> int:
        if self._tensor.is_meta:
            return int(self._tensor.nbytes)
        return int(self._tensor._holder_size()) if self._tensor._is_initialized() else 0

    def element_size(self) -> int:
        return 1

    def size(self) -> int:
        return self.nbytes() // self.element_size()

    def __len__(self) -> int:
        return self.size()

    def __sizeof__(self) -> int:
        return super().__sizeof__() + self.nbytes()


class UntypedStorage(_Storage):
    """Counts in bytes."""


class TypedStorage(_Storage):
    """Counts in elements."""

    @property
    def dtype(self) -> DType:
        return self._tensor.dtype

    def element_size(self) -> int:
        return int(self.dtype.itemsize)

    def untyped(self) -> _Storage:
        return UntypedStorage._of(self._tensor)

    def _as_vector(self, dtype: DType) -> Tensor:
        if dtype != self.dtype:
            raise RuntimeError(f"expected a storage of {dtype} or an untyped one, but got one of {self.dtype}")
        return super()._as_vector(dtype)


class _OfBytes(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, TypedStorage) and instance.dtype is paddle.uint8 and instance.device.type == "cpu"


class ByteStorage(TypedStorage, metaclass=_OfBytes):
    """Distributed scripts send pickles through it."""

    @classmethod
    def from_buffer(cls, buffer: Any, byte_order: str | None = None, count: int = -1, offset: int = 0) -> _Storage:
        """A copy. Single bytes have no order."""
        return TypedStorage._of(paddle.to_tensor(np.frombuffer(buffer, np.uint8, count, offset).copy(), place="cpu"))
