"""What modules need while paddle.jit builds a graph from them."""

from __future__ import annotations

import inspect
import weakref
from typing import Any, Callable

import paddle
from paddle.base.dygraph.base import in_to_static_mode as tracing
from paddle.jit.dy2static.convert_call_func import convert_call
from paddle.jit.dy2static.parameter_recorder import _global_parameter_recorder as _recorder
from paddle.pir.core import _convert_into_value as as_value

from paddlify_rt._core import Tensor

__all__ = ["as_value", "captured_tensors", "remember_state", "traceable", "traceable_forward", "tracing"]

# Every eager tensor that a live graph reads, by name. jit.save looks each of them up in the model's state, where
# plain attributes, tensors in lists and global tensors would be missing.
captured_tensors: weakref.WeakValueDictionary[str, Tensor] = weakref.WeakValueDictionary()

_TABLES = ("_parameters", "_buffers", "_modules", "_non_persistent_buffers_set")
_state_before_trace: dict[int, tuple[Any, dict[str, Any], dict[str, Any]]] = {}


def traceable(function: Callable[..., Any]) -> Callable[..., Any]:
    """The form of a user's callable to call from runtime code, which Paddle's source transform does not enter."""
    return convert_call(function) if tracing() else function


def traceable_forward(forward: Callable[..., Any]) -> Callable[..., Any]:
    # Anything but a bound method was put on the instance by Paddle, and is transformed already.
    return traceable(forward) if inspect.ismethod(forward) else forward


def remember_state(module: Any) -> None:
    """Call before changing a module in a trace: what forward caches on it is graph values, useless afterwards."""
    if id(module) not in _state_before_trace and "_parameters" in vars(module):
        # Paddle itself swaps `forward` in and out around each call.
        attributes = {name: value for name, value in vars(module).items() if name != "forward"}
        _state_before_trace[id(module)] = module, attributes, {name: attributes[name].copy() for name in _TABLES}


def _restore_modules() -> None:
    while _state_before_trace:
        _, (module, attributes, tables) = _state_before_trace.popitem()
        for name in vars(module).keys() - attributes.keys() - {"forward", "_paddle_state"}:
            del vars(module)[name]
        vars(module).update(attributes)
        for name, contents in tables.items():
            attributes[name].clear()
            attributes[name].update(contents)


def _store_rebound_buffers(program: Any) -> None:
    """Makes `self.buffer = new` update the buffer on each run of the graph. One that changes shape is a cache."""
    for module, _, tables in _state_before_trace.values():
        for name, old in tables["_buffers"].items():
            new = module._buffers.get(name)
            if not (isinstance(old, paddle.Tensor) and isinstance(new, paddle.pir.Value)):
                continue
            target = as_value(old)
            at_top_level = new.get_defining_op().get_parent_block() == program.global_block()
            if (
                at_top_level
                and not new.is_same(target)
                and (list(new.shape), new.dtype) == (list(old.shape), old.dtype)
            ):
                paddle.assign(new, target)


def _watch_traces() -> None:
    """Paddle has no public signal for the end of a trace; its recorder of captured tensors is emptied just then."""
    take_captured = _recorder.pop

    def finish_trace(program: Any) -> Any:
        try:
            _store_rebound_buffers(program)
        finally:
            _restore_modules()
        tensors, values = take_captured(program)
        captured_tensors.update((tensor.name, tensor) for tensor in tensors)
        return tensors, values

    _recorder.pop = finish_trace


_watch_traces()
