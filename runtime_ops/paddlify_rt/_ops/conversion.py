"""Casts, moves between devices, and conversion to Python and NumPy values."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle

from .._core import kernels, native, packing, views
from .._core.arrays import shared_array, to_array
from .._core.callers import called_by_converted, called_by_paddle
from .._core.devices import device as Device
from .._core.devices import move, on_cpu
from .._core.dtypes import BY_NAME, as_dtype, cast
from .._core.meta import meta_like
from .._core.registry import extend, method
from .._core.reuse import saving_nothing
from .._core.sizes import sizes
from .._core.tensors import Eager, Meta, Tensor, is_tensor
from .creation import from_numpy

_CASTS = {
    "bool": "bool", "byte": "uint8", "char": "int8", "short": "int16", "int": "int32", "long": "int64",
    "half": "float16", "bfloat16": "bfloat16", "float": "float32", "double": "float64", "cfloat": "complex64",
    "cdouble": "complex128",
}  # fmt: skip


def _install_cast(name: str, dtype: Any) -> None:
    method(name)(lambda self, *, memory_format=None: saving_nothing(cast(self, dtype), [self]))


for _name, _dtype_name in _CASTS.items():
    _install_cast(_name, BY_NAME[_dtype_name])


def _is_dtype(target: Any) -> bool:
    return (
        isinstance(target, paddle.dtype) or target in (float, int, bool) or (type(target) is str and target in BY_NAME)
    )


@method("to")
def to(
    self: Tensor,
    *targets: Any,
    device: Any = None,
    dtype: Any = None,
    other: Tensor = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: Any = None,
) -> Tensor:
    flags = []
    for target in (*targets, other):
        if is_tensor(target):
            device, dtype = target.device, target.dtype
        elif isinstance(target, bool):
            flags.append(target)
        elif _is_dtype(target):
            dtype = target
        elif target is not None:
            device = target
    if isinstance(self, Meta):
        changes = copy or (dtype is not None and as_dtype(dtype) != self.dtype)
        result = meta_like(self, None if dtype is None else as_dtype(dtype)) if changes else self
        return move(result, "meta" if device is None else device)
    result = self if dtype is None else cast(self, dtype)
    result = result if device is None else move(result, device)
    result = kernels.clone(result) if result is self and (copy or flags[1:] == [True]) else result
    return saving_nothing(result, [self])


@method("type_as")
def _type_as(self: Tensor, other: Tensor) -> Tensor:
    return to(self, other)


@method("cpu")
def _cpu(self: Tensor, memory_format: Any = None) -> Tensor:
    return saving_nothing(move(self, "cpu"), [self])


@method("cuda")
def _cuda(self: Tensor, device: Any = None, non_blocking: bool = False, memory_format: Any = None) -> Tensor:
    return saving_nothing(move(self, Device("cuda" if device is None else device)), [self])


@method("contiguous")
def _contiguous(self: Tensor, memory_format: Any = None) -> Tensor:
    if not isinstance(self, Eager):
        return self if views.view_of(self) is None else kernels.clone(self)
    # Paddle's own method would change this very tensor, and cut it off from its base.
    if native.is_contiguous(self) and views.shares_memory(self):
        return self
    copy = packing.operand(self)
    return kernels.clone(self) if copy is self else copy


def _numpy(self: Tensor, *paddles_arguments: Any, force: bool = False) -> np.ndarray:
    if not force and not called_by_converted():
        return native.to_numpy(self, *paddles_arguments)
    if not force and not self.stop_gradient and paddle.is_grad_enabled():
        raise RuntimeError("numpy() cannot be called on a tensor that requires grad; use tensor.detach().numpy()")
    if self.dtype is paddle.bfloat16:
        raise TypeError("NumPy has no bfloat16; cast the tensor with .float() first")
    return shared_array(self) if on_cpu(self) else native.to_numpy(self)


def _only_element(self: Tensor) -> Any:
    values = to_array(self)
    if values.size != 1:
        raise RuntimeError(f"a tensor with {values.size} elements cannot be converted to one number")
    return values.item()


def _index(self: Tensor) -> int:
    if self.dtype.is_floating_point or self.dtype.is_complex or sizes(self).numel() != 1:
        if called_by_paddle():
            return int(_only_element(self))
        raise TypeError("only an integer tensor with one element can be converted to an index")
    return int(_only_element(self))


def _format(self: Tensor, spec: str) -> str:
    return format(_only_element(self), spec) if not native.dims(self) else object.__format__(self, spec)


def _contains(self: Tensor, element: Any) -> bool:
    return bool((self == element).any())


def _array_wrap(self: Tensor, array: np.ndarray, *_: Any) -> Tensor:
    """NumPy functions of a tensor give a tensor."""
    return from_numpy(array.astype(np.uint8) if array.dtype == bool else array)


_EAGER_MEMBERS = {
    "numpy": _numpy,
    "tolist": lambda self: to_array(self).tolist(),
    "__bool__": lambda self: bool(_only_element(self)),
    "__int__": lambda self: int(_only_element(self)),
    "__float__": lambda self: float(_only_element(self)),
    "__complex__": lambda self: complex(_only_element(self)),
    "__index__": _index,
    "__format__": _format,
    "__contains__": _contains,
    "__reversed__": lambda self: self.flip(0) if native.dims(self) else self,
    # Paddle turns NumPy's functions away. With a priority instead, they run, and operators still come to the tensor.
    "__array_priority__": 1000,
    "__array_wrap__": _array_wrap,
}
for _name, _member in _EAGER_MEMBERS.items():
    extend(_name, _member, (Eager,))
del Eager.__array_ufunc__

method("item")(
    lambda self: _only_element(self) if isinstance(self, Eager) else kernels.reshape(native.detach(self), [])
)
