"""Getting between a program and its framework without changing either's source."""

from __future__ import annotations

import functools
import gc
import importlib.util
import random
import sys
import types
from typing import Any, Callable

Around = Callable[[Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]


def _relay(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, **kwargs)


class _Function:
    """Stands for a module's function: pickles by name, and becomes a method only if the original would."""

    def __init__(self, owner: Any, name: str, around: Around) -> None:
        self._original, self._around = getattr(owner, name), around
        functools.update_wrapper(self, self._original)
        self.__module__, self.__qualname__ = owner.__name__, name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._around(self._original, args, kwargs)

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        binds = instance is not None and hasattr(self._original, "__get__")
        return types.MethodType(self, instance) if binds else self

    def __reduce__(self) -> str:
        return self.__qualname__


def wrap(owner: Any, name: str, around: Around, keep_caller: bool = False) -> None:
    """Make `owner.name(...)` run `around(original, args, kwargs)`.

    The runtime's tensor methods look at their caller's globals; `keep_caller` shows them the real one's.
    """
    if not callable(original := getattr(owner, name, None)):
        return
    if not isinstance(owner, type):
        setattr(owner, name, _Function(owner, name, around))
        return

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        if not keep_caller:
            return around(original, args, kwargs)
        relay = types.FunctionType(_relay.__code__, sys._getframe(1).f_globals)
        return around(functools.partial(relay, original), args, kwargs)

    setattr(owner, name, method)


class _Loader:
    def __init__(self, loader: Any, loaded: Callable[[Any], None]) -> None:
        self._loader, self._loaded = loader, loaded

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        # Importing a framework makes a great many objects and little garbage, and a check imports one many times.
        was_collecting = gc.isenabled()
        gc.disable()
        # The check seeds Python before the program's imports, and some packages draw as they load.
        stream = random.getstate()
        try:
            self._loader.exec_module(module)
        finally:
            random.setstate(stream)
            if was_collecting:
                gc.enable()
        # A bundled runtime is reached through a small module of the same name, which comes here too.
        if sys.modules.get(module.__name__) is module:
            self._loaded(module)


class AfterImport:
    """Calls back when the program imports a package. Not sooner: it may first set variables that the package reads."""

    def __init__(self, name: str, loaded: Callable[[Any], None], fallback: str = "") -> None:
        self._name, self._loaded, self._fallback = name, loaded, fallback
        self._searching = False
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec is None and self._fallback:
            spec = importlib.util.spec_from_file_location(name, f"{self._fallback}/__init__.py")
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader, self._loaded)  # type: ignore[assignment]
        return spec
