"""Contiguous copies of permuted tensors, by NumPy.

Paddle makes such a copy whenever a kernel meets a strided operand or gradient, cell by cell and several times slower.
"""

from __future__ import annotations

import ctypes
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import paddle
from paddle.base import core

from . import native
from .devices import on_cpu, place_of
from .gradients import building_higher_order, needs_gradient
from .nodes import alias_of
from .tensors import Eager, Tensor, exporting

# Below this many cells the calls cost more than they save.
_FEWEST_CELLS = 4096
_CELL = np.dtype(np.float32)
# A buffer that is longer than any tensor. It shows memory to NumPy at a fifth of the cost of `shared_array`.
_Span: Any = ctypes.c_char * 2**46


def _is_worth_it(tensor: Tensor) -> bool:
    if not isinstance(tensor, Eager) or tensor.dtype is not paddle.float32 or not tensor.is_dense() or exporting():
        return False
    if native.is_contiguous(tensor) or math.prod(native.eager_shape(tensor)) < _FEWEST_CELLS:
        return False
    return on_cpu(tensor) and min(tensor.strides) >= 0


def _copy(tensor: Tensor) -> Tensor:
    shape, strides = native.eager_shape(tensor), [stride * _CELL.itemsize for stride in tensor.strides]
    result = core.eager.ops.empty(list(shape), tensor.dtype, place_of(tensor))
    source: np.ndarray = np.ndarray(shape, _CELL, _Span.from_address(tensor.data_ptr()), 0, strides)
    np.copyto(np.ndarray(shape, _CELL, _Span.from_address(result.data_ptr())), source)
    return result


def operand(tensor: Tensor) -> Tensor:
    """The tensor, or a contiguous copy with its history."""
    if not _is_worth_it(tensor):
        return tensor
    return alias_of(tensor, _copy(tensor)) if needs_gradient(tensor) else _copy(tensor)


def before_reshape(tensor: Tensor, shape: Sequence[int]) -> Tensor:
    """As `operand`, but only if the new shape cannot be a view: that is, if it merges axes that lie apart in memory."""
    if not _is_worth_it(tensor):
        return tensor
    ends = set(itertools.accumulate(shape, operator.mul))
    axes = [(size, stride) for size, stride in zip(native.eager_shape(tensor), tensor.strides) if size > 1]
    cells = itertools.accumulate((size for size, _ in axes), operator.mul)
    gaps = [count for count, outer, inner in zip(cells, axes, axes[1:]) if outer[1] != inner[0] * inner[1]]
    return tensor if -1 in shape or ends.issuperset(gaps) else operand(tensor)


def _pack_gradient(gradient: Tensor) -> Tensor | None:
    return _copy(gradient) if _is_worth_it(gradient) and not building_higher_order() else None


def before_permuting(tensor: Tensor) -> Tensor:
    """Has the gradient that comes back through a permutation made contiguous."""
    if not isinstance(tensor, Eager) or tensor.stop_gradient or native.is_leaf(tensor):
        return tensor
    if math.prod(native.eager_shape(tensor)) >= _FEWEST_CELLS and not tensor.__dict__.get("_rt_packs_gradient"):
        tensor.__dict__["_rt_packs_gradient"] = True
        tensor._register_grad_hook(_pack_gradient)
    return tensor
