"""What modules need while paddle.jit builds a graph from them."""

from __future__ import annotations

import contextlib
import inspect
import weakref
from collections.abc import Iterator
from typing import Any, Callable

import paddle
from paddle.base.dygraph.base import in_to_static_mode as tracing
from paddle.jit.dy2static import function_spec, program_translator
from paddle.jit.dy2static.function_spec import FunctionSpec
from paddle.pir.core import _convert_into_value as as_value

from paddlify_rt._core import Tensor, UnsupportedError, is_tensor
from paddlify_rt._core.source_transform import in_graph

__all__ = ["as_value", "captured_tensors", "remember_state", "traceable", "traceable_forward", "tracing"]

# Every eager tensor that a live graph reads, by name. jit.save looks each of them up in the model's state, where
# plain attributes, tensors in lists and global tensors would be missing.
captured_tensors: weakref.WeakValueDictionary[str, Tensor] = weakref.WeakValueDictionary()

_TABLES = ("_parameters", "_buffers", "_modules", "_non_persistent_buffers_set")
# For each module changed in a trace: the module, its attributes and its tables, as they were before.
_Journal = dict[int, tuple[Any, dict[str, Any], dict[str, Any]]]
_open_traces: list[_Journal] = []


def traceable(function: Callable[..., Any]) -> Callable[..., Any]:
    """The form of a user's callable to call from runtime code, which Paddle's source transform does not enter."""
    return in_graph(function) if tracing() else function


def traceable_forward(forward: Callable[..., Any]) -> Callable[..., Any]:
    if _paddle_trace is None and tracing():
        raise UnsupportedError(f"a module can be exported with Paddle 3.3 or later, and this is {paddle.__version__}")
    # Anything but a bound method was put on the instance by Paddle, and is transformed already.
    return traceable(forward) if inspect.ismethod(forward) else forward


def remember_state(module: Any) -> None:
    """Call before changing a module in a trace: what forward caches on it is graph values, useless afterwards."""
    if _open_traces and id(module) not in _open_traces[-1] and "_parameters" in vars(module):
        # Paddle itself swaps `forward` in and out around each call.
        attributes = {name: value for name, value in vars(module).items() if name != "forward"}
        _open_traces[-1][id(module)] = module, attributes, {name: attributes[name].copy() for name in _TABLES}


def _restore_modules(journal: _Journal) -> None:
    for module, attributes, tables in journal.values():
        for name in vars(module).keys() - attributes.keys() - {"forward", "_paddle_state"}:
            del module.__dict__[name]
        module.__dict__.update(attributes)
        for name, contents in tables.items():
            attributes[name].clear()
            attributes[name].update(contents)


def _store_rebound_buffers(journal: _Journal, program: Any) -> None:
    """Makes `self.buffer = new` update the buffer on each run of the graph. One that changes shape is a cache."""
    for module, _, tables in journal.values():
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


_paddle_trace: Any = getattr(program_translator, "graph_tracing_guard", None)


@contextlib.contextmanager
def _trace(program: Any) -> Iterator[Any]:
    """Wraps the scope in which Paddle builds a graph, since it gives no public signal of its end."""
    _open_traces.append({})
    try:
        with _paddle_trace(program) as context:
            yield context
            _store_rebound_buffers(_open_traces[-1], program)
        captured_tensors.update((tensor.name, tensor) for tensor in context.get_params_with_values()[0])
    finally:
        _restore_modules(_open_traces.pop())


program_translator.graph_tracing_guard = _trace

_paddle_bind = FunctionSpec.unified_args_and_kwargs


def positional_parameters(function: Any) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]


def _tensors_by_position(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Paddle feeds no tensor in `**kwargs`, where a decorator hides the parameters that they belong to."""
    parameters = positional_parameters(function)
    given = [
        at for at, each in enumerate(parameters) if any(map(is_tensor, paddle.utils.flatten(kwargs.get(each.name))))
    ]
    moved, rest = parameters[len(args) : max(given, default=-1) + 1], dict(kwargs)
    if any(each.default is each.empty and each.name not in kwargs for each in moved):
        return args, kwargs
    return (*args, *(rest.pop(each.name, each.default) for each in moved)), rest


def _bind_arguments(spec: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Lets inputs reach `*args`, which is how decorators and wrapper modules take them. Paddle refuses that."""
    if spec.varargs_name is None:
        return _paddle_bind(spec, args, kwargs)
    if kwargs:
        args, kwargs = _tensors_by_position(spec.dygraph_function, args, kwargs)
    return (tuple(args), kwargs) if len(args) > len(spec.args_name) else _paddle_bind(spec, args, kwargs)


FunctionSpec.unified_args_and_kwargs = _bind_arguments

_paddle_name_inputs = function_spec._replace_to_input_spec_with_new_name


def _name_inputs(args: Any, names: list[str]) -> Any:
    """Paddle wants a parameter's name for each input, which those in `*args` lack."""
    return _paddle_name_inputs(args, [*names, *(f"args_{at}" for at in range(len(names), len(args)))])


function_spec._replace_to_input_spec_with_new_name = _name_inputs

_paddle_describe = FunctionSpec.__init__


def _describe(spec: Any, function: Any, input_spec: Any = None) -> None:
    """A method's first parameter is its instance under any name. Paddle goes by the name `self`."""
    _paddle_describe(spec, function, input_spec)
    if inspect.ismethod(function) and inspect.getfullargspec(function).args[:1] not in ([], ["self"]):
        del spec._arg_names[0]


FunctionSpec.__init__ = _describe
