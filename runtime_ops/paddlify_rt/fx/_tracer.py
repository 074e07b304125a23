"""Runs a model on proxies. For that time, the functions and layers that it calls note the call and do nothing."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import math
from collections.abc import MutableMapping
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._ops.native_calls import EMITTED
from paddlify_rt.nn.modules._calls import ModuleCalls

from .proxy import Proxy, Step, proxies_in

# The user's functions that `wrap` has marked: the globals of their module, and their name there.
wrapped_names: list[tuple[dict[str, Any], str]] = []


def _is_layer(module: Any) -> bool:
    """Whether it is drawn as one node."""
    ours = type(module).__module__.startswith(("paddlify_rt.nn.", "paddlify_rt.ao."))
    return ours and not isinstance(module, rt.nn.Sequential)


def _function_homes() -> list[tuple[dict[str, Any], str]]:
    listed = [(module, module.__all__) for module in (rt, rt.nn.functional, rt.linalg, rt.special, rt.fft)]
    listed += [(importlib.import_module(module), names.split()) for module, names in EMITTED.items()]
    listed += [(math, [name for name in vars(math) if not name.startswith("_")])]
    # `is_tensor` asks about the proxy itself.
    homes = [(vars(module), name) for module, names in listed for name in names if name != "is_tensor"]
    return [(home, name) for home, name in homes + wrapped_names if inspect.isroutine(home.get(name))]


class Tracer:
    def __init__(self, root: Any) -> None:
        self._root = root
        self._paths = {module: path for path, module in root.named_modules()} if isinstance(root, rt.nn.Module) else {}
        self._log: list[Proxy] = []
        self._undo = contextlib.ExitStack()

    def _swap(self, table: MutableMapping[str, Any], name: str, value: Any) -> None:
        self._undo.callback(table.__setitem__, name, table[name])
        table[name] = value

    def _noting(self, function: Callable[..., Any], name: str) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if proxies_in((args, kwargs)):
                return Proxy(self._log, Step("call_function", name, args, kwargs))
            return function(*args, **kwargs)

        return call

    def _intercept_functions(self, entry: Any) -> None:
        homes = _function_homes()
        noting = {id(home[name]): self._noting(home[name], name) for home, name in homes}
        # A function may also have been imported by name, or be kept as an attribute.
        own = [module for module in self._paths if not _is_layer(module)]
        forwards = (entry, *(module.forward for module in own))
        tables = [getattr(inspect.unwrap(forward), "__globals__", {}) for forward in forwards] + list(map(vars, own))
        homes += [(table, name) for table in tables for name in table]
        for table, name in homes:
            if id(table[name]) in noting:
                self._swap(table, name, noting[id(table[name])])

    def _intercept_modules(self) -> None:
        run = ModuleCalls.__call__

        def call(module: Any, /, *args: Any, **kwargs: Any) -> Any:
            if not _is_layer(module):
                return run(module, *args, **kwargs)
            if module not in self._paths:
                raise NameError(f"a {type(module).__name__} is called that is not a submodule of the traced model")
            return Proxy(self._log, Step("call_module", self._paths[module], args, kwargs))

        self._undo.callback(setattr, ModuleCalls, "__call__", run)
        ModuleCalls.__call__ = call  # type: ignore[method-assign, assignment]
        for module, path in self._paths.items():
            for name, parameter in module._parameters.items():
                if parameter is not None:
                    step = Step("get_attr", f"{path}.{name}".lstrip("."))
                    self._swap(module._parameters, name, Proxy(self._log, step, deferred=True))

    def _keep_attributes(self) -> None:
        """What forward stores on a module would be proxies, useless afterwards."""
        for module in self._paths:
            for table in (vars(module), module._buffers):
                self._undo.callback(table.update, dict(table))
                self._undo.callback(table.clear)

    def trace(self, concrete_args: dict[str, Any]) -> list[Proxy]:
        entry = self._root.forward if self._paths else self._root
        parameters = inspect.signature(entry).parameters
        if unknown := concrete_args.keys() - parameters.keys():
            raise TypeError(f"concrete_args names {sorted(unknown)}, which the model does not take")
        args, kwargs = [], {}
        for name, parameter in parameters.items():
            if parameter.kind is not parameter.VAR_KEYWORD:
                value = concrete_args[name] if name in concrete_args else Proxy(self._log, Step("placeholder", name))
                if parameter.kind is parameter.KEYWORD_ONLY:
                    kwargs[name] = value
                else:
                    args.append(value)
        with self._undo:
            self._keep_attributes()
            self._intercept_functions(entry)
            self._intercept_modules()
            # A layer's own forward checks the shapes of real tensors.
            result = (self._root if _is_layer(self._root) else entry)(*args, **kwargs)
            Proxy(self._log, Step("output", "output", (result,)))
        return self._log
