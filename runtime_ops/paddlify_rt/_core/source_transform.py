"""Decides which code Paddle's source transform rewrites while a graph is built.

The transform is needed only where Python asks for the value of a tensor, as in `if x.any():`. Elsewhere it is slow,
and it loses wrappers that were not applied as decorators. So converted code first runs as it is. If that raises, the
graph is built again, with the transform on for the function that raised, such as a module's `forward`.
"""

from __future__ import annotations

import inspect
import threading
import types
from typing import Any, Callable

import paddle
from paddle.jit.dy2static import program_translator
from paddle.jit.dy2static.convert_call_func import convert_call

from .callers import MARKER

Function = Callable[..., Any]


class _Attempt(threading.local):
    def __init__(self) -> None:
        # The functions to transform, by `_key`. None outside the graphs of converted code.
        self.transformed: set[Any] | None = None
        self.failure: tuple[BaseException, Any] | None = None


_attempt = _Attempt()


def is_converted(function: Any, owner: Any) -> bool:
    layers = owner.sublayers(include_self=True) if isinstance(owner, paddle.nn.Layer) else []
    names = getattr(inspect.unwrap(function), "__globals__", {})
    modules = [kind.__module__ for layer in layers for kind in type(layer).__mro__]
    modules += [item.__name__ for item in names.values() if isinstance(item, types.ModuleType)]
    return MARKER in names or any(name.partition(".")[0] == "paddlify_rt" for name in modules)


def calls_itself(item: Any) -> bool:
    """True for a converted module, which asks here about its own `forward`."""
    return isinstance(item, paddle.nn.Layer) and hasattr(type(item), "_wrapped_call_impl")


def _key(function: Any) -> Any:
    return getattr(inspect.unwrap(function), "__code__", type(function))


def _runs_as_it_is(key: Any) -> bool:
    return _attempt.transformed is not None and key not in _attempt.transformed


def in_graph(function: Function) -> Function:
    """The form of a user's callable for runtime code to call, since the transform does not enter the runtime."""
    if calls_itself(function):
        return function
    key = _key(function)
    chosen = function if _runs_as_it_is(key) else convert_call(function)

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return chosen(*args, **kwargs)
        except Exception as error:
            if _attempt.failure is None or _attempt.failure[0] is not error:
                _attempt.failure = error, key
            raise

    return call


_paddle_transform = program_translator.convert_to_static
_paddle_build = program_translator.ConcreteProgram.pir_from_func_spec


def _transform_entry(function: Any) -> Any:
    if not _runs_as_it_is(_key(function)):
        return _paddle_transform(function)
    plain = function.__func__ if inspect.ismethod(function) else function
    return lambda *args, **kwargs: _finish(plain(*args, **kwargs))


def _finish(outputs: Any) -> Any:
    """What the transform does to each name that is read: eager tensors and written inputs become current values."""
    if type(outputs) in (list, tuple):
        return type(outputs)(map(_finish, outputs))
    if type(outputs) is dict:
        return {key: _finish(value) for key, value in outputs.items()}
    return paddle.jit.dy2static.Ld(outputs)


def _build(func_spec: Any, input_spec: Any, input_kwargs_spec: Any, class_instance: Any, **options: Any) -> Any:
    function = func_spec.dygraph_function
    if not is_converted(function, class_instance):
        return _paddle_build(func_spec, input_spec, input_kwargs_spec, class_instance, **options)
    outer, entry, first = dict(vars(_attempt)), _key(function), None
    # Hand-written Paddle code around converted modules is transformed as it always is.
    transformed = set() if calls_itself(class_instance) or is_converted(function, None) else {entry}
    try:
        while True:
            _attempt.transformed, _attempt.failure = transformed, None
            try:
                return _paddle_build(func_spec, input_spec, input_kwargs_spec, class_instance, **options)
            except Exception as error:
                cause, culprit = _attempt.failure or (error, entry)
                if culprit in transformed:
                    raise error from first
                transformed.add(culprit)
                first = cause
    finally:
        vars(_attempt).update(outer)


program_translator.convert_to_static = _transform_entry
program_translator.ConcreteProgram.pir_from_func_spec = staticmethod(_build)
