"""Memory that processes share, and how `multiprocessing` passes tensors."""

from __future__ import annotations

import mmap
import os
import pickle
import tempfile
import weakref
from multiprocessing import reduction
from typing import Any

import numpy as np
from paddle import _C_ops
from paddle.base.framework import EagerParamBase

from . import kernels, native
from .arrays import shared_tensor
from .devices import on_cpu
from .tensors import Eager, Tensor
from .write import set_data, write


class _Block(mmap.mmap):
    """A mapped file with no name, which lives as long as a tensor on it does."""

    descriptor: int


_blocks: weakref.WeakValueDictionary[int, _Block] = weakref.WeakValueDictionary()
_paddles_reducer = reduction.ForkingPickler._extra_reducers.get(Eager)  # type: ignore[attr-defined]


def _mapped(descriptor: int, like: Tensor) -> Tensor:
    """The whole file as a flat tensor. Takes the descriptor over."""
    block = _Block(descriptor, 0)
    block.descriptor = descriptor
    weakref.finalize(block, os.close, descriptor)
    flat = shared_tensor(np.frombuffer(block, np.uint8)).view(like.dtype)
    _blocks[flat.data_ptr()] = block
    reduction.ForkingPickler.register(type(like), _reduce)
    return flat


def _new_file(size: int) -> int:
    if hasattr(os, "memfd_create"):
        descriptor = os.memfd_create("tensor")
    else:
        descriptor, path = tempfile.mkstemp()
        os.unlink(path)
    os.ftruncate(descriptor, size)
    return descriptor


def _block_of(tensor: Tensor) -> _Block | None:
    return None if 0 in native.dims(tensor) else _blocks.get(tensor.data_ptr() - tensor.offset)


def is_shared(tensor: Tensor) -> bool:
    return not on_cpu(tensor) or _block_of(tensor) is not None


def share(tensor: Tensor) -> None:
    if not is_shared(tensor) and 0 not in native.dims(tensor):
        shared = kernels.reshape(_mapped(_new_file(tensor.nbytes), tensor), native.dims(tensor))
        set_data(tensor, write(shared, native.detach(tensor)))


def _attach(copy: bytes, handle: Any, strides: list[int], offset: int) -> Tensor:
    """The copy brings the tensor's class and attributes."""
    tensor = pickle.loads(copy)
    flat, shape = _mapped(handle.detach(), tensor), list(native.dims(tensor))
    view = _C_ops.as_strided(flat, shape or [1], strides or [1], offset)
    set_data(tensor, view if shape else kernels.reshape(view, []))
    return tensor


def _is_plain(tensor: Tensor) -> bool:
    """Paddle's own way sends the start of a buffer and a shape, and moves the buffer away from its other views."""
    whole = 0 not in native.dims(tensor) and native.is_contiguous(tensor) and tensor._holder_size() == tensor.nbytes
    return whole and not any(name.startswith("_rt_") for name in vars(tensor))


def _reduce(tensor: Tensor) -> Any:
    if on_cpu(tensor) and (block := _block_of(tensor)) is not None:
        return _attach, (pickle.dumps(tensor), reduction.DupFd(block.descriptor), tensor.strides, tensor.offset)
    if _paddles_reducer is not None and type(tensor) in (Eager, EagerParamBase) and _is_plain(tensor):
        return _paddles_reducer(tensor)
    return tensor.__reduce_ex__(pickle.HIGHEST_PROTOCOL)


reduction.ForkingPickler.register(Eager, _reduce)
reduction.ForkingPickler.register(EagerParamBase, _reduce)
