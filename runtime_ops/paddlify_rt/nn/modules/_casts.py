"""Moving and casting a module's tensors in place."""

from __future__ import annotations

from typing import Any, Callable

import paddle
from paddle.nn import Layer

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor

from ._layer import LayerBase


def _is_inexact(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def _convert_tensors(layer: Layer, convert: Callable[[Tensor], Tensor], recurse: bool) -> None:
    for child in layer.children() if recurse else ():
        if isinstance(child, LayerBase):
            child._apply(convert)
        else:
            _convert_tensors(child, convert, True)
    for name, parameter in layer._parameters.items():
        if parameter is not None:
            layer._parameters[name] = _convert_parameter(parameter, convert)
    for name, buffer in layer._buffers.items():
        if buffer is not None:
            layer._buffers[name] = convert(buffer)


def _convert_parameter(parameter: Tensor, convert: Callable[[Tensor], Tensor]) -> Tensor:
    """The parameter stays the same object, so optimizers and tied modules follow, unless it enters or leaves meta."""
    with paddle.no_grad():
        grad = parameter.grad
        data = convert(parameter)
        new_grad = None if grad is None else convert(grad)
    if data.is_meta != parameter.is_meta:
        parameter = rt.nn.Parameter(data, parameter.requires_grad)
    elif data is not parameter:
        parameter.grad = None
        parameter.data = data
    if data is not parameter or new_grad is not grad:
        parameter.grad = new_grad
    return parameter


class ModuleCasts(LayerBase):
    def _apply(self, fn: Callable[..., Tensor], recurse: Any = True, *paddle_args: Any) -> Any:
        if paddle_args:
            # A native parent passes (fn, device, dtype, blocking, recurse). Its dtype must not reach integer buffers.
            device, (dtype, blocking, recurse) = recurse, paddle_args
            return ModuleCasts._apply(
                self, lambda t: fn(t, device, dtype if _is_inexact(t) else None, blocking), recurse
            )
        _convert_tensors(self, fn, recurse)
        return self

    def to(self, *args: Any, **kwargs: Any) -> Any:
        device, dtype = parse_target(*args, **kwargs)
        if dtype is not None and not (dtype.is_floating_point or dtype.is_complex):
            raise TypeError(f"nn.Module.to only accepts floating point or complex dtypes, but got {dtype}")

        def convert(tensor: Tensor) -> Tensor:
            if device is not None:
                tensor = tensor.to(device)
            return tensor.to(dtype) if dtype is not None and _is_inexact(tensor) else tensor

        return self._apply(convert)

    def _cast(self, name: str, convert: Callable[[Tensor], Tensor]) -> Any:
        # An `_apply` override, such as torchmetrics', recognises these casts by the name that the function prints.
        convert.__qualname__ = f"Module.{name}.<locals>.<lambda>"
        return self._apply(convert)

    def _cast_floats(self, name: str, dtype: Any) -> Any:
        return self._cast(name, lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)

    def float(self) -> Any:
        return self._cast_floats("float", paddle.float32)

    def double(self) -> Any:
        return self._cast_floats("double", paddle.float64)

    def half(self) -> Any:
        return self._cast_floats("half", paddle.float16)

    def bfloat16(self) -> Any:
        return self._cast_floats("bfloat16", paddle.bfloat16)

    def type(self, dst_type: Any) -> Any:
        return self._cast("type", lambda tensor: tensor.type(dst_type))

    def cpu(self) -> Any:
        return self._apply(lambda tensor: tensor.cpu())

    def cuda(self, device: Any = None) -> Any:
        return self._apply(lambda tensor: tensor.cuda(device))

    def to_empty(self, *, device: Any, recurse: bool = True) -> Any:
        return self._apply(lambda tensor: rt.empty_like(tensor, device=device), recurse=recurse)

    def share_memory(self) -> Any:
        return self._apply(lambda tensor: tensor.share_memory_())


def parse_target(
    *args: Any,
    device: Any = None,
    dtype: Any = None,
    tensor: Tensor | None = None,
    non_blocking: bool = False,
    blocking: bool = True,
    memory_format: Any = None,
) -> tuple[Any, Any]:
    """The device and dtype that the arguments of to() name. Blocking and memory format change no value."""
    for position, argument in enumerate(args):
        if is_tensor(argument):
            tensor = argument
        elif isinstance(argument, paddle.dtype) or (position == 1 and isinstance(argument, str)):
            dtype = argument
        elif position == 0:
            device = argument
        elif argument is not None and not isinstance(argument, bool):
            raise TypeError(f"to() cannot use {argument!r} as argument {position + 1}")
    if tensor is not None:
        return tensor.device, tensor.dtype
    return device, getattr(paddle, dtype) if isinstance(dtype, str) else dtype
