"""Tensors on the meta device: a shape and a dtype, and no values. Each is one zero, seen through strides of zero."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from paddle import _C_ops
from paddle.base import core

from . import native
from .interception import instance_of
from .tensors import DType, Eager, Meta, Tensor


@functools.cache
def meta_kind(kind: type) -> type:
    """The class that a tensor of class `kind` has on the meta device."""
    members = {"_rt_real_kind": kind, "__module__": kind.__module__}
    metaclass: Any = type(kind)
    return kind if issubclass(kind, Meta) else metaclass(kind.__name__, (Meta, kind), members)


def real_kind(kind: type) -> type:
    return vars(kind).get("_rt_real_kind", kind)


def placeholder(shape: Sequence[int], dtype: DType) -> Tensor:
    """An ordinary tensor of zeros that takes no memory."""
    if not shape or not math.prod(shape):
        return _C_ops.full(list(shape), 0, dtype, core.CPUPlace())
    cell = _C_ops.full([1], 0, dtype, core.CPUPlace())
    return native.same_memory(_C_ops.as_strided(cell, list(shape), [0] * len(shape), 0))


def meta_tensor(shape: Sequence[int], dtype: DType, requires_grad: bool = False) -> Tensor:
    result = instance_of(meta_kind(Eager), placeholder(shape, dtype))
    result.stop_gradient = not requires_grad
    return result


def meta_like(tensor: Any, dtype: DType = None) -> Tensor:
    dtype = tensor.dtype if dtype is None else dtype
    differentiable = core._has_grad() and (dtype.is_floating_point or dtype.is_complex)
    return meta_tensor(native.dims(tensor), dtype, differentiable and not tensor.stop_gradient)
