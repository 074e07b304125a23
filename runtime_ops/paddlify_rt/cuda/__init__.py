"""Paddle's GPUs under torch's names. With no GPU, each function does what torch does on such a machine."""

import paddle as _paddle

from paddlify_rt._ops.tensor_types import typed_tensor as _typed_tensor

from . import amp, nvtx, profiler, streams
from ._devices import *
from .memory import *
from .random import *
from .streams import Event, Stream, StreamContext, current_stream, is_current_stream_capturing, set_stream, stream

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "Event",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "OutOfMemoryError",
    "ShortTensor",
    "Stream",
    "StreamContext",
    "amp",
    "current_device",
    "current_stream",
    "device",
    "device_count",
    "device_of",
    "empty_cache",
    "get_arch_list",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "get_rng_state_all",
    "has_half",
    "init",
    "initial_seed",
    "ipc_collect",
    "is_available",
    "is_bf16_supported",
    "is_current_stream_capturing",
    "is_initialized",
    "is_tf32_supported",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "memory_stats",
    "memory_stats_as_nested_dict",
    "memory_summary",
    "nvtx",
    "profiler",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "stream",
    "streams",
    "synchronize",
]

# What Paddle raises when an allocation fails.
OutOfMemoryError = MemoryError

has_half = True

BFloat16Tensor = _typed_tensor(_paddle.bfloat16, is_cuda=True)
BoolTensor = _typed_tensor(_paddle.bool, is_cuda=True)
ByteTensor = _typed_tensor(_paddle.uint8, is_cuda=True)
CharTensor = _typed_tensor(_paddle.int8, is_cuda=True)
DoubleTensor = _typed_tensor(_paddle.float64, is_cuda=True)
FloatTensor = _typed_tensor(_paddle.float32, is_cuda=True)
HalfTensor = _typed_tensor(_paddle.float16, is_cuda=True)
IntTensor = _typed_tensor(_paddle.int32, is_cuda=True)
LongTensor = _typed_tensor(_paddle.int64, is_cuda=True)
ShortTensor = _typed_tensor(_paddle.int16, is_cuda=True)
