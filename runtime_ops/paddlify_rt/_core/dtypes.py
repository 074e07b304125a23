"""Dtypes, casts and torch's promotion rules."""

from __future__ import annotations

import functools
from typing import Any, Callable

import numpy as np
import paddle
from paddle import _C_ops

from . import native
from .callers import called_by_converted
from .devices import on_cpu, place_of
from .tensors import TENSOR_TYPES, DType, Eager, Tensor, Value

BOOL, INTEGER, FLOAT, COMPLEX = range(4)

_FACTS = {
    "bool": (BOOL, 1),
    "uint8": (INTEGER, 1),
    "int8": (INTEGER, 1),
    "int16": (INTEGER, 2),
    "int32": (INTEGER, 4),
    "int64": (INTEGER, 8),
    "float8_e4m3fn": (FLOAT, 1),
    "float8_e5m2": (FLOAT, 1),
    "float16": (FLOAT, 2),
    "bfloat16": (FLOAT, 2),
    "float32": (FLOAT, 4),
    "float64": (FLOAT, 8),
    "complex64": (COMPLEX, 8),
    "complex128": (COMPLEX, 16),
}
BY_NAME = {name: getattr(paddle, name) for name in _FACTS}
NAME = {dtype: name for name, dtype in BY_NAME.items()}
KIND = {BY_NAME[name]: kind for name, (kind, _) in _FACTS.items()}
ITEM_SIZE = {BY_NAME[name]: size for name, (_, size) in _FACTS.items()}
REAL_OF = {paddle.complex64: paddle.float32, paddle.complex128: paddle.float64}

# Paddle lacks many kernels for these. The wider type holds every value, so one rounding gives the same result.
_WIDER = dict.fromkeys((paddle.bool, paddle.uint8, paddle.int8, paddle.int16), paddle.int32)
_HALVES = (paddle.float16, paddle.bfloat16)
_WIDER.update(dict.fromkeys(_HALVES, paddle.float32))

_default = [paddle.float32]


def get_default_dtype() -> DType:
    return _default[0]


def set_default_dtype(d: DType) -> None:
    if KIND.get(d) != FLOAT:
        raise TypeError(f"the default dtype must be a floating-point one, not {d}")
    _default[0] = as_dtype(d)


def complex_of(dtype: DType) -> DType:
    return paddle.complex128 if ITEM_SIZE[dtype] == (16 if KIND[dtype] == COMPLEX else 8) else paddle.complex64


def default_of_kind(kind: int) -> DType:
    if kind == FLOAT:
        return _default[0]
    return complex_of(_default[0]) if kind == COMPLEX else paddle.int64 if kind == INTEGER else paddle.bool


def as_dtype(dtype: Any) -> DType:
    """The one object for a dtype given as torch or Paddle allow: a dtype, a Python type or a name."""
    if isinstance(dtype, paddle.dtype):
        return BY_NAME[NAME[dtype]] if dtype in NAME else dtype
    name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
    if name not in BY_NAME:
        raise TypeError(f"{dtype!r} is not a supported dtype")
    return BY_NAME[name]


def scalar_kind(number: Any) -> int:
    if isinstance(number, (float, np.floating)):
        return FLOAT
    if isinstance(number, (bool, np.bool_)):
        return BOOL
    if isinstance(number, (int, np.integer)):
        return INTEGER
    if isinstance(number, (complex, np.complexfloating)):
        return COMPLEX
    raise TypeError(f"expected a tensor or a number, got {type(number).__name__}")


@functools.cache
def promote_types(type1: DType, type2: DType) -> DType:
    low, high = sorted((as_dtype(type1), as_dtype(type2)), key=lambda dtype: (KIND[dtype], ITEM_SIZE[dtype]))
    if low is high:
        return high
    if KIND[high] == COMPLEX and low is paddle.float64:
        return paddle.complex128
    if KIND[low] == KIND[high] and ITEM_SIZE[low] == ITEM_SIZE[high]:
        return paddle.int16 if KIND[low] == INTEGER else paddle.float32
    return high


def _overrule(stronger: DType | None, weaker: DType | None) -> DType | None:
    """A weaker class of operand counts only when it is of a higher kind."""
    if stronger is None or weaker is None:
        return weaker if stronger is None else stronger
    if KIND[weaker] <= KIND[stronger]:
        return stronger
    return complex_of(stronger) if KIND[stronger] == FLOAT else weaker


def result_type(*operands: Any) -> DType:
    """Tensors with dimensions outrank 0-d tensors, which outrank numbers."""
    classes: list[DType | None] = [None, None, None]
    for operand in operands:
        if isinstance(operand, TENSOR_TYPES):
            level, dtype = (0 if native.dims(operand) else 1), operand.dtype
        else:
            level, dtype = 2, default_of_kind(scalar_kind(operand))
        known = classes[level]
        classes[level] = dtype if known is None or known is dtype else promote_types(known, dtype)
    return _overrule(classes[0], _overrule(classes[1], classes[2]))


