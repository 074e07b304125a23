"""The runtime's dtypes, layouts and memory formats, under the numbers that they have in C++."""

from __future__ import annotations

from typing import Any

from .._core.dtypes import BY_NAME
from .._core.errors import UnsupportedError
from .._ops import layouts

_DTYPES = {
    **dict(enumerate(("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"))),
    **{9: "complex64", 10: "complex128", 11: "bool", 15: "bfloat16", 23: "float8_e5m2", 24: "float8_e4m3fn"},
}
_LAYOUTS = {0: "strided", 1: "sparse_coo", 2: "sparse_csr", 4: "sparse_csc", 5: "sparse_bsr", 6: "sparse_bsc"}
_FORMATS = ("contiguous_format", "preserve_format", "channels_last", "channels_last_3d")

_CONSTANTS = {
    "dtype": {number: BY_NAME[name] for number, name in _DTYPES.items()},
    "layout": {number: getattr(layouts, name) for number, name in _LAYOUTS.items()},
    "memory_format": {number: getattr(layouts, name) for number, name in enumerate(_FORMATS)},
}
_NUMBERS = {kind: {value: number for number, value in table.items()} for kind, table in _CONSTANTS.items()}


def constant(kind: str, number: int) -> Any:
    if number not in _CONSTANTS[kind]:
        raise UnsupportedError(f"the extension asks for torch's {kind} number {number}, which Paddle does not have")
    return _CONSTANTS[kind][number]


def number_of(kind: str, value: Any) -> int:
    # Paddle's dtypes compare equal to integers.
    if type(value) is not type(_CONSTANTS[kind][0]) or value not in _NUMBERS[kind]:
        raise TypeError(f"expected a {kind} that extensions know, but got {value!r}")
    return _NUMBERS[kind][value]
