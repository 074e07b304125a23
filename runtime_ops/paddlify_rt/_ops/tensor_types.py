"""`Tensor`, and the old typed classes such as `FloatTensor`."""

from __future__ import annotations

import sys
from typing import Any

import paddle
from paddle.base.framework import EagerParamBase

from .._core import views
from .._core.devices import device_of, move, names_meta, set_default_device
from .._core.dtypes import as_dtype, cast, get_default_dtype, set_default_dtype
from .._core.errors import UnsupportedError
from .._core.interception import disabled, instance_of
from .._core.meta import meta_kind
from .._core.parameters import make_parameter
from .._core.registry import CALL_SITE_METHODS, attribute, extend, method
from .._core.releases import PADDLE_SIZES
from .._core.sizes import Size
from .._core.tensors import TENSOR_TYPES, Composite, Eager, Meta, Value, is_tensor
from ..storage import TypedStorage, UntypedStorage
from .creation import empty, from_numpy, tensor
from .layouts import strided

__all__ = [
    "BFloat16Tensor", "BoolTensor", "ByteTensor", "CharTensor", "DisableTorchFunction",
    "DisableTorchFunctionSubclass", "DoubleTensor", "FloatTensor", "HalfTensor", "IntTensor",
    "LongTensor", "ShortTensor", "Tensor", "set_default_tensor_type", "typename",
]  # fmt: skip

DisableTorchFunction = DisableTorchFunctionSubclass = disabled

_STEMS = {
    paddle.bool: "Bool", paddle.uint8: "Byte", paddle.int8: "Char", paddle.int16: "Short", paddle.int32: "Int",
    paddle.int64: "Long", paddle.float16: "Half", paddle.bfloat16: "BFloat16", paddle.float32: "Float",
    paddle.float64: "Double", paddle.complex64: "ComplexFloat", paddle.complex128: "ComplexDouble",
}  # fmt: skip


def _construct(args: tuple[Any, ...], dtype: Any, device: Any) -> Any:
    """The old constructors take sizes, data, or a tensor or storage to share."""
    if device is None and names_meta(None):  # These constructors do not follow the default device there.
        device = "cpu"
    if len(args) == 1 and isinstance(args[0], (TypedStorage, UntypedStorage)):
        return move(args[0]._as_vector(dtype), device)
    if len(args) == 1 and is_tensor(args[0]):
        return move(cast(args[0], dtype), device)[...]
    if len(args) == 1 and hasattr(args[0], "__len__") and not isinstance(args[0], (Size, *PADDLE_SIZES)):
        if getattr(args[0], "dtype", None) == str(dtype).split(".")[-1] and device in (None, "cpu"):
            return from_numpy(args[0])
        return tensor(args[0], dtype=dtype, device=device)
    return empty(*(args or (0,)), dtype=dtype, device=device)


class _TensorClass(type):
    """Makes `Tensor` stand for Paddle's tensor types, whose instances every operation returns."""

    def __instancecheck__(cls, instance: Any) -> bool:
        return (
            isinstance(instance, (*TENSOR_TYPES, Composite)) if cls is Tensor else type.__instancecheck__(cls, instance)
        )

    def __subclasscheck__(cls, subclass: type) -> bool:
        return issubclass(subclass, TENSOR_TYPES) if cls is Tensor else type.__subclasscheck__(cls, subclass)

    def __eq__(cls, other: object) -> bool:
        return cls is other or (cls is Tensor and (other is Eager or other is Value))

    def __hash__(cls) -> int:
        return hash(Eager) if cls is Tensor else type.__hash__(cls)

    def __setattr__(cls, name: str, value: Any) -> None:
        if cls is Tensor:
            extend(name, value)
        else:
            type.__setattr__(cls, name, value)


def _instance_of(kind: Any, data: Any) -> Any:
    if kind is Tensor or kind is Eager:
        return data
    if issubclass(kind, EagerParamBase):
        return make_parameter(data, not data.stop_gradient, kind)
    result = instance_of(kind, data)
    if (view := views.view_of(data)) is not None:
        views.adopt(result, view)
    return result


def _of_class(result: Any, kind: type) -> Any:
    if is_tensor(result):
        return result if isinstance(result, kind) else _as_subclass(result, kind)
    if not isinstance(result, (tuple, list)) or not any(map(is_tensor, result)):
        return result
    parts = [_of_class(part, kind) for part in result]
    return type(result)(*parts) if hasattr(result, "_fields") else type(result)(parts)


class Tensor(Eager, metaclass=_TensorClass):
    """Every tensor counts as an instance. Calling it is torch's old constructor."""

    def __new__(cls, *args: Any, device: Any = None, **_for_subclass: Any) -> Any:
        if cls is Tensor and _for_subclass:
            raise TypeError(f"Tensor() takes no {sorted(_for_subclass)}; use tensor() or empty()")
        keeps_dtype = len(args) == 1 and is_tensor(args[0])
        dtype, device = (args[0].dtype, device_of(args[0])) if keeps_dtype else (get_default_dtype(), device)
        return _instance_of(cls, _construct(args, dtype, device))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """`__new__` has made the tensor; Paddle's initialiser would replace it."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "__torch_dispatch__" in cls.__dict__:
            type.__setattr__(cls, "__new__", staticmethod(_refuse_interception))

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Unless a subclass says otherwise, its results are of that subclass."""
        if not all(issubclass(cls, kind) for kind in types):
            return NotImplemented
        with disabled():
            return _of_class(func(*args, **(kwargs or {})), cls)

    @staticmethod
    def _make_subclass(cls: Any, data: Any, require_grad: bool = False) -> Any:
        return _as_subclass(data.detach(), cls).requires_grad_(require_grad)


