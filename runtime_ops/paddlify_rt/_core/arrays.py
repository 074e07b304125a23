"""Moving between tensors and NumPy arrays, with and without a copy."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle
from paddle import _C_ops

from . import native
from .devices import as_place, place_of
from .dtypes import BY_NAME, ITEM_SIZE, NAME, as_dtype
from .errors import UnsupportedError
from .tensors import Eager, Tensor, exporting


def _check_dtype(array: np.ndarray) -> None:
    if array.dtype.name not in BY_NAME or not array.dtype.isnative:
        raise TypeError(f"a NumPy array of type {array.dtype} cannot become a tensor")


def from_array(array: Any, like: Tensor | None = None) -> Tensor:
    """A copy of the array, on the device of `like` or the CPU. In a graph it is a constant."""
    array = np.asarray(array, order="C")
    _check_dtype(array)
    place = as_place("cpu") if like is None else place_of(like)
    if not exporting():
        return Eager(array, place)
    dtype = as_dtype(array.dtype)
    stored = array.astype({"f": "float64", "c": "complex128"}.get(array.dtype.kind, "int64"))
    exact = as_dtype(stored.dtype)
    constant = _C_ops.assign_value(list(array.shape), exact, stored.ravel().tolist(), place)
    return constant if exact is dtype else _C_ops.cast(constant, dtype)


def to_array(tensor: Tensor) -> np.ndarray:
    """A copy of the values; bfloat16 becomes float32."""
    if not isinstance(tensor, Eager):
        raise UnsupportedError("this operation needs the values of a tensor, which an exported graph does not have yet")
    if tensor.dtype is paddle.bfloat16:
        tensor = _C_ops.cast(native.detach(tensor), paddle.float32)
    return native.to_numpy(tensor)


class _Memory:
    """Shows a tensor's memory to NumPy, and keeps it alive."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = native.same_memory(tensor)
        self.__array_interface__ = {
            "version": 3,
            "shape": tuple(native.dims(tensor)),
            "typestr": np.dtype(NAME[tensor.dtype]).str,
            "strides": tuple(stride * ITEM_SIZE[tensor.dtype] for stride in tensor.strides),
            "data": (tensor.data_ptr(), False),
        }


def shared_array(tensor: Tensor) -> np.ndarray:
    """An array on the memory of a CPU tensor."""
    return native.to_numpy(tensor) if 0 in native.dims(tensor) else np.asarray(_Memory(tensor))


def shared_tensor(array: np.ndarray) -> Tensor:
    """A tensor on the memory of an array."""
    _check_dtype(array)
    if any(stride < 0 and size > 1 for stride, size in zip(array.strides, array.shape)):
        raise ValueError("a NumPy array with a negative stride cannot be shared; pass array.copy()")
    if exporting() or array.size == 0 or not array.flags.writeable or not array.flags.aligned:
        return from_array(array)
    if array.flags.c_contiguous:
        return Eager(value=array, place=as_place("cpu"), zero_copy=True)
    return paddle.from_dlpack(array)
