"""Methods that fill, copy, replace and duplicate a tensor's memory."""

from __future__ import annotations

import copy
import math
from typing import Any

import numpy as np
import paddle
from paddle import _C_ops
from paddle.base.framework import EagerParamBase

from .._core import kernels, native, shared_memory, views
from .._core.arrays import from_array, to_array
from .._core.callers import called_by_paddle
from .._core.devices import device_of, finish
from .._core.dtypes import NAME, as_dtype, cast
from .._core.errors import UnsupportedError
from .._core.interception import instance_of
from .._core.parameters import make_parameter
from .._core.registry import derived_attribute, extend, method, op
from .._core.sizes import rank, shape_args, sizes
from .._core.tensors import Eager, Meta, Tensor, is_tensor, set_requires_grad
from .._core.write import assign, point_at, set_data, write
from ..storage import ByteStorage, TypedStorage, UntypedStorage

__all__ = ["ByteStorage", "TypedStorage", "UntypedStorage", "detach", "fill", "fill_", "zero_"]


@op(method=True)
def detach(input: Tensor) -> Tensor:
    if isinstance(input, Eager) and native.is_sparse(input):
        return native.detach(input)
    return views.record_alias(native.detach(input), input)


@method("detach_")
def _detach_(self: Tensor) -> Tensor:
    if isinstance(self, Eager) and native.is_leaf(self):
        # A leaf has no history to lose, and keeps its gradient.
        return self.requires_grad_(False)
    point_at(self, native.detach(self))
    return self


def _set_data(self: Tensor, value: Tensor) -> None:
    if not is_tensor(value):
        raise TypeError(f"the data of a tensor must be a tensor, not {type(value).__name__}")
    if isinstance(self, Meta) != isinstance(value, Meta):
        raise RuntimeError("the data of a tensor cannot move to or from the meta device: incompatible tensor type")
    set_data(self, value)


def _data(self: Tensor) -> Tensor:
    # Unlike detach(), writes through it do not count against values saved for the backward pass.
    if not isinstance(self, Eager) or native.is_sparse(self) or not self._is_initialized():
        return detach(self)
    return views.record_alias(native.same_memory(self), self)


derived_attribute("data", _data, _set_data)


@method("copy_")
def _copy_(self: Tensor, src: Any = None, non_blocking: bool = False, *, other: Any = None) -> Tensor:
    return assign(self, other if src is None else src)


@method("fill_")
def fill_(input: Tensor, value: Any) -> Tensor:
    if is_tensor(value) and rank(value):
        raise RuntimeError("fill_ needs a number or a 0-d tensor")
    return assign(input, value)


@op
def fill(input: Tensor, value: Any) -> Tensor:
    return fill_(kernels.clone(input), value)


@method("zero_")
def zero_(input: Tensor) -> Tensor:
    return assign(input, 0)


