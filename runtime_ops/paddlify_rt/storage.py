"""The memory behind a tensor. It tells its address and size; its contents are reached through tensors only."""

from __future__ import annotations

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

    @property
    def device(self) -> device:
        return self._tensor.device

    def data_ptr(self) -> int:
        return int(self._tensor.data_ptr() - self._tensor.offset) if self.nbytes() else 0

    def nbytes(self) -> int:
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
