"""Decides which code Paddle's source transform rewrites while a graph is built.

The transform is needed only where Python asks for the value of a tensor, as in `if x.any():`. Elsewhere it is slow,
and it loses wrappers that were not applied as decorators. So converted code first runs as it is. If that raises, the
graph is built again, with the transform on for the function that raised, such as a module's `forward`. If that fails
too, it is tried once more with `size_guards`.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any, Callable

import paddle
from paddle.jit.dy2static import program_translator
from paddle.jit.dy2static.convert_call_func import convert_call

from . import native, size_guards
from .callers import MARKER
from .inference_faults import avoid_inference_faults
from .tensors import Tensor, Value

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


def saving() -> bool:
    """Whether the graph is built for `paddle.jit.save`, so that no gradient will be taken."""
    frame: types.FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name == "save" and frame.f_globals.get("__name__") == "paddle.jit.api":
            return True
        frame = frame.f_back
    return False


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
    if _attempt.transformed is None:
        return _paddle_transform(function)
    plain = function.__func__ if inspect.ismethod(function) else function
    chosen = plain if _runs_as_it_is(_key(function)) else _paddle_transform(function)

    def call(*args: Any, **kwargs: Any) -> Any:
        outputs = _finish(chosen(*args, **kwargs))
        size_guards.enforce(outputs)
        if saving():
            avoid_inference_faults(paddle.static.default_main_program(), outputs)
        return outputs

    return call


def _finish(outputs: Any) -> Any:
    """What the transform does to each name that is read: eager tensors and written inputs become current values."""
    if type(outputs) in (list, tuple):
        return type(outputs)(map(_finish, outputs))
    if type(outputs) is dict:
        return {key: _finish(value) for key, value in outputs.items()}
    return paddle.jit.dy2static.Ld(outputs)


def _length(value: Tensor) -> int:
    if not native.dims(value) or native.dims(value)[0] == -1:
        raise TypeError("a 0-d tensor has no length, and that of a dynamic axis is not known until the graph runs")
    return native.dims(value)[0]


def _rows(value: Tensor) -> Iterator[Tensor]:
    """Without it Python would count up through `__getitem__`, and along a dynamic axis never stop."""
    _length(value)
    return iter(value.unbind(0))


@contextlib.contextmanager
def _lending(members: dict[str, Any]) -> Iterator[None]:
    originals = {name: vars(Value).get(name) for name in members}
    try:
        for name, member in members.items():
            setattr(Value, name, member)
        yield
    finally:
        for name, original in originals.items():
            delattr(Value, name) if original is None else setattr(Value, name, original)


def _build_in_attempts(build: Callable[[], Any], entry: Any, transformed: set[Any]) -> Any:
    outer, first = dict(vars(_attempt)), None
    try:
        while True:
            _attempt.transformed, _attempt.failure = transformed, None
            try:
                return build()
            except Exception as error:
                cause, culprit = _attempt.failure or (error, entry)
                if culprit in transformed:
                    raise error from first
                transformed.add(culprit)
                first = cause
    finally:
        vars(_attempt).update(outer)


def _build(func_spec: Any, input_spec: Any, input_kwargs_spec: Any, class_instance: Any, **options: Any) -> Any:
    function = func_spec.dygraph_function
    build = functools.partial(_paddle_build, func_spec, input_spec, input_kwargs_spec, class_instance, **options)
    if not is_converted(function, class_instance):
        return build()
    entry = _key(function)
    # Hand-written Paddle code around converted modules is transformed as it always is.
    always = set() if calls_itself(class_instance) or is_converted(function, None) else {entry}
    with _lending({"__len__": _length, "__iter__": _rows}):
        try:
            return _build_in_attempts(build, entry, set(always))
        except Exception as error:
            if not isinstance(error.__cause__, TypeError):
                raise
        with _lending(size_guards.answers()):
            return _build_in_attempts(build, entry, set(always))


program_translator.convert_to_static = _transform_entry
program_translator.ConcreteProgram.pir_from_func_spec = staticmethod(_build)
