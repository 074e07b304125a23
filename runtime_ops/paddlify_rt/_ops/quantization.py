"""Making quantized tensors and reading them back."""

from __future__ import annotations

from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, graphs, method, native, op
from paddlify_rt._core.tensors import Quantized
from paddlify_rt._ops import quantized_types as types
from paddlify_rt._ops.quantized_grids import channel_grid, fitted_grid, tensor_grid
from paddlify_rt._ops.quantized_tensor import QuantizedTensor

__all__ = [
    "_make_per_channel_quantized_tensor", "_make_per_tensor_quantized_tensor", "dequantize", "int_repr",
    "q_per_channel_axis", "q_per_channel_scales", "q_per_channel_zero_points", "q_scale", "q_zero_point",
    "quantize_per_channel", "quantize_per_tensor", "quantize_per_tensor_dynamic",
]  # fmt: skip


def _storage_for(input: Tensor, dtype: Any) -> Any:
    if input.dtype is not paddle.float32:
        raise RuntimeError(f"only float32 tensors can be quantized, but got {input.dtype}")
    if not isinstance(dtype, types.QuantizedDType):
        raise RuntimeError(f"the dtype must be qint8, quint8 or qint32, but got {dtype}")
    return dtype.stored_as


@op
def quantize_per_tensor(input: Any, scale: Any, zero_point: Any, dtype: Any) -> Any:
    if isinstance(input, (list, tuple)):
        return tuple(quantize_per_tensor(each, scale[at], zero_point[at], dtype) for at, each in enumerate(input))
    stored_as = _storage_for(input, dtype)
    grid = tensor_grid(scale, zero_point, stored_as)
    return QuantizedTensor(grid.levels_of(input, stored_as), grid)


@op
def quantize_per_channel(input: Tensor, scales: Tensor, zero_points: Tensor, axis: int, dtype: Any) -> Any:
    stored_as = _storage_for(input, dtype)
    grid = channel_grid(scales, zero_points, axis, native.dims(input), stored_as)
    return QuantizedTensor(grid.levels_of(input, stored_as), grid)


@op
def quantize_per_tensor_dynamic(input: Tensor, dtype: Any, reduce_range: bool) -> Any:
    if dtype is paddle.float16:
        return cast(input, dtype)
    if dtype not in (types.qint8, types.quint8):
        raise RuntimeError(f"the dtype must be qint8, quint8 or float16, but got {dtype}")
    limits, divisor = rt.iinfo(dtype), 2 if reduce_range else 1
    grid = fitted_grid(input.amin().item(), input.amax().item(), limits.min // divisor, limits.max // divisor)
    return quantize_per_tensor(input, grid.scale, grid.zero_point, dtype)


def _own_levels(input: Tensor) -> Tensor:
    if input.dtype not in types.BY_STORAGE:
        raise RuntimeError(f"the integers of a quantized tensor are int8, uint8 or int32, but got {input.dtype}")
    return graphs.current(input).clone()


def _make_per_tensor_quantized_tensor(input: Tensor, scale: float, zero_point: int) -> Any:
    return QuantizedTensor(_own_levels(input), tensor_grid(scale, zero_point, input.dtype))


def _make_per_channel_quantized_tensor(input: Tensor, scale: Tensor, zero_point: Tensor, axis: int) -> Any:
    return QuantizedTensor(_own_levels(input), channel_grid(scale, zero_point, axis, native.dims(input), input.dtype))


@op(method=True)
def dequantize(input: Any) -> Any:
    return tuple(map(dequantize, input)) if isinstance(input, (list, tuple)) else cast(input, paddle.float32)


def _reader(name: str) -> Callable[[Any], Any]:
    def read(input: Any) -> Any:
        if not isinstance(input, Quantized):
            raise NotImplementedError(f"{name} needs a quantized tensor")
        return getattr(input, name)()

    read.__name__ = read.__qualname__ = name
    return method(name)(read)


int_repr = _reader("int_repr")
q_scale = _reader("q_scale")
q_zero_point = _reader("q_zero_point")
q_per_channel_scales = _reader("q_per_channel_scales")
q_per_channel_zero_points = _reader("q_per_channel_zero_points")
q_per_channel_axis = _reader("q_per_channel_axis")
_reader("qscheme")
