"""Operators made from Python functions, and kernels for autograd and autocast made from Python rules."""

from __future__ import annotations

import collections.abc
import inspect
import typing
from collections.abc import Callable, Sequence
from typing import Any

from .._core.devices import device
from .._core.tensors import DType, Eager, is_tensor
from ..autograd.function import Function
from ..autograd.grad_mode import is_grad_enabled
from ..utils import _pytree
from . import registry
from .registry import OpOverload

_TYPE_NAMES = {
    Eager: "Tensor",
    int: "SymInt",
    float: "float",
    bool: "bool",
    str: "str",
    DType: "ScalarType",
    device: "Device",
}


def _type_name(annotation: Any) -> str:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (list, collections.abc.Sequence):
        return f"{_type_name(parts[0])}[]"
    if origin is tuple:
        return f"({', '.join(map(_type_name, parts))})"
    if type(None) in parts:
        rest = [part for part in parts if part is not type(None)]
        return f"{_type_name(rest[0]) if len(rest) == 1 else 'Scalar'}?"
    if parts and set(parts) <= {int, float, bool, complex}:
        return "Scalar"
    if annotation is type(None):
        return "()"
    if annotation not in _TYPE_NAMES:
        raise ValueError(f"an operator cannot take or return {annotation!r}")
    return _TYPE_NAMES[annotation]


def infer_schema(prototype_function: Callable[..., Any], /, *, mutates_args: Any, op_name: str | None = None) -> str:
    hints, texts = typing.get_type_hints(prototype_function), []
    parameters = inspect.signature(prototype_function).parameters
    if missing := [name for name in (*parameters, "return") if name not in hints]:
        raise ValueError(f"{prototype_function.__name__} needs a type annotation for {missing[0]!r}")
    for at, (name, parameter) in enumerate(parameters.items()):
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in texts:
            texts.append("*")
        kind = _type_name(hints[name])
        if mutates_args == "unknown" or name in mutates_args:
            kind = kind.replace("Tensor", f"Tensor(a{at}!)")
        default = parameter.default
        text = (
            str(default).rpartition(".")[2]
            if hints[name] is DType
            else f'"{default}"'
            if isinstance(default, str)
            else repr(default)
        )
        texts.append(f"{kind} {name}" if default is parameter.empty else f"{kind} {name}={text}")
    return f"{op_name or ''}({', '.join(texts)}) -> {_type_name(hints['return'])}"


def backend_keys(types: str | Sequence[str] | None) -> list[str]:
    """Takes device types, "default" or None for all of them, and the names of dispatch keys."""
    names = [types or "default"] if types is None or isinstance(types, str) else types
    return [
        "CompositeExplicitAutograd" if name == "default" else name.upper() if name.islower() else name for name in names
    ]


def set_autograd_kernel(overload: OpOverload, backward: Callable[..., Any] | None, setup_context: Any) -> None:
    def below(args: Any, kwargs: dict[str, Any]) -> Any:
        with registry.without_key("Autograd"):
            return overload(*args, **kwargs)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        if not is_grad_enabled() or not any(each.requires_grad for each in registry.tensors_in(args)):
            return below(args, kwargs)
        # A Function tracks only the tensors that are arguments themselves, so lists are spread out.
        counts = [len(each) if isinstance(each, list) and any(map(is_tensor, each)) else None for each in args]
        leaves = [leaf for each, count in zip(args, counts) for leaf in ([each] if count is None else each)]
        output_shape: list[Any] = []

        class Generated(Function):
            @staticmethod
            def forward(ctx: Any, *flat: Any) -> Any:
                output = below(args, kwargs)
                needed = iter(ctx.needs_input_grad)
                ctx.needs = tuple(
                    next(needed) if count is None else [next(needed) for _ in range(count)] for count in counts
                )
                if setup_context is not None:
                    extra = {"keyword_only_inputs": kwargs} if kwargs else {}
                    _with_needs(ctx, setup_context, ctx=ctx, inputs=args, **extra, output=output)
                outputs, shape = _pytree.tree_flatten(output)
                output_shape.append(shape)
                return tuple(outputs)

            @staticmethod
            def backward(ctx: Any, *flat: Any) -> Any:
                if backward is None:
                    raise RuntimeError(f"{overload.name()} has no backward pass; give it one with register_autograd")
                gradients = _pytree.tree_unflatten(list(flat), output_shape[0])
                found = _with_needs(ctx, backward, ctx, *(gradients if isinstance(gradients, tuple) else [gradients]))
                found = (*(found if isinstance(found, tuple) else [found]), *[None] * len(counts))
                return tuple(
                    leaf
                    for each, count in zip(found, counts)
                    for leaf in ([each] if count is None else each or [None] * count)
                )

        return _pytree.tree_unflatten(list(Generated.apply(*leaves)), output_shape[0])

    registry.implement("", overload.name(), "Autograd", kernel)


def _with_needs(context: Any, rule: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A rule sees `needs_input_grad` in the shape of the operator's arguments."""
    flat, context.needs_input_grad = context.needs_input_grad, context.needs
    try:
        return rule(*args, **kwargs)
    finally:
        context.needs_input_grad = flat


def set_autocast_kernel(overload: OpOverload, device_type: str, dtype: Any) -> None:
    key = f"Autocast{device_type.upper()}"

    def cast(value: Any) -> Any:
        is_eligible = is_tensor(value) and value.is_floating_point() and value.dtype.itemsize < 8
        return value.to(dtype) if is_eligible and value.device.type == device_type else value

    def kernel(*args: Any, **kwargs: Any) -> Any:
        with registry.without_key(key):
            return overload(*_pytree.tree_map(cast, args), **_pytree.tree_map(cast, kwargs))

    registry.implement("", overload.name(), key, kernel)


class CustomOpDef:
    """What `custom_op` makes of a function."""

    def __init__(self, name: str, schema: str, function: Callable[..., Any], device_types: Any) -> None:
        self._qualname, self._init_fn, self.__doc__ = name, function, function.__doc__
        self._opoverload = registry.define("", name + schema, replace=True)
        self.register_kernel(device_types, function)
        self.register_autograd(None)

    def __repr__(self) -> str:
        return f"<CustomOpDef({self._qualname})>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._opoverload(*args, **kwargs)

    def register_kernel(self, device_types: Any, fn: Callable[..., Any] | None = None, /) -> Any:
        def register(function: Callable[..., Any]) -> Callable[..., Any]:
            for key in backend_keys(device_types):
                registry.implement("", self._qualname, key, function)
            return function

        return register if fn is None else register(fn)

    def register_autograd(self, backward: Callable[..., Any] | None, /, *, setup_context: Any = None) -> None:
        set_autograd_kernel(self._opoverload, backward, setup_context)

    def register_autocast(self, device_type: str, cast_inputs: Any) -> None:
        set_autocast_kernel(self._opoverload, device_type, cast_inputs)

    def register_fake(self, fn: Callable[..., Any], /) -> Callable[..., Any]:
        """A shape rule for tracing; eager execution never calls it."""
        return fn
