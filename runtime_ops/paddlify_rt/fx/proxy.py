"""The values that stand for tensors while a model is traced. Each is also the record of the step that made it."""

from __future__ import annotations

import dis
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

__all__ = ["Proxy", "TraceError"]


class TraceError(ValueError):
    """The model's Python code needs a value that a trace does not have."""


class Step(NamedTuple):
    """`kind` is torch's name for it, such as "call_module"."""

    kind: str
    target: str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = {}


def proxies_in(item: Any) -> list[Proxy]:
    if isinstance(item, Proxy):
        return [item]
    if isinstance(item, slice):
        item = item.start, item.stop, item.step
    if isinstance(item, dict):
        item = list(item.values())
    return [found for each in item for found in proxies_in(each)] if isinstance(item, (list, tuple)) else []


class Proxy:
    __array_ufunc__ = None

    def __init__(self, log: list[Proxy], step: Step, deferred: bool = False) -> None:
        """A `deferred` step, such as reading an attribute, enters the log only if its value is used."""
        self._log, self._step, self._deferred = log, step, True
        if not deferred:
            self._enter()

    def _enter(self) -> None:
        if self._deferred:
            self._deferred = False
            for source in proxies_in(self._step[2:]):
                source._enter()
            self._log.append(self)

    def __getattr__(self, name: str) -> Proxy:
        if name.startswith("__"):
            raise AttributeError(name)
        return Proxy(self._log, Step("call_function", "getattr", (self, name)), deferred=True)

    def __call__(self, *args: Any, **kwargs: Any) -> Proxy:
        owner, name = self._step.args if self._step.target == "getattr" else (self, "__call__")
        return Proxy(self._log, Step("call_method", name, (owner, *args), kwargs))

    def __iter__(self) -> Iterator[Proxy]:
        # Only an assignment such as `a, b = x` says how many items there are.
        caller = sys._getframe(1)
        running = [each for each in dis.get_instructions(caller.f_code) if each.offset <= caller.f_lasti][-1]
        if running.opname != "UNPACK_SEQUENCE":
            self._refuse()
        return (self[place] for place in range(running.argval))  # type: ignore[index]

    def _refuse(self) -> NoReturn:
        raise TraceError("a traced value cannot decide a branch, a loop or a length")

    __bool__ = __len__ = __index__ = _refuse


def _add_operator(name: str, reflected: bool) -> None:
    def call(self: Proxy, *others: Any) -> Proxy:
        target = {"and": "and_", "or": "or_"}.get(name, name)
        return Proxy(self._log, Step("call_function", target, (*others, self) if reflected else (self, *others)))

    setattr(Proxy, f"__{'r' * reflected}{name}__", call)


_ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
for _name in f"{_ARITHMETIC} eq ne lt le gt ge neg pos abs invert getitem setitem".split():
    _add_operator(_name, reflected=False)
for _name in _ARITHMETIC.split():
    _add_operator(_name, reflected=True)
