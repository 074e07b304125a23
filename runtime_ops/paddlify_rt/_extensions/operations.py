"""Runs a C++ call of an ATen operation, which arrives as a signature such as "sum(self, dim, *, dtype=None)"."""

from __future__ import annotations

import ast
import functools
import importlib
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from .._core.errors import UnsupportedError
from .._core.registry import EXTENSIONS, write_out
from . import aten_backward, aten_forms, memory, memory_formats  # noqa: F401
from .schemas import split_list

_REQUIRED = object()
_OPTIONS = ("dtype", "device", "layout", "requires_grad", "pin_memory", "memory_format")
_REDUCTIONS = ("none", "mean", "sum")
# In C++, a list of one stands for every axis, and an empty one for the default.
_PER_AXIS = frozenset(("kernel_size", "stride", "padding", "dilation", "output_padding"))
_HAS_WINDOWS = re.compile(r"conv|pool|im2col|col2im|unfold")


class Parameter(NamedTuple):
    name: str
    default: Any
    by_keyword: bool

    @property
    def is_required(self) -> bool:
        return self.default is _REQUIRED


def _member(path: str) -> Any:
    module, _, name = f"paddlify_rt.{path}".rpartition(".")
    found = importlib.import_module(module)
    return getattr(found, name) if name in found.__all__ else None


def _implementation(name: str, has_self: bool) -> tuple[Callable[..., Any] | None, bool]:
    """What serves an operation, and whether its parameters are known to be in ATen's order."""
    if name in aten_forms.FALSE_FRIENDS:
        return None, True
    if name in aten_forms.FORMS:
        return aten_forms.FORMS[name], True
    family, _, rest = name.partition("_")
    if family in ("linalg", "fft", "special"):
        return _member(f"{family}.{rest}"), True
    if (function := _member(name)) is not None:
        return function, True
    if has_self and (name in EXTENSIONS or name in aten_forms.PLAIN_METHODS):
        return aten_forms.method(name), True
    return _member(f"nn.functional.{name}"), False


class Operation:
    def __init__(self, signature: str) -> None:
        self.name, _, rest = signature.partition("(")
        texts = split_list(rest[:-1])
        self.function, in_order = _implementation(self.name, texts[:1] == ["self"])
        self.out_count = texts.count("out")
        # The losses of nn.functional take a word where ATen's take a number.
        self.names_reductions = not in_order or self.name in aten_forms.LOSSES
        self.has_windows = bool(_HAS_WINDOWS.search(self.name))
        self.parameters: list[Parameter] = []
        by_keyword = False
        for text in texts[: len(texts) - self.out_count]:
            name, _, default = text.partition("=")
            by_keyword = by_keyword or text == "*" or bool(default) or bool(self.parameters and not in_order)
            if text != "*":
                self.parameters.append(Parameter(name, ast.literal_eval(default) if default else _REQUIRED, by_keyword))
        # The overload without this parameter does not pad, and Python's default does.
        self.implied = {"center": False} if self.name == "stft" and "center=True" not in texts else {}
        self.is_factory = "options" in texts and texts[0] != "self"
        self.takes_format = "options" in texts or any(each.name == "memory_format" for each in self.parameters)

    def arguments(self, values: tuple[Any, ...]) -> tuple[list[Any], dict[str, Any]]:
        """As Python code would pass them. One with its default value is left out, since Python's may be spelt apart."""
        args: list[Any] = []
        kwargs: dict[str, Any] = dict(self.implied)
        for (name, default, by_keyword), value in zip(self.parameters, values):
            if self.has_windows and name in _PER_AXIS and type(value) is list and len(value) == 1:
                value = value[0]
            if name == "options":
                kwargs.update((key, given) for key, given in zip(_OPTIONS, value) if given is not None)
                if self.is_factory:
                    kwargs.setdefault("device", "cpu")
                continue
            if name == "reduction" and self.names_reductions:
                value = _REDUCTIONS[value]
            if not by_keyword:
                args.append(value)
            elif type(value) is not type(default) or value != default:
                kwargs[name] = value
        return args, kwargs

    def __call__(self, values: tuple[Any, ...]) -> Any:
        if self.function is None:
            raise UnsupportedError(f"at::{self.name} has no counterpart in paddlify_rt; it must be ported by hand")
        for value in values:
            memory.catch_up(value)
        args, kwargs = self.arguments(values)
        if self.out_count and self.name in aten_forms.TYPED_BY_OUT:
            kwargs.setdefault("dtype", values[-1].dtype)
        if self.takes_format:
            result = memory_formats.run(self.name, self.function, args, kwargs)
        else:
            result = self.function(*args, **kwargs)
        if not self.out_count:
            return result
        return write_out(values[-1] if self.out_count == 1 else values[-self.out_count :], result)


operation = functools.cache(Operation)


def call(signature: str, values: tuple[Any, ...]) -> Any:
    return operation(signature)(values)