def _refuse_interception(cls: type, *args: Any, **kwargs: Any) -> Any:
    raise UnsupportedError(f"{cls.__name__} intercepts operations with __torch_dispatch__, which is not supported")


for _name, _function in CALL_SITE_METHODS.items():
    type.__setattr__(Tensor, _name, _function)


def _as_subclass(self: Any, cls: Any) -> Any:
    if cls.__new__ is _refuse_interception:
        _refuse_interception(cls)
    with disabled():
        return _instance_of(meta_kind(Eager if cls is Tensor else cls) if isinstance(self, Meta) else cls, self[...])


extend("as_subclass", _as_subclass)


@method("new")
def _new(self: Any, *args: Any, device: Any = None) -> Any:
    return _construct(args, self.dtype, device_of(self) if device is None else device)


class TypedTensor(type):
    """A class such as `FloatTensor`, whose instances are the tensors of one dtype on one kind of device."""

    dtype: Any
    is_cuda: bool

    def __call__(cls, *args: Any, device: Any = None) -> Any:
        return _construct(args, cls.dtype, ("cuda" if cls.is_cuda else "cpu") if device is None else device)

    def __instancecheck__(cls, instance: Any) -> bool:
        return is_tensor(instance) and instance.dtype is cls.dtype and instance.is_cuda == cls.is_cuda


_BY_NAME: dict[str, TypedTensor] = {}


def _type_name(dtype: Any, is_cuda: bool) -> str:
    return f"torch.{'cuda.' if is_cuda else ''}{_STEMS[dtype]}Tensor"


def typed_tensor(dtype: Any, is_cuda: bool = False) -> TypedTensor:
    name = _type_name(dtype, is_cuda)
    if name not in _BY_NAME:
        module, _, own = name.rpartition(".")
        members = {"dtype": dtype, "is_cuda": is_cuda, "is_sparse": False, "layout": strided, "__module__": module}
        _BY_NAME[name] = TypedTensor(own, (), members)
    return _BY_NAME[name]


for _dtype in _STEMS:
    typed_tensor(_dtype), typed_tensor(_dtype, True)

BoolTensor, ByteTensor, CharTensor, ShortTensor, IntTensor, LongTensor = map(typed_tensor, list(_STEMS)[:6])
HalfTensor, BFloat16Tensor, FloatTensor, DoubleTensor = map(typed_tensor, list(_STEMS)[6:10])


def _typed(kind: Any) -> TypedTensor:
    if kind is Tensor or kind is Eager or kind == "torch.Tensor":
        return typed_tensor(get_default_dtype())
    if isinstance(kind, str) and kind not in _BY_NAME:
        raise ValueError(f"invalid tensor type {kind!r}")
    return _BY_NAME[kind] if isinstance(kind, str) else kind


class _TypeMember:
    """`x.type`: in torch a method; in Paddle the kind of variable, to which it still compares equal."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def __call__(self, dtype: Any = None, non_blocking: bool = False) -> Any:
        own = self._tensor
        if dtype is None:
            return _paddles_type(own)() if _called_by_graph_builder(own) else _type_name(own.dtype, own.is_cuda)
        if isinstance(dtype, paddle.dtype) or dtype in (float, int, bool):
            return own.to(as_dtype(dtype))
        kind = _typed(dtype)
        return own.to(own.device if kind.is_cuda == own.is_cuda else "cuda" if kind.is_cuda else "cpu", kind.dtype)

    def __eq__(self, other: object) -> bool:
        return bool(_paddles_type(self._tensor) == other)

    def __hash__(self) -> int:
        return hash(_paddles_type(self._tensor))


_eager_type, _value_type = Eager.__dict__["type"], Value.__dict__["type"]


def _paddles_type(own: Any) -> Any:
    return (_eager_type if isinstance(own, Eager) else _value_type).__get__(own, type(own))


def _called_by_graph_builder(own: Any) -> bool:
    """paddle.jit asks values for their IR type by the same call."""
    return isinstance(own, Value) and str(sys._getframe(2).f_globals.get("__name__")).startswith("paddle.")


attribute("type")(_TypeMember)


def set_default_tensor_type(t: Any) -> None:
    kind = _typed(t)
    set_default_dtype(kind.dtype)
    set_default_device("cuda" if kind.is_cuda else None)


def typename(obj: Any) -> str:
    if is_tensor(obj):
        return _type_name(obj.dtype, obj.is_cuda)
    named = obj if hasattr(obj, "__qualname__") else type(obj)
    return str(named.__qualname__) if named.__module__ == "builtins" else f"{named.__module__}.{named.__qualname__}"
