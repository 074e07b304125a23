"""Seeing the calls that converted code makes, by standing in for tensor members and for the names that it imported."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import types
from collections.abc import Iterable, Iterator
from typing import Any, Callable

import paddle

from paddlify_rt._core.callers import MARKER
from paddlify_rt.autograd import Function

# Tensor members are called here on behalf of converted code, so they must behave as they do for it.
_paddlify_semantics = True

# Takes a name for messages, the function, its arguments and its keywords, and makes the call.
Observer = Callable[[str, Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]

_PACKAGES = ("paddle", "paddlify_rt", "einops")
_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
_OTHER_OPERATORS = "neg pos abs invert eq ne lt le gt ge getitem setitem bool int float index complex array"
_OPERATORS = {
    *(f"__{form}{name}__" for name in _ARITHMETIC.split() for form in ("", "r", "i")),
    *(f"__{name}__" for name in _OTHER_OPERATORS.split()),
}
# For Paddle these are values, and for torch methods.
_CALLABLE_VALUES = ("size", "type")
_VIEWS = ("T", "mT", "data")


def _is_watched(module_name: Any) -> bool:
    return isinstance(module_name, str) and module_name.partition(".")[0] in _PACKAGES


def _call_member(name: str, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(tensor, name)(*args, **kwargs)


def _read_member(name: str, tensor: Any) -> Any:
    return getattr(tensor, name)


class _WatchedModule:
    def __init__(self, module: types.ModuleType, watch: Callable[[Any], Any]) -> None:
        self.__module, self.__watch = module, watch

    def __getattr__(self, name: str) -> Any:
        return self.__watch(getattr(self.__module, name))


class Interception:
    """While it is on, calls go to `observer`. It is off during the observer, so only the outermost call is seen."""

    def __init__(self, observer: Observer, modules: Iterable[Any]) -> None:
        self._observer = observer
        self._swaps: list[tuple[Callable[[Any], None], Any, Any]] = []  # How to set, the original, its stand-in.
        self.is_on = False
        self._cover_tensors()
        self._swap_member(
            Function, "apply", classmethod(self._stand_in("apply", functools.partial(_call_member, "apply")))
        )
        namespaces = [
            vars(module) for module in list(sys.modules.values()) if MARKER in getattr(module, "__dict__", ())
        ]
        for module in modules:
            namespaces += [vars(module), getattr(inspect.unwrap(type(module).forward), "__globals__", {})]
        for namespace in {id(each): each for each in namespaces if each is not globals()}.values():
            for name, value in namespace.items():
                # A runtime module's own helpers are looked into, like those of the program.
                is_helper = inspect.isfunction(value) and value.__globals__ is namespace
                if not is_helper and (watched := self._watch(value)) is not value:
                    self._swaps.append((functools.partial(namespace.__setitem__, name), value, watched))

    def _cover_tensors(self) -> None:
        for name, member in vars(paddle.Tensor).items():
            is_method = inspect.isfunction(member) or isinstance(
                member, (types.MethodDescriptorType, types.WrapperDescriptorType)
            )
            if name in _CALLABLE_VALUES or (is_method and (name in _OPERATORS or not name.startswith("_"))):
                self._swap_member(paddle.Tensor, name, self._stand_in(name, functools.partial(_call_member, name)))
            elif name in _VIEWS:
                reader = self._stand_in(name, functools.partial(_read_member, name))
                self._swap_member(paddle.Tensor, name, property(reader, member.__set__))

    def _swap_member(self, owner: type, name: str, stand_in: Any) -> None:
        self._swaps.append((functools.partial(setattr, owner, name), vars(owner)[name], stand_in))

    def _stand_in(self, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def stand_in(*args: Any, **kwargs: Any) -> Any:
            if not self.is_on:  # Someone kept the stand-in.
                return function(*args, **kwargs)
            with self.switched(False):
                return self._observer(name, function, args, kwargs)

        return stand_in

    def _watch(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return _WatchedModule(value, self._watch) if _is_watched(value.__name__) else value
        if inspect.isfunction(value) and _is_watched(value.__module__):
            return self._stand_in(value.__name__, value)
        return value

    def _set(self, on: bool) -> None:
        self.is_on = on
        for assign, original, stand_in in self._swaps:
            assign(stand_in if on else original)

    @contextlib.contextmanager
    def switched(self, on: bool) -> Iterator[None]:
        was_on = self.is_on
        self._set(on)
        try:
            yield
        finally:
            self._set(was_on)
