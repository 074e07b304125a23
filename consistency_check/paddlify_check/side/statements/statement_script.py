"""The reproducer of a statement: its variables as they were, and stand-ins for the calls that had agreed."""

from __future__ import annotations

import ast
import types
from typing import Any

from ...compare.events import GRADIENT
from ...recording.events import Event
from ...sources.statements import Statement, chain, statements_by_line
from ..objects import MISSING, members
from ..session import Session
from . import watches
from .blame import differing
from .peer import RETURNED
from .reproducer import Script, Unreproducible
from .tracer import Activation


def _imports(statements: dict[int, Statement], statement: Statement) -> dict[str, str]:
    """The import behind each name that `statement` uses."""
    used = {node.id for node in ast.walk(statement.node) if isinstance(node, ast.Name)}
    found = {}
    for node in (each.node for each in statements.values()):
        for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            if (name := alias.asname or alias.name.partition(".")[0]) in used:
                origin = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
                found[name] = f"{origin}import {ast.unparse(alias)}"
    return found


def _source(statement: Statement) -> str:
    node = statement.node
    if isinstance(node, ast.Return) and node.value is not None:
        return f"_result = {ast.unparse(node.value)}"
    if not isinstance(node, (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr)):
        raise Unreproducible("it is the head of a loop or of another compound statement")
    return ast.unparse(node)


class StatementScript:
    """Made as the statement starts."""

    def __init__(self, session: Session, activation: Activation) -> None:
        self._session, self._framework = session, session.framework
        self.script = Script(session.framework)
        self.activation = activation
        project, converted = session.project, activation.statement
        originals = statements_by_line(project.original_text(activation.file))
        line = project.original(activation.site)
        if converted is None or line is None or line.line not in originals:
            raise Unreproducible("the original has no such statement")
        sides = ((originals, originals[line.line]), (project.statements(activation.file), converted))
        self._sources = [_source(statement) for _, statement in sides]
        self._imports = [_imports(*side) for side in sides]
        self._values: dict[str, str] = {}
        # By the id of a module, or a function's code: its name here, its name in labels, and its results.
        self._callees: dict[Any, tuple[str, str, list[str]]] = {}
        self._random_state = self.script.express(self._framework.api.get_rng_state())
        for _, statement in sides:
            called = (chain(node.func) for node in ast.walk(statement.node) if isinstance(node, ast.Call))
            owners = (name.rpartition(".")[0] for name in statement.binds)
            for name in [*filter(None, called), *statement.reads, *statement.writes, *filter(None, owners)]:
                self._define(name)

    def _is_from_library(self, value: Any) -> bool:
        code = getattr(value, "__code__", None)
        path = getattr(value, "__file__", None) if isinstance(value, types.ModuleType) else code and code.co_filename
        return callable(value) and path is None or (path is not None and not self._session.project.name_of(path))

    def _stand_in(self, value: Any) -> str | None:
        if self._framework.is_module(value):
            if type(value).__name__ in ("ModuleList", "ModuleDict"):
                children = {name: self._stand_in(child) for name, child in members(value, "_modules").items()}
                if type(value).__name__ == "ModuleList":
                    return f"[{', '.join(map(str, children.values()))}]"
                return "{" + ", ".join(f"{name!r}: {child}" for name, child in children.items()) + "}"
            key, label = id(value), self._session.modules.path_of(value) or type(value).__name__
        elif isinstance(value, types.FunctionType) and not self._is_from_library(value):
            key, label = value.__code__, f"{value.__code__.co_name}()"  # type: ignore[assignment]
        else:
            return None
        return self._callees.setdefault(key, (f"_call{len(self._callees)}", label, []))[0]

    def _define(self, name: str) -> None:
        first, *rest = name.split(".")
        value = watches.resolve(self._framework, self.activation.frame, first)[1]
        is_imported = any(first in imports for imports in self._imports)
        if value is MISSING or (is_imported and (self._is_from_library(value) or type(value) is type(ast))):
            return
        for imports in self._imports:
            imports.pop(first, None)
        while rest and not self._framework.is_tensor(value) and type(value) not in (list, dict, tuple, str):
            self._values.setdefault(first, "SimpleNamespace()")
            value, first = watches.attribute(self._framework, value, rest[0]), f"{first}.{rest.pop(0)}"
        if isinstance(value, (classmethod, staticmethod, property)):
            raise Unreproducible(f"it needs the code of {first}")
        if first not in self._values and value is not MISSING:
            self._values[first] = self._stand_in(value) or self.script.express(value)

    def answered(self, callee: Any, result: Any) -> None:
        if callee in self._callees:
            self._callees[callee][2].append(self.script.express(result))

    def _operand(self, label: str) -> str:
        """The source for an input of a gradient probe."""
        for name, shown, _ in self._callees.values():
            for word in ("output", "result"):
                if label.startswith(f"the {word}") and label.endswith(f" of {shown}"):
                    return f"{name}.results[0]{label[len(f'the {word}') : -len(f' of {shown}')]}"
        return label

    def complete(self, reference: Event, values: dict[str, Any], label: str, owner: Any) -> None:
        lines = self.script.lines
        lines += [f"{name} = _answers({', '.join(results)})" for name, _, results in self._callees.values()]
        if reference.kind == "call" and id(owner) in self._callees:
            given = f"{{**dict(enumerate(args)), **kwargs}}{label.removeprefix('input')}"
            lines.append(f"{self._callees[id(owner)][0]} = lambda *args, **kwargs: _finish({given})")
        lines += [f"{name} = {source}" for name, source in self._values.items()]
        lines.append(f"_framework.set_rng_state({self._random_state})")
        if reference.kind == "probe":
            lines.append(f"_source = {self._operand(label.removesuffix(GRADIENT))}")
        pairs = differing(reference, values).items()
        own = [f"{name} = {self.script.express(pair[0])}" for name, pair in pairs if name in self._values]
        self.script.either(
            [*self._imports[0].values(), *own, self._sources[0]], [*self._imports[1].values(), self._sources[1]]
        )
        if reference.kind == "probe":
            outputs = ", ".join(each.replace(RETURNED, "_result") for each in reference.details["outputs"])
            lines.append(f"_finish(_gradient([{outputs}], _source))")
        elif reference.kind == "statement":
            if watches.HELD in label or "'s " in label:
                raise Unreproducible("it shows in a variable that the statement does not name")
            lines.append(f"_finish({label.replace(RETURNED, '_result')})")
