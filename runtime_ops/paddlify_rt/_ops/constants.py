"""Dtypes, devices, sizes and numeric constants under torch's names."""

from __future__ import annotations

import builtins
import math
from typing import Any

import numpy as np
import paddle

from .._core.devices import device, get_default_device, set_default_device
from .._core.dtypes import KIND, NAME, as_dtype, get_default_dtype, promote_types, set_default_dtype
from .._core.dtypes import result_type as _result_type
from .._core.sizes import Size

__all__ = [
    "Size", "bfloat16", "bool", "can_cast", "cdouble", "cfloat", "complex128", "complex64", "device", "double", "dtype",
    "e", "finfo", "float", "float16", "float32", "float64", "float8_e4m3fn", "float8_e5m2", "get_default_device",
    "get_default_dtype", "half", "iinfo", "inf", "int", "int16", "int32", "int64", "int8", "long", "nan", "newaxis",
    "pi", "promote_types", "result_type", "set_default_device", "set_default_dtype", "short", "uint8",
]  # fmt: skip

dtype = paddle.dtype
bool = paddle.bool
uint8 = paddle.uint8
int8 = paddle.int8
int16 = short = paddle.int16
int32 = int = paddle.int32
int64 = long = paddle.int64
float8_e4m3fn = paddle.float8_e4m3fn
float8_e5m2 = paddle.float8_e5m2
float16 = half = paddle.float16
bfloat16 = paddle.bfloat16
float32 = float = paddle.float32
float64 = double = paddle.float64
complex64 = cfloat = paddle.complex64
complex128 = cdouble = paddle.complex128

e, inf, nan, pi = math.e, math.inf, math.nan, math.pi
newaxis = None

# Bits, mantissa bits, smallest normal exponent, largest value.
_FLOAT_FORMATS = {
    "float8_e4m3fn": (8, 3, -6, 448.0),
    "float8_e5m2": (8, 2, -14, 57344.0),
    "float16": (16, 10, -14, 65504.0),
    "bfloat16": (16, 7, -126, (2 - 2.0**-7) * 2.0**127),
    "float32": (32, 23, -126, (2 - 2.0**-23) * 2.0**127),
    "float64": (64, 52, -1022, (2 - 2.0**-52) * 2.0**1023),
}


class finfo:
    """The limits of a floating-point dtype."""

    def __init__(self, type: Any = None) -> None:
        self.dtype = NAME[get_default_dtype() if type is None else as_dtype(type).to_real()]
        if self.dtype not in _FLOAT_FORMATS:
            raise TypeError(f"finfo needs a floating-point dtype; use iinfo for {self.dtype}")
        self.bits, mantissa, exponent, self.max = _FLOAT_FORMATS[self.dtype]
        self.min = -self.max
        self.eps = 2.0**-mantissa
        self.tiny = self.smallest_normal = 2.0**exponent
        self.resolution = 10.0 ** -math.floor(mantissa * math.log10(2))


class iinfo:
    """The limits of an integer dtype."""

    def __init__(self, type: Any) -> None:
        self.dtype = NAME[
            as_dtype(getattr(type, "stored_as", type))
        ]  # A quantized dtype has the limits of its integers.
        if "int" not in self.dtype:
            raise TypeError(f"iinfo needs an integer dtype, not {self.dtype}")
        limits = np.iinfo(self.dtype)
        self.bits, self.min, self.max = limits.bits, builtins.int(limits.min), builtins.int(limits.max)


def can_cast(from_: Any, to: Any) -> builtins.bool:
    return KIND[from_] <= KIND[to]


def result_type(tensor1: Any, tensor2: Any) -> Any:
    return _result_type(tensor1, tensor2)
