"""The `__torch_function__` protocol: a tensor of a subclass is offered each operation that it takes part in.

Operations look for such tensors only while one is alive, so other programs pay for one test of `live`.
"""

from __future__ import annotations

import functools
import sys
import threading
import weakref
from collections.abc import Iterable
from types import FunctionType
from typing import Any, Callable

from .tensors import Eager, Tensor

Function = Callable[..., Any]

# By id, the tensors whose class intercepts operations.
live: dict[int, weakref.ref[Tensor]] = {}


class _State(threading.local):
    disabled = 0


_state = _State()


class disabled:
    """Within it operations run as they are, whatever the classes of their operands."""

    def __enter__(self) -> None:
        _state.disabled += 1

    def __exit__(self, *exception: object) -> None:
        _state.disabled -= 1


def is_disabled() -> bool:
    return _state.disabled > 0


def opts_out(*args: Any, **kwargs: Any) -> Any:
    """As a class's `__torch_function__`, it makes the class intercept nothing."""
    return NotImplemented


def intercepts(kind: type) -> bool:
    return getattr(kind, "__torch_function__", opts_out) is not opts_out


def enrol(tensor: Tensor) -> Tensor:
    """Call for each new instance of a subclass."""
    if intercepts(type(tensor)):
        key, table = id(tensor), live
        table[key] = weakref.ref(tensor, lambda _: table.pop(key, None))
    return tensor


def _gather(values: Iterable[Any], found: list[Any]) -> list[Any]:
    for value in values:
        if id(value) in live:
            found.append(value)
        elif type(value) in (list, tuple):
            _gather(value, found)
    return found


def takers(args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """The operands that intercept a call."""
    return [] if _state.disabled else _gather(kwargs.values(), _gather(args, []))


def offer(function: Function, operands: Iterable[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Offer a call to the type of each operand, subclasses before their bases."""
    order: list[Any] = []
    for value in operands:
        if all(type(value) is not type(other) for other in order):
            place = next((at for at, other in enumerate(order) if isinstance(value, type(other))), len(order))
            order.insert(place, value)
    types = tuple(map(type, order))
    function = getattr(function, "_rt_public", function)
    for value in order:
        result = value.__torch_function__(function, types, args, kwargs)
        if result is not NotImplemented:
            return result
    raise TypeError(f"none of {types} implements {function.__name__} in __torch_function__")


def interceptable(function: Function) -> Function:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if live and (found := takers(args, kwargs)):
            return offer(call, found, args, kwargs)
        return function(*args, **kwargs)

    call._rt_public = call  # type: ignore[attr-defined]
    return call


def make_interceptable(namespace: dict[str, Any], names: Iterable[str]) -> None:
    """Wrap the functions of a public module that were not declared as operations."""
    wrapped: dict[Function, Function] = {}
    for name in names:
        function = namespace.get(name)
        if not isinstance(function, FunctionType) or vars(function).get("_rt_public") == function:
            continue
        if function not in wrapped:
            wrapped[function] = interceptable(function)
            # Pickle finds a function by its home and name.
            home = sys.modules[function.__module__]
            if id(vars(home).get(function.__name__)) == id(function):
                setattr(home, function.__name__, wrapped[function])
        namespace[name] = wrapped[function]


def instance_of(kind: type, data: Tensor) -> Tensor:
    """A tensor of a subclass, with the memory and history of `data`."""
    result = Eager.__new__(kind)
    Eager.__init__(result)
    result.reconstruct_from_(data)
    return enrol(result)
