"""Switching gradient recording on and off, as a context or a decorator."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
import threading
from collections.abc import Generator
from typing import Any, Callable

from paddle.base import core

from . import _levels

__all__ = [
    "enable_grad",
    "enforce_grad_layout_policy",
    "inference_mode",
    "no_grad",
    "set_grad_enabled",
    "set_multithreading_enabled",
]

is_grad_enabled: Callable[[], bool] = core._has_grad
_set_grad_enabled = core._set_has_grad
_thread = threading.local()


def is_inference_mode_enabled() -> bool:
    return bool(getattr(_thread, "inference", False))


class _GradMode:
    enabled: bool
    inference: bool | None = None
    _decorated_module: str | None = None

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        # `@no_grad` with no parentheses.
        return cls()(args[0]) if args and callable(args[0]) else super().__new__(cls)

    def __init__(self) -> None:
        self._outer: list[tuple[bool, bool]] = []

    def __enter__(self) -> None:
        self._outer.append((is_grad_enabled(), is_inference_mode_enabled()))
        self._switch()
        if self.inference is not None:
            _thread.inference = self.inference

    def _switch(self) -> None:
        _set_grad_enabled(self.enabled or (bool(_levels.state.levels) and self._gives_way_to_tangents()))

    def _gives_way_to_tangents(self) -> bool:
        frame: Any = sys._getframe()
        while frame.f_globals is globals():
            frame = frame.f_back
        module = self._decorated_module or frame.f_globals.get("__name__", "")
        return not (self.inference or module.startswith("paddlify_rt")) and _levels.overrules_no_grad()

    def __exit__(self, *exception: object) -> None:
        enabled, _thread.inference = self._outer.pop()
        _set_grad_enabled(enabled)

    def clone(self) -> _GradMode:
        twin = _GradMode()
        twin.enabled, twin.inference, twin._decorated_module = self.enabled, self.inference, self._decorated_module
        return twin

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self._decorated_module = getattr(function, "__module__", None)

        def call(*args: Any, **kwargs: Any) -> Any:
            with self.clone():
                return function(*args, **kwargs)

        def generate(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
            return (yield from self._steps(function(*args, **kwargs)))

        return functools.wraps(function)(generate if inspect.isgeneratorfunction(function) else call)

    def _steps(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """The mode holds while the generator runs, not while it waits."""
        resume: Callable[[Any], Any] = generator.send
        message: Any = None
        while True:
            try:
                with self.clone():
                    item = resume(message)
            except StopIteration as stop:
                return stop.value
            try:
                resume, message = generator.send, (yield item)
            except BaseException as thrown:
                resume, message = generator.throw, thrown


class no_grad(_GradMode):
    enabled = False


class enable_grad(_GradMode):
    enabled = True


class inference_mode(_GradMode):
    def __init__(self, mode: bool = True) -> None:
        super().__init__()
        self.enabled, self.inference = not mode, mode


class set_grad_enabled(_GradMode):
    """Takes effect at once, so that it also works as a plain call."""

    def __init__(self, mode: bool) -> None:
        super().__init__()
        self.enabled = bool(mode)
        super().__enter__()

    def __enter__(self) -> None:
        if self._outer:
            self._switch()
        else:
            super().__enter__()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        self.__exit__()
        return super().__call__(function)


class _Setting(contextlib.ContextDecorator):
    """Only chooses how torch's engine does its work, so it has nothing to switch."""

    def __enter__(self) -> None:
        return None

    def __exit__(self, *exception: object) -> None:
        return None


class set_multithreading_enabled(_Setting):
    def __init__(self, mode: bool) -> None:
        self.mode = mode


class enforce_grad_layout_policy(_Setting):
    def __init__(self, enable: bool = True) -> None:
        self.enable = enable