def cast(tensor: Tensor, dtype: DType) -> Tensor:
    source = tensor.dtype
    if source is dtype or source is (dtype := as_dtype(dtype)):
        return tensor
    if KIND[dtype] < FLOAT:
        # Paddle would pass gradients through a cast to integers.
        tensor = native.detach(tensor)
    if KIND[source] == COMPLEX and INTEGER <= KIND[dtype] <= FLOAT:
        return cast(_C_ops.real(tensor), dtype)
    if KIND[dtype] == COMPLEX and KIND[source] == FLOAT:
        real = cast(tensor, REAL_OF[dtype])
        from .holomorphic import joined  # It imports this module.

        return joined(real, scalar(0, real.dtype, real))
    return _C_ops.cast(tensor, dtype)


def scalar(number: Any, dtype: DType, like: Tensor) -> Tensor:
    """A number as a 0-d tensor on the device of `like`."""
    return filled([], number, dtype, place_of(like))


def filled(shape: list[Any], number: Any, dtype: DType, place: Any) -> Tensor:
    if isinstance(number, np.generic):
        number = number.item()
    kind = KIND[dtype]
    if kind < FLOAT and type(number) is not int:
        number = int(bool(number) if kind == BOOL else number)
    elif kind >= FLOAT and type(number) is not complex:
        number = float(number)
    if paddle.in_dynamic_mode():
        return _C_ops.full(shape, number, dtype, place)
    if number != number:
        # A saved graph cannot hold NaN as an attribute.
        return paddle.full(shape, float("inf"), dtype) * 0
    if type(number) is int and float(number) != number:
        # The attribute is a float64, so a larger integer goes in two parts.
        low = number % 2**32
        return _C_ops.add(paddle.full(shape, number - low, dtype), paddle.full([], low, dtype))
    return paddle.full(shape, number, dtype)


def as_operand(operand: Any, dtype: DType, like: Tensor) -> Tensor:
    """A tensor or a number as a tensor of `dtype`."""
    if not isinstance(operand, TENSOR_TYPES):
        return scalar(operand, dtype, like)
    if isinstance(operand, Eager) and not on_cpu(like) and on_cpu(operand) and not native.dims(operand):
        operand = operand.to(like.place)
    return cast(operand, dtype)


def promote(*operands: Any, floating: bool = False) -> list[Tensor]:
    """All operands as tensors of their common dtype; with `floating`, at least the default float."""
    dtype = result_type(*operands)
    if floating and KIND[dtype] < FLOAT:
        dtype = _default[0]
    tensors = [operand for operand in operands if isinstance(operand, TENSOR_TYPES)]
    if not tensors:
        return [filled([], operand, dtype, paddle.CPUPlace()) for operand in operands]
    like = next((tensor for tensor in tensors if not on_cpu(tensor)), tensors[0])
    return [as_operand(operand, dtype, like) for operand in operands]


def to_float(tensor: Tensor) -> Tensor:
    return tensor if KIND[tensor.dtype] >= FLOAT else _C_ops.cast(tensor, _default[0])


def widen(tensor: Tensor) -> Tensor:
    """The same values in a dtype for which Paddle has kernels."""
    wider = _WIDER.get(tensor.dtype)
    if wider is None or (wider is paddle.float32 and not on_cpu(tensor)):
        return tensor
    return _C_ops.cast(tensor, wider)


def widened(kernel: Callable[..., Tensor], tensor: Tensor, *arguments: Any) -> Tensor:
    """Run a dtype-preserving kernel, in a wider dtype if need be. Arguments of the same dtype widen too."""
    dtype = tensor.dtype
    if dtype not in _WIDER:
        return kernel(tensor, *arguments)
    others = [widen(item) if isinstance(item, TENSOR_TYPES) and item.dtype is dtype else item for item in arguments]
    return cast(kernel(widen(tensor), *others), dtype)


def check_can_cast(source: DType, target: DType) -> None:
    if KIND[source] > KIND[target]:
        raise RuntimeError(f"a result of type {NAME[source]} cannot be written to a tensor of type {NAME[target]}")


def _printer(paddles: Callable[[DType], str]) -> Callable[[DType], str]:
    """Programs parse these names: `str(dtype)[6:]`, `str(dtype).startswith("torch.int")`."""

    def text(self: DType) -> str:
        return f"torch.{NAME[self]}" if called_by_converted() and self in NAME else paddles(self)

    return text


def _extend_dtypes() -> None:
    members = {
        "__str__": _printer(paddle.dtype.__str__),
        "__repr__": _printer(paddle.dtype.__repr__),
        "is_floating_point": property(lambda self: KIND.get(self) == FLOAT),
        "is_complex": property(lambda self: KIND.get(self) == COMPLEX),
        "is_signed": property(lambda self: self not in (paddle.bool, paddle.uint8)),
        "itemsize": property(lambda self: ITEM_SIZE[self]),
        "to_real": lambda self: REAL_OF.get(self, self),
        "to_complex": complex_of,
        "__deepcopy__": lambda self, memo: self,
    }
    for name, member in members.items():
        setattr(paddle.dtype, name, member)
    # Dtypes are compared by identity, and a graph's values would make a new object each time.
    value_dtype = Value.__dict__["dtype"]
    Value.dtype = property(lambda self: as_dtype(value_dtype.__get__(self)), value_dtype.__set__)


_extend_dtypes()
