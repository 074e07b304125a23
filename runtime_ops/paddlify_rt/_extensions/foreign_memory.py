"""Tensors on memory that C++ code owns."""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import paddle
from paddle import _C_ops

from .._core import views
from .._core.devices import as_place, finish
from .._core.dtypes import BOOL, COMPLEX, FLOAT, INTEGER, ITEM_SIZE, KIND
from .._core.tensors import Tensor
from .._ops.creation import empty, frombuffer

_TYPE_CODES = {INTEGER: 0, FLOAT: 2, COMPLEX: 5, BOOL: 6}
_SPECIAL_TYPE_CODES = {paddle.uint8: 1, paddle.bfloat16: 4, paddle.float8_e4m3fn: 10, paddle.float8_e5m2: 12}
_CUDA = 2
_Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class _Managed(ctypes.Structure):
    """DLPack's `DLManagedTensor`."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", _Deleter),
    )


# By address, each record that Paddle still uses, and what to call when it is done.
_in_use: dict[int, tuple[_Managed, Callable[[], None]]] = {}
_release = _Deleter(lambda address, records=_in_use: records.pop(address)[1]())
# Paddle may free a tensor after this module is gone.
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_release))
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_CAPSULE_NAME = b"dltensor"


def _array(numbers: Sequence[int]) -> Any:
    return (ctypes.c_int64 * len(numbers))(*numbers)


def from_blob(
    address: int,
    sizes: list[int],
    strides: list[int] | None,
    dtype: Any,
    device: Any,
    requires_grad: bool,
    release: Callable[[], None],
) -> Tensor:
    if 0 in sizes:
        release()
        return empty(sizes, dtype=dtype, device=device, requires_grad=requires_grad)
    if strides is not None and len(strides) != len(sizes):
        raise RuntimeError(f"from_blob got {len(sizes)} sizes and {len(strides)} strides")
    if device.type == "cpu":
        return finish(_on_host(address, sizes, strides, dtype, release), device, requires_grad)
    where = _CUDA, as_place(device).gpu_device_id()
    return finish(_through_dlpack(address, sizes, strides, dtype, where, release), device, requires_grad)


def _on_host(
    address: int, sizes: list[int], strides: list[int] | None, dtype: Any, release: Callable[[], None]
) -> Tensor:
    """Through NumPy: Paddle keeps one DLPack deleter for each address, and C++ code often shows one twice."""
    count = math.prod(sizes) if strides is None else 1 + sum((size - 1) * step for size, step in zip(sizes, strides))
    buffer = (ctypes.c_char * (count * ITEM_SIZE[dtype])).from_address(address)
    weakref.finalize(buffer, release).atexit = False
    cells = frombuffer(buffer, dtype=dtype)
    return (
        cells.view(sizes) if strides is None else views.lend_memory(_C_ops.as_strided(cells, sizes, strides, 0), buffer)
    )


def _through_dlpack(
    address: int,
    sizes: list[int],
    strides: list[int] | None,
    dtype: Any,
    where: tuple[int, int],
    release: Callable[[], None],
) -> Tensor:
    code = _SPECIAL_TYPE_CODES.get(dtype, _TYPE_CODES[KIND[dtype]])
    layout = _array(sizes), None if strides is None else _array(strides)
    managed = _Managed(address, *where, len(sizes), code, 8 * ITEM_SIZE[dtype], 1, *layout, 0, address, _release)
    _in_use[ctypes.addressof(managed)] = managed, release
    tensor = paddle.utils.dlpack.from_dlpack(_new_capsule(ctypes.addressof(managed), _CAPSULE_NAME, None))
    return views.lend_memory(tensor, managed)
