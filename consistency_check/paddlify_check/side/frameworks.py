"""The little that differs between torch and the runtime, which otherwise mirrors it."""

from __future__ import annotations

import importlib
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..recording.snapshots import STORAGE, Opaque, Snapshot

_LARGEST_DENSIFIED = 2**24


class Framework:
    packages: tuple[str, ...]
    description: str
    tensor_types: tuple[type, ...]
    module_types: tuple[type, ...]
    reads_callers = False

    def __init__(self, api: Any) -> None:
        self.api = api
        self.functional = importlib.import_module(f"{api.__name__}.nn.functional")
        self.optimizers = importlib.import_module(f"{api.__name__}.optim.optimizer")

    def is_tensor(self, value: Any) -> bool:
        # Not isinstance, which would run a proxy's __class__.
        return issubclass(type(value), self.tensor_types)

    def is_module(self, value: Any) -> bool:
        return issubclass(type(value), self.module_types)

    def owns(self, definition: Any) -> bool:
        """Whether a class or function is the framework's own."""
        return str(getattr(definition, "__module__", "")).partition(".")[0] in self.packages

    def is_leaf(self, tensor: Any) -> bool:
        return bool(tensor.requires_grad and tensor.is_leaf)

    def snapshot(self, tensor: Any) -> Snapshot | Opaque:
        """Shares the tensor's memory where it can, so it holds only until the program goes on."""
        try:
            dtype = str(tensor.dtype).rpartition(".")[2]
            if dtype not in STORAGE:
                return Opaque(dtype)
            array = self._array(tensor, dtype)
            return Snapshot(dtype, array.shape, array.reshape(-1), bool(tensor.requires_grad))
        except Exception as error:
            return Opaque(type(error).__name__)

    def _densified(self, tensor: Any) -> Any:
        if np.prod(tensor.shape) > _LARGEST_DENSIFIED:
            raise MemoryError
        return tensor.detach().to_dense()

    def _array(self, tensor: Any, dtype: str) -> np.ndarray:
        raise NotImplementedError

    def stamp(self, tensor: Any) -> Hashable:
        """Changes when the tensor is written to, unless through `.data` or NumPy."""
        try:
            return tensor._version, tensor.data_ptr(), tuple(tensor.shape)
        except Exception:
            return object()

    def tensor_like(self, array: np.ndarray, like: Any) -> Any:
        return self.api.from_numpy(np.array(array)).to(device=like.device, dtype=like.dtype)


class Torch(Framework):
    packages = ("torch",)

    def __init__(self, api: Any) -> None:
        super().__init__(api)
        self.description = f"torch {api.__version__}"
        self.tensor_types, self.module_types = (api.Tensor,), (api.nn.Module,)

    def _array(self, tensor: Any, dtype: str) -> np.ndarray:
        plain = tensor.detach() if tensor.layout == self.api.strided else self._densified(tensor)
        plain = plain.float() if dtype == "bfloat16" else plain
        # Tensor.numpy() would forbid resize_ on this storage for good.
        return np.from_dlpack(plain.cpu().resolve_conj().resolve_neg())


class Paddle(Framework):
    packages = ("paddlify_rt", "paddle")
    reads_callers = True

    def __init__(self, api: Any) -> None:
        super().__init__(api)
        self._paddle = importlib.import_module("paddle")
        self._arrays, self._native, tensors = (
            importlib.import_module(f"paddlify_rt._core.{name}") for name in ("arrays", "native", "tensors")
        )
        self.description = f"Paddle {self._paddle.__version__}"
        self.tensor_types = (self._paddle.Tensor, tensors.Sparse)
        self.module_types = (api.nn.Module, self._paddle.nn.Layer)

    def _is_dense(self, tensor: Any) -> bool:
        return issubclass(type(tensor), self._paddle.Tensor) and tensor.is_dense() and tensor._is_initialized()

    def _is_mapped(self, tensor: Any) -> bool:
        return self._is_dense(tensor) and tensor.place.is_cpu_place() and tensor.dtype != self._paddle.bfloat16

    def _array(self, tensor: Any, dtype: str) -> np.ndarray:
        if self._is_mapped(tensor):
            return self._arrays.shared_array(tensor)
        if 0 in tensor.shape:
            return np.empty(tuple(tensor.shape), STORAGE[dtype])
        return self._arrays.to_array(tensor if self._is_dense(tensor) else self._densified(tensor))

    def overwrite(self, tensor: Any, snapshot: Snapshot) -> None:
        """Change a tensor's cells behind autograd's back."""
        cells = snapshot.cells.reshape(snapshot.shape)
        if self._is_mapped(tensor):
            self._arrays.shared_array(tensor)[...] = cells
        elif self._is_dense(tensor):
            self._paddle._C_ops.assign_out_(self.tensor_like(cells, tensor), self._native.same_memory(tensor))
