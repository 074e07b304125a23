"""Finds the signatures of torch's callables, as text such as "(input, dim=None, *, out=None)", without annotations."""

from __future__ import annotations

import ast
import enum
import functools
import inspect
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

SOURCES = Path(torch.__file__).parent
# Where torch declares the compiled members of a namespace: a file, and a class in it.
STUBS = {
    "torch": [("_C/_VariableFunctions.pyi", ""), ("_C/__init__.pyi", "")],
    "torch.nn.functional": [("_C/_VariableFunctions.pyi", ""), ("nn/functional.pyi", ""), ("_C/_nn.pyi", "")],
    "torch.Tensor": [("_C/__init__.pyi", "TensorBase")],
    "torch.Generator": [("_C/__init__.pyi", "Generator")],
}
UNINFORMATIVE = {"(*args, **kwargs)", "(*args, **kwds)"}


@functools.cache
def declarations(file: str, owner: str = "") -> list[ast.stmt]:
    """The statements of one of torch's files, or of a class in it."""
    if not owner:
        return ast.parse((SOURCES / file).read_text()).body
    classes = (each for each in declarations(file) if isinstance(each, ast.ClassDef))
    return next((each.body for each in classes if each.name == owner), [])


def declared(statements: Iterable[ast.stmt], name: str, *, is_method: bool) -> list[str]:
    found = []
    for node in statements:
        if isinstance(node, ast.ClassDef) and node.name == name:
            found += declared(node.body, "__init__", is_method=True) or declared(node.body, "__new__", is_method=True)
        elif isinstance(node, ast.FunctionDef) and node.name == name:
            for parameter in ast.walk(node.args):
                if isinstance(parameter, ast.arg):
                    parameter.annotation = None
            text = f"({ast.unparse(node.args)})"
            found.append(_without_receiver(text) if is_method else text)
    return found


def of_schema(schema: Any) -> str:
    parts = []
    for argument in schema.arguments:
        if argument.kwarg_only and "*" not in parts:
            parts.append("*")
        default = f"={argument.default_value!r}" if argument.has_default_value() else ""
        parts.append(("input" if argument.name == "self" else argument.name) + default)
    return f"({', '.join(parts)})"


def signatures_of(name: str, value: Any, *, is_method: bool = False) -> list[str]:
    owner, _, last = name.rpartition(".")
    sources = (
        lambda: _inspected(value, is_method),
        lambda: _from_stubs(owner, last),
        lambda: _from_overloads(value),
        lambda: _from_heading(value, last),
        lambda: _from_operator(getattr(value, "__name__", last), is_method),
    )
    found = next(filter(None, (source() for source in sources)), [])
    return list(dict.fromkeys(found))


class _Shown(str):
    __repr__ = str.__str__


def _shown(default: Any) -> Any:
    """A default whose text is a Python expression, and the same in every process."""
    if default is inspect.Parameter.empty:
        return default
    if isinstance(default, enum.Enum):
        return _Shown(f"{type(default).__name__}.{default.name}")
    text = repr(default)
    return _Shown(getattr(default, "__name__", "...").replace("<lambda>", "...") if "<" in text else text)


def _without_receiver(text: str) -> str:
    return re.sub(r"^\((self|cls)\b(, /)?(, )?", "(", text)


def _inspected(value: Any, is_method: bool) -> list[str]:
    # A pair of functions chosen by a flag hides its signature in the closure.
    if getattr(value, "__qualname__", "").startswith("boolean_dispatch"):
        value = inspect.getclosurevars(value).nonlocals["if_false"]
    try:
        signature = inspect.signature(value.__init__ if _has_python_init(value) else value)
    except (TypeError, ValueError):
        return []
    parameters = [
        each.replace(annotation=each.empty, default=_shown(each.default)) for each in signature.parameters.values()
    ]
    text = str(inspect.Signature(parameters))
    text = _without_receiver(text) if is_method or inspect.isclass(value) else text
    return [] if text in UNINFORMATIVE and not inspect.isfunction(value) else [text]


def _has_python_init(value: Any) -> bool:
    return inspect.isclass(value) and inspect.isfunction(value.__init__)


def _from_stubs(owner: str, name: str) -> list[str]:
    found = (declared(declarations(*place), name, is_method=bool(place[1])) for place in STUBS.get(owner, ()))
    return next((each for each in found if each and not UNINFORMATIVE.issuperset(each)), [])


def _from_overloads(value: Any) -> list[str]:
    """For a Python class whose constructor takes `*args`: the overloads that it declares, if any."""
    if not _has_python_init(value):
        return []
    if value.__init__ is torch.nn.Module.__init__:
        return ["()"]
    statements = declarations(inspect.getfile(value))
    found = declared(statements, value.__name__, is_method=False)
    return [each for each in found if each not in UNINFORMATIVE] or found


def _from_heading(value: Any, name: str) -> list[str]:
    """Compiled functions state their signature on the first line of their documentation."""
    heading = re.match(rf"\s*[\w.]*\b{name}(\(.*?\))(?: *->.*)?$", value.__doc__ or "", re.MULTILINE)
    try:
        return declared(ast.parse(f"def f{heading[1]}: ...").body, "f", is_method=False) if heading else []
    except SyntaxError:
        return []


def _from_operator(name: str, is_method: bool) -> list[str]:
    schemas = torch._C._jit_get_schemas_for_operator(f"aten::{name}")
    texts = [of_schema(each) for each in schemas if not any(argument.is_out for argument in each.arguments)]
    return [re.sub(r"^\(input\b(, )?", "(", text) if is_method else text for text in texts]
