"""Calls a tensor kernel on the device of its arguments. kernels/common/paddlify_kernel.h has the convention."""

from __future__ import annotations

import ctypes
import functools
import math
import struct
from collections.abc import Callable, Sequence
from typing import Any

import paddle
from paddle.base import core

from paddlify_rt._core import native
from paddlify_rt._core.devices import place_of
from paddlify_rt._core.tensors import Eager, Tensor, exporting

from . import cuda_library, host_memory, library, threads

_HOST, _WIDEST_VECTOR, MOST_AXES = -1, 64, 6
_DTYPES = ("float32", "float64", "float16", "bfloat16", "complex64", "complex128", "int32", "int64", "uint8")
# By identity, since hashing a dtype takes as long as the rest of a tensor's description.
_DTYPE_CODES = {id(getattr(paddle, name)): code for code, name in enumerate(_DTYPES)}
_HALVES = (paddle.float16, paddle.bfloat16)
# By rank, with the unused sizes as padding.
_TENSORS = [struct.Struct(f"Pqqq{rank}q{8 * (MOST_AXES - rank)}x").pack for rank in range(MOST_AXES + 1)]
_LARGE = 1_000_000  # Elements.
_CONTEXT = struct.Struct("qPqPq").pack
_ONLY_HOST = not (
    core.is_compiled_with_cuda()
    or core.is_compiled_with_xpu()
    or core.is_compiled_with_ipu()
    or core.get_all_custom_device_type()
)

host_memory.reuse_freed_blocks()


def _device(tensor: Tensor) -> int | None:
    """None for a device that no kernel serves."""
    if _ONLY_HOST:
        return _HOST
    place = tensor.place
    return _HOST if place.is_cpu_place() else place.gpu_device_id() if place.is_gpu_place() else None


def reaches(tensor: Tensor) -> bool:
    """Whether kernels can read this tensor: it has values, on a device whose library was built."""
    if not isinstance(tensor, Eager) or exporting():
        return False
    device = _device(tensor)
    return device == _HOST or (device is not None and cuda_library() is not None)


def serves(tensor: Tensor) -> bool:
    """Whether kernels reach this tensor, and take its dtype there: float32 and float64, and half types on a GPU."""
    if not reaches(tensor):
        return False
    dtype = tensor.dtype
    return dtype is paddle.float32 or dtype is paddle.float64 or (dtype in _HALVES and _device(tensor) != _HOST)


def takes(tensor: Tensor) -> bool:
    """Whether kernels serve this tensor with the axes that it has."""
    return serves(tensor) and len(native.eager_shape(tensor)) <= MOST_AXES


def empty(shape: Sequence[int], like: Tensor, dtype: Any = None) -> Tensor:
    """Uninitialised memory for a result."""
    result = core.eager.ops.empty(list(shape), like.dtype if dtype is None else dtype, place_of(like))
    if math.prod(shape) >= _LARGE and _device(result) == _HOST:
        host_memory.ask_for_huge_pages(result.data_ptr(), math.prod(shape) * result.element_size())
    return result


def dense(tensor: Tensor) -> Tensor:
    """The values in contiguous memory: the tensor itself if they are."""
    return tensor if native.is_contiguous(tensor) else native.contiguous(native.same_memory(tensor))


@functools.cache
def _entry_point(name: str, on_host: bool) -> Any:
    loaded = library() if on_host else cuda_library()
    if loaded is None:
        raise RuntimeError(f"{name} got a GPU tensor, but paddlify was built without a CUDA toolkit")
    # Unlike the library's own attributes, this prototype lets other Python threads run during the call.
    return ctypes.CFUNCTYPE(ctypes.c_char_p)((f"paddlify_{name}", loaded))


def _refusal(name: str, tensor: Tensor) -> RuntimeError:
    if not native.is_contiguous(tensor):
        return RuntimeError(f"{name} takes contiguous tensors only")
    shape = list(native.eager_shape(tensor))
    return RuntimeError(f"{name} does not take a {tensor.dtype} tensor of shape {shape} on {tensor.place}")


def launch(name: str, *arguments: Any) -> None:
    """Runs `paddlify_NAME`. It takes contiguous tensors, None for one left out, numbers, and sequences of integers.

    The Python type decides the C type, so a parameter that is a double needs a float.
    """
    device: int | None = None
    converted: list[Any] = []
    for argument in arguments:
        if isinstance(argument, Eager):
            found = _device(argument)
            shape, code = native.eager_shape(argument), _DTYPE_CODES.get(id(argument.dtype))
            rank, has_values = len(shape), 0 not in shape
            if found is None or code is None or rank > MOST_AXES or (has_values and not native.is_contiguous(argument)):
                raise _refusal(name, argument)
            device = found if device is None else device
            converted.append(_TENSORS[rank](argument.data_ptr() if has_values else 0, code, found, rank, *shape))
        elif isinstance(argument, float):
            converted.append(ctypes.c_double(argument))
        elif isinstance(argument, (tuple, list)):
            converted.append(struct.pack(f"{len(argument)}q", *argument))
        else:
            converted.append(None if argument is None else ctypes.c_int64(argument))
    entry_point = _entry_point(name, device == _HOST)
    stream = 0 if device == _HOST else core._get_current_stream(device).cuda_stream
    error = entry_point(_CONTEXT(device, stream, threads.count, threads.pool(), _WIDEST_VECTOR), *converted)
    if error is not None:
        raise RuntimeError(f"{name}: {error.decode()}")


def elementwise(name: str, *numbers: float) -> Callable[..., bool]:
    """A leaner `launch`, for many calls that differ only in their leading tensors, which the kernel sees as vectors.

    It does nothing and returns False unless kernels serve those, and they are contiguous and alike.
    """
    constants = [ctypes.c_double(number) if isinstance(number, float) else ctypes.c_int64(number) for number in numbers]
    on_host, vector = _CONTEXT(_HOST, 0, threads.count, threads.pool(), _WIDEST_VECTOR), _TENSORS[1]

    def call(*tensors: Tensor | None) -> bool:
        first: Tensor = tensors[0]
        dtype, shape, device = first.dtype, native.eager_shape(first), _device(first)
        if not (device == _HOST and (dtype is paddle.float32 or dtype is paddle.float64) or serves(first)):
            return False
        code, count = _DTYPE_CODES[id(dtype)], math.prod(shape)
        described: list[bytes | None] = []
        for tensor in tensors:
            if tensor is None:
                described.append(None)
                continue
            alike = tensor is first or (
                tensor.dtype is dtype and native.eager_shape(tensor) == shape and _device(tensor) == device
            )
            if not (alike and count and native.is_contiguous(tensor)):
                return False
            described.append(vector(tensor.data_ptr(), code, device, 1, count))
        context = on_host
        if device != _HOST:
            context = _CONTEXT(device, core._get_current_stream(device).cuda_stream, 1, 0, _WIDEST_VECTOR)
        error = _entry_point(name, device == _HOST)(context, *described, *constants)
        if error is not None:
            raise RuntimeError(f"{name}: {error.decode()}")
        return True

    return call
