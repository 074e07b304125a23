"""What the runtime needs while `paddle.jit` builds a static graph."""

from __future__ import annotations

import os
import types
import warnings
from typing import Any, Callable

import paddle
from paddle import _C_ops
from paddle.jit import dy2static
from paddle.jit.dy2static.program_translator import SymbolicStaticFunction

from .callers import called_by_converted
from .errors import UnsupportedError
from .releases import graph_writes
from .sizes import sizes
from .source_transform import calls_itself, is_converted
from .source_transform import saving as saving
from .tensors import TENSOR_TYPES, Tensor, Value

_load = dy2static.Ld
_paddle_simulate = SymbolicStaticFunction._perform_call
_paddle_call = dy2static.Call
_paddle_shape = dy2static.Shape


def current(item: Any) -> Any:
    """The graph's value for a tensor, as of the last write. Lists and tuples are searched too."""
    if isinstance(item, TENSOR_TYPES):
        return _load(item)
    if type(item) in (list, tuple):
        return type(item)(map(current, item))
    return item


def rebind(target: Tensor, value: Tensor) -> None:
    """From here on, the graph reads `value` wherever the program says `target`."""
    program = paddle.static.default_main_program()
    source = target.get_defining_op()
    if source is not None and source.name() == "builtin.parameter":
        _C_ops.assign_out_(value, target)
    elif not _in_current_block(target):
        raise UnsupportedError(
            "an in-place write inside a branch or loop that depends on a tensor cannot be exported: "
            "assign the result instead, as in `x = x + y`"
        )
    elif source is not None and source.name() == "pd_op.data":
        # Paddle keeps this very object as the graph's input, so it has to stay as it is.
        graph_writes.add(program, target, value)
    else:
        target.value_assign(value)


def _in_current_block(value: Tensor) -> bool:
    return bool(value.block == paddle.pir.get_current_insertion_point().block())


def _shape(item: Any) -> Any:
    """What Paddle's source transform turns `item.shape` into."""
    return sizes(item) if isinstance(item, TENSOR_TYPES) and called_by_converted() else _paddle_shape(item)


def _keep_source_transform_off_the_runtime() -> None:
    # Paddle skips functions by the folder of a module. An empty stand-in spares it a scan of all our members.
    folder = types.ModuleType("paddlify_rt")
    folder.__file__ = os.path.join(os.path.dirname(os.path.dirname(__file__)), "__init__.py")
    paddle.jit.ignore_module([folder])


class CallableValue(Value):
    """A value that can be called too, for members that are a method in one framework only."""

    def __init__(self, value: Tensor, call: Callable[..., Any]) -> None:
        super().__init__(value)
        self.call = call

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.call(*args, **kwargs)


def _call(function: Any) -> Any:
    """What Paddle's source transform wraps around everything that is called."""
    if isinstance(function, CallableValue):
        return function.call
    return function if calls_itself(function) else _paddle_call(function)


def _simulate_or_run(self: Any, *args: Any, **kwargs: Any) -> Any:
    """Paddle's bytecode simulator has its own idea of tensor members, so converted code falls back to running."""
    if not is_converted(self.dygraph_function, self.class_instance):
        return _paddle_simulate(self, *args, **kwargs)
    warnings.warn("converted code runs eagerly under to_static; pass full_graph=True for a static graph", stacklevel=3)
    return self._call_dygraph_function(*args, **kwargs)


SymbolicStaticFunction._perform_call = _simulate_or_run
dy2static.Call = _call
dy2static.Shape = _shape
_keep_source_transform_off_the_runtime()
