"""A tensor's memory as C++ code sees it: an address with torch's strides, which stays put while it is lent."""

from __future__ import annotations

import weakref
from typing import Any

from .._core import native, views
from .._core.devices import HAS_GPU_BUILD
from .._core.dtypes import ITEM_SIZE
from .._core.errors import UnsupportedError
from .._core.tensors import Eager, Sparse, Tensor, Value
from .._core.write import memory_changed
from .._ops.strides import layout_of
from .constants import number_of

_holdings: weakref.WeakValueDictionary[int, Holding] = weakref.WeakValueDictionary()


class Holding:
    """Lives as long as C++ code holds a root or any view of it."""

    def __init__(self, root: Tensor) -> None:
        self.root = root
        self.is_lent = False

    def lend(self) -> None:
        """The code has taken the address, and may write through it at any time."""
        self.is_lent = True
        if views.memory_owner(self.root) is None:
            views.lend_memory(self.root, self)

    def __del__(self) -> None:
        if self.is_lent:
            memory_changed(self.root)


def _holding_of(root: Tensor) -> Holding:
    holding = _holdings.get(id(root))
    if holding is None:
        holding = _holdings[id(root)] = Holding(root)
    return holding


def catch_up(value: Any) -> None:
    """Before an operation reads a view that Paddle holds as a copy: C++ code may have written to its root."""
    if isinstance(value, list):
        for item in value:
            catch_up(item)
    elif isinstance(value, Eager) and not views.shares_memory(value):
        holding = _holdings.get(id(views.root_of(value)))
        if holding is not None and holding.is_lent:
            memory_changed(holding.root)


def _address(tensor: Tensor) -> int:
    return int(tensor.data_ptr()) if 0 not in native.dims(tensor) else 0


def describe(tensor: Any) -> tuple[Any, ...]:
    """The fields of `bridge::Description`, after the tensor's holding."""
    if not isinstance(tensor, Eager):
        return _describe_other(tensor)
    root, dtype = views.root_of(tensor), tensor.dtype
    offset, strides = layout_of(tensor)
    address = _address(tensor)
    if address and not views.shares_memory(tensor) and root.dtype is dtype:
        address = _address(root) - root.offset + offset * ITEM_SIZE[dtype]
    gpu = tensor.place.gpu_device_id() if HAS_GPU_BUILD and tensor.place.is_gpu_place() else -1
    return _holding_of(root), address, number_of("dtype", dtype), gpu, 0, offset, native.dims(tensor), strides


def _describe_other(tensor: Any) -> tuple[Any, ...]:
    if isinstance(tensor, Value):
        raise UnsupportedError("a compiled extension needs a tensor's values, so it cannot be part of a static graph")
    if not isinstance(tensor, Sparse):
        raise RuntimeError(f"expected a tensor, but got {type(tensor).__name__}")
    sparse: Any = tensor
    gpu = sparse.device.index if sparse.is_cuda else -1
    return None, 0, number_of("dtype", sparse.dtype), gpu, number_of("layout", sparse.layout), 0, sparse.shape, ()
