"""An operator's schema, such as `blur(Tensor image, int[2] size=3, *, Tensor(a!)? out=None) -> Tensor`."""

from __future__ import annotations

import ast
import numbers
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from .._core.devices import device
from .._core.dtypes import BY_NAME
from .._core.tensors import DType, Sparse, is_tensor
from .._ops import layouts

_REQUIRED = object()
_PARAMETER = re.compile(r"(?P<type>.*?)\s*\b(?P<name>\w+)\s*(?:=\s*(?P<default>.+))?", re.DOTALL)
_NAMED_DEFAULTS = {
    **BY_NAME,
    **{"Mean": 1, "long": BY_NAME["int64"], "float": BY_NAME["float32"], "true": True, "false": False},
    **{"strided": layouts.strided, "contiguous_format": layouts.contiguous_format},
}


def split_list(text: str) -> list[str]:
    """Splits at the commas that are outside brackets and quotes."""
    parts, depth = [""], 0
    for token in re.findall(r"""\"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|.""", text, re.DOTALL):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def _number(kind: type, convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def accept(value: Any) -> Any:
        value = value.item() if is_tensor(value) and value.numel() == 1 else value
        return convert(_instance(kind)(value))

    return accept


def _instance(*kinds: type) -> Callable[[Any], Any]:
    def accept(value: Any) -> Any:
        if not isinstance(value, kinds):
            raise TypeError
        return value

    return accept


# Each gives the value as a kernel gets it, or raises TypeError. Other types take anything.
_TYPES: dict[str, Callable[[Any], Any]] = {
    "Tensor": lambda value: value if value is None or is_tensor(value) else _instance(Sparse)(value),
    **dict.fromkeys(("int", "SymInt"), _number(numbers.Integral, int)),
    "float": _number(numbers.Real, float),
    "bool": _number(numbers.Integral, bool),
    "Scalar": _number(numbers.Number, lambda value: value),
    "str": _instance(str),
    "ScalarType": _instance(DType),
    "Device": device,
}


def _accept(type: str, value: Any) -> Any:
    if type.endswith("?"):
        return None if value is None else _accept(type[:-1], value)
    if type.endswith("]"):
        item, _, count = type[:-1].rpartition("[")
        if count and isinstance(value, numbers.Number):
            value = [value] * int(count)
        return [_accept(item, each) for each in _instance(list, tuple)(value)]
    return _TYPES[type](value) if type in _TYPES else value


class Parameter(NamedTuple):
    name: str
    type: str
    default: Any
    kwarg_only: bool
    is_written: bool


def _parameter(text: str, kwarg_only: bool) -> Parameter:
    found = _PARAMETER.fullmatch(text)
    if found is None or not found["type"]:
        raise ValueError(f"{text!r} is not a type and a name")
    default = found["default"]
    value = (
        _REQUIRED
        if default is None
        else _NAMED_DEFAULTS[default]
        if default in _NAMED_DEFAULTS
        else ast.literal_eval(default)
    )
    # Alias marks such as `(a!)`, or a bare `!`, say what is written to.
    type = re.sub(r"\([\w!|*\s>-]*\)|!|\s", "", found["type"])
    return Parameter(found["name"], type, value, kwarg_only, "!" in found["type"])


class Schema:
    def __init__(self, text: str) -> None:
        self.text = text.strip()
        found = re.fullmatch(r"([\w:]+)(?:\.(\w+))?\s*\((.*)\)\s*->\s*(?:\(.*\)|[^\s(].*)", self.text, re.DOTALL)
        try:
            if found is None:
                raise ValueError("it must read `name(parameters) -> results`")
            self.name, self.overload_name = found[1], found[2] or ""
            texts = split_list(found[3])
            self.arguments = [_parameter(each, "*" in texts[:at]) for at, each in enumerate(texts) if each != "*"]
        except (ValueError, SyntaxError) as error:
            raise RuntimeError(f"cannot read the operator schema {self.text!r}: {error}") from None
        self._positional_count = sum(not each.kwarg_only for each in self.arguments)

    def __str__(self) -> str:
        return self.text

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Every parameter's value, positional and then keyword-only. Raises RuntimeError, as torch does."""
        if len(args) > self._positional_count:
            raise self._mismatch(f"takes {self._positional_count} positional arguments, but got {len(args)}")
        if extra := kwargs.keys() - {each.name for each in self.arguments[len(args) :]}:
            raise self._mismatch(f"got the unknown or repeated argument {min(extra)!r}")
        values = []
        for at, (name, kind, default, _, _) in enumerate(self.arguments):
            value = args[at] if at < len(args) else kwargs.get(name, default)
            if value is _REQUIRED:
                raise self._mismatch(f"is missing a value for argument {name!r}")
            try:
                values.append(_accept(kind, value))
            except TypeError:
                raise self._mismatch(f"expected {kind} for argument {name!r}, but got {type(value).__name__}") from None
        count = self._positional_count
        return values[:count], {each.name: value for each, value in zip(self.arguments[count:], values[count:])}

    def _mismatch(self, cause: str) -> RuntimeError:
        return RuntimeError(f"{self.name}() {cause}. Declaration: {self.text}")
