"""Tensors that a module registers when they are assigned to it."""

from __future__ import annotations

import functools
from typing import Any

import paddle
from paddle.base.framework import EagerParamBase

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor
from paddlify_rt._core.parameters import make_parameter

__all__ = [
    "Buffer",
    "Parameter",
    "UninitializedBuffer",
    "UninitializedParameter",
    "UninitializedTensorMixin",
    "is_lazy",
]


class _ParameterType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        # The weights of native Paddle layers count as parameters too.
        if cls is Parameter:
            return isinstance(instance, EagerParamBase)
        return super().__instancecheck__(instance)


class Parameter(EagerParamBase, metaclass=_ParameterType):
    """A Paddle parameter that shares the memory of `data`."""

    # Subclasses written for torch do their work in __new__, and often never call __init__.
    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True, **own_records: Any) -> Any:
        # Libraries copy a parameter with `type(p)(data, **p.__dict__)`, and in torch that dictionary starts empty.
        if own_records and (unknown := sorted(filter(_is_users, own_records))):
            raise TypeError(f"Parameter() got unexpected keywords {unknown}")
        if data is None:
            data = rt.empty(0)
        if not is_tensor(data):
            raise TypeError(f"Parameter expects a tensor, not {type(data).__name__}")
        if isinstance(data, paddle.pir.Value):
            return data.detach()
        if requires_grad and not (data.is_floating_point() or data.is_complex()):
            raise RuntimeError("Only Tensors of floating point and complex dtype can require gradients")
        return make_parameter(data, bool(requires_grad), cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __deepcopy__(self, memo: dict[int, Any]) -> Parameter:
        memo[id(self)] = twin = type(self)(self.detach().clone(), self.requires_grad)
        return twin

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _rebuild_parameter, (self.detach(), self.requires_grad, user_attributes(self))

    def __repr__(self) -> str:
        return "Parameter containing:\n" + paddle.Tensor.__repr__(self)

    __str__ = __repr__


@functools.cache
def _paddle_attributes() -> frozenset[str]:
    """Not found at import, which may come while a graph is traced."""
    return frozenset(vars(make_parameter(paddle.empty([0]), False)))


def _is_users(attribute: str) -> bool:
    return attribute not in _paddle_attributes() and not attribute.startswith("_rt_")


def user_attributes(parameter: Tensor) -> dict[str, Any]:
    """The attributes that the program, not Paddle or the runtime, put on a parameter."""
    return {k: v for k, v in vars(parameter).items() if _is_users(k)}


def _rebuild_parameter(data: Tensor, requires_grad: bool, attributes: dict[str, Any]) -> Parameter:
    parameter = Parameter(data, requires_grad)
    parameter.__dict__.update(attributes)
    return parameter


class _BufferType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, paddle.Tensor) and getattr(instance, "_is_buffer", False)


class Buffer(metaclass=_BufferType):
    """Marks a tensor so that assigning it to a module registers it as a buffer."""

    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        if data is None:
            data = rt.empty(0)
        if isinstance(data, paddle.pir.Value):
            return data
        buffer = data.detach().requires_grad_(data.requires_grad)
        buffer.persistent = persistent
        buffer._is_buffer = True
        return buffer


class UninitializedTensorMixin:
    """A placeholder whose shape a lazy module learns from its first input."""

    cls_to_become: Any

    def materialize(self: Any, shape: Any, device: Any = None, dtype: Any = None) -> None:
        empty = rt.empty(shape, device=self.device if device is None else device, dtype=dtype or self.dtype)
        self.__class__ = self.cls_to_become
        self.data = empty

    @property
    def shape(self) -> Any:
        raise RuntimeError("An uninitialized parameter or buffer has no shape: run forward or load a state dict first")

    def numel(self) -> int:
        raise ValueError("An uninitialized parameter or buffer has no size: run forward or load a state dict first")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    __str__ = __repr__

    def __reduce_ex__(self: Any, protocol: Any) -> tuple[Any, ...]:
        return type(self), (self.requires_grad,)

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Any:
        memo[id(self)] = twin = type(self)(self.requires_grad, self.device, self.dtype)
        return twin


def is_lazy(param: object) -> bool:
    return isinstance(param, UninitializedTensorMixin)


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    cls_to_become = Parameter

    def __new__(cls, requires_grad: bool = True, device: Any = None, dtype: Any = None) -> Any:
        return Parameter.__new__(cls, rt.empty(0, device=device, dtype=dtype), requires_grad)


class _MaterializedBuffer(paddle.Tensor):
    """Python cannot change an object's class to paddle.Tensor itself, only to a subclass."""


class UninitializedBuffer(UninitializedTensorMixin, _MaterializedBuffer):
    cls_to_become = _MaterializedBuffer

    def __init__(
        self, requires_grad: bool = False, device: Any = None, dtype: Any = None, persistent: bool = True
    ) -> None:
        super().__init__(rt.empty(0, device=device, dtype=dtype))
        self.stop_gradient = not requires_grad
        self.persistent = persistent
        self._is_buffer = True