@method("fill_diagonal_", paddle_form=lambda *args: len(args) > 2 and not isinstance(args[2], bool))
def _fill_diagonal_(self: Tensor, fill_value: Any, wrap: bool = False) -> Tensor:
    shape = native.dims(self)
    if len(shape) < 2 or (len(shape) > 2 and len(set(shape)) != 1):
        raise RuntimeError("fill_diagonal_ needs a matrix, or a tensor whose dimensions are all equal")
    if wrap and len(shape) == 2:
        cells = np.arange(0, math.prod(shape), shape[1] + 1)
        self[cells // shape[1], cells % shape[1]] = fill_value
    else:
        self[(kernels.positions(min(sizes(self)), self),) * len(shape)] = fill_value
    return self


@method("resize_")
def _resize_(self: Tensor, *sizes_: Any, size: Any = None, memory_format: Any = None) -> Tensor:
    shape = shape_args(sizes_ if size is None else (size,))
    if shape == list(native.dims(self)):
        return self
    if not self.stop_gradient:
        raise RuntimeError("a tensor that requires grad cannot be resized")
    if not views.shares_memory(self):
        raise UnsupportedError("resize_ of an expanded tensor is not supported")
    count, cells = math.prod(shape), kernels.flat(self)
    if len(cells):
        # The memory is read as it lies, from the first element on.
        available = (self.untyped_storage().nbytes() - self.offset) // self.dtype.itemsize
        cells = _C_ops.as_strided(self, [available], [1], self.offset)
    grown = paddle.concat([cells, cells.new_zeros(count - len(cells))]) if count > len(cells) else cells[:count]
    set_data(self, kernels.reshape(grown, shape))
    return self


@method("resize_as_")
def _resize_as_(self: Tensor, the_template: Tensor, *, memory_format: Any = None) -> Tensor:
    return _resize_(self, sizes(the_template))


@method("resize")
def _resize(self: Tensor, *sizes_: Any) -> Tensor:
    """An old spelling of `reshape`."""
    return self.reshape(*sizes_)


@method("resize_as")
def _resize_as(self: Tensor, tensor: Tensor) -> Tensor:
    return self.reshape(sizes(tensor))


@method("set_")
def _set_(self: Tensor, source: Tensor = None) -> Tensor:
    set_data(self, self.new_empty(0) if source is None else source)
    return self


@method("untyped_storage")
def _untyped_storage(self: Tensor) -> Any:
    return UntypedStorage._of(self)


@method("storage")
def _storage(self: Tensor) -> Any:
    return TypedStorage._of(self)


@method("is_pinned")
def _is_pinned(self: Tensor) -> bool:
    return bool(self.place.is_cuda_pinned_place())


def _map_(target: Tensor, function: Any, *others: Tensor) -> Tensor:
    if any(not tensor.stop_gradient for tensor in (target, *others)):
        raise RuntimeError("a Python function cannot be mapped over a tensor that requires grad; detach it first")
    shape = sizes(target)
    columns = [to_array(kernels.broadcast(tensor, shape)).ravel().tolist() for tensor in (target, *others)]
    return write(target, from_array(np.array(list(map(function, *columns))).reshape(shape)))


method("apply_")(lambda self, callable: _map_(self, callable))
method("map_")(lambda self, other, callable: _map_(self, callable, other))
method("map2_")(lambda self, x, y, callable: _map_(self, callable, x, y))


@method("module_load")
def _module_load(self: Tensor, other: Tensor, assign: bool = False) -> Tensor:
    return detach(other if assign else self.copy_(other))


@method("const_data_ptr")
def _const_data_ptr(self: Tensor) -> int:
    return int(self.data_ptr())


@method("share_memory_")
def _share_memory_(self: Tensor) -> Tensor:
    shared_memory.share(self)
    return self


method("is_shared")(shared_memory.is_shared)


def _attributes(tensor: Tensor) -> dict[str, Any]:
    return {name: value for name, value in tensor.__dict__.items() if not name.startswith("_rt_")}


def _of_kind(kind: type, data: Tensor, requires_grad: bool) -> Tensor:
    if issubclass(kind, EagerParamBase):
        return make_parameter(data, requires_grad, kind)
    if kind is not Eager:
        data = instance_of(kind, data)
    set_requires_grad(data, requires_grad)
    return data


_paddles_deepcopy = Eager.__deepcopy__


def _deepcopy(self: Tensor, memo: dict[Any, Any]) -> Tensor:
    if native.is_sparse(self) or not self._is_initialized():
        return _paddles_deepcopy(self, memo)
    if not self.is_leaf:
        raise RuntimeError("only leaf tensors can be deep-copied; detach this one first")
    view = views.view_of(self)
    if view is not None and view.shares_memory and view.root.stop_gradient and self.stop_gradient:
        # Views of one tensor stay views of one tensor.
        result = copy.deepcopy(view.root, memo)
        for make, arguments in view.steps():
            result = views.make_view(result, make, *arguments)
    else:
        result = _of_kind(type(self), kernels.clone(native.detach(self)), not self.stop_gradient)
        result.persistable = self.persistable
    memo[id(self)] = result
    if self.grad is not None:
        result.grad = kernels.clone(self.grad)
    result.__dict__.update(copy.deepcopy(_attributes(self), memo))
    return result


def _unpickle(kind: type, values: np.ndarray, dtype: str, device: str, requires_grad: bool) -> Tensor:
    return _of_kind(kind, finish(cast(from_array(values), as_dtype(dtype)), device), requires_grad)


_paddles_reduce = Eager.__reduce_ex__


def _reduce(self: Tensor, protocol: int) -> Any:
    if native.is_sparse(self) or not self._is_initialized() or called_by_paddle():
        return _paddles_reduce(self, protocol)
    parts = (type(self), to_array(self), NAME[self.dtype], str(device_of(self)), not self.stop_gradient)
    return _unpickle, parts, _attributes(self) or None


def _shallow_copy(self: Tensor) -> Tensor:
    result = _of_kind(type(self), detach(self), not self.stop_gradient)
    result.__dict__.update(_attributes(self))
    return result


extend("__deepcopy__", _deepcopy, (Eager,))
extend("__reduce_ex__", _reduce, (Eager,))
extend("__copy__", _shallow_copy, (Eager,))
