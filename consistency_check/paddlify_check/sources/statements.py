"""The statements of a Python file, and the variables that each one touches."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BODIES = ("body", "orelse", "finalbody", "handlers", "cases")


@dataclass(eq=False)
class Statement:
    """A simple statement, or the header of a compound one. Names are dotted chains, such as `self.fc.weight`."""

    first: int
    last: int
    node: ast.AST
    reads: list[str] = field(default_factory=list)
    binds: list[str] = field(default_factory=list)
    # What it may overwrite in place.
    writes: list[str] = field(default_factory=list)
    # Whether it may change the parameters or gradients of a module or optimizer that it names.
    acts: bool = False
    branches: bool = False


def chain(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = chain(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _base(node: ast.AST) -> str | None:
    """The variable that `x[0].view(-1)` is a part of."""
    while (name := chain(node)) is None:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            node = node.func.value
        elif isinstance(node, (ast.Subscript, ast.Attribute, ast.Starred)):
            node = node.value
        else:
            return None
    return name


def header(node: ast.AST) -> Iterator[ast.AST]:
    """The children of a statement, without the statements under it."""
    for name, value in ast.iter_fields(node):
        if name not in _BODIES:
            yield from (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, ast.AST))


def _note_call(call: ast.Call, statement: Statement) -> None:
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    written = [keyword.value for keyword in call.keywords if keyword.arg == "out"]
    if (name.endswith("_") and not name.endswith("__")) or any(each.arg == "inplace" for each in call.keywords):
        written += [*([call.func.value] if isinstance(call.func, ast.Attribute) else []), *call.args[:1]]
    statement.writes += filter(None, map(_base, written))
    statement.acts |= name in ("parameters", "load_state_dict")


def _visit(root: ast.AST, statement: Statement) -> None:
    pending = [root]
    while pending:
        node = pending.pop()
        stored = isinstance(getattr(node, "ctx", None), ast.Store)
        if (name := chain(node)) is not None:
            (statement.binds if stored else statement.reads).append(name)
            continue
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Subscript) and stored:
            statement.writes += filter(None, [_base(node)])
        elif isinstance(node, ast.comprehension):
            children.remove(node.target)
        elif isinstance(node, ast.Call):
            _note_call(node, statement)
            if isinstance(node.func, ast.Attribute):
                children[0] = node.func.value
        pending += reversed(children)


def _analyse(node: ast.AST, statement: Statement) -> None:
    if not isinstance(node, _DEFINITIONS):
        for child in header(node):
            _visit(child, statement)
    if isinstance(node, ast.AugAssign):
        statement.writes += filter(None, [_base(node.target)])
    statement.acts |= isinstance(node, ast.Expr)
    statement.branches |= isinstance(node, (ast.If, ast.While, ast.For))


def statements_by_line(text: str) -> dict[int, Statement]:
    """Statements that share a line count as one, because Python reports progress by line."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    found: dict[int, Statement] = {}
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
        ends = [getattr(inner, "end_lineno", None) or 0 for child in header(node) for inner in ast.walk(child)]
        last = max([node.lineno, *ends]) if hasattr(node, "body") or hasattr(node, "cases") else node.end_lineno
        statement = found.get(node.lineno) or Statement(node.lineno, node.lineno, node)
        statement.last = max(statement.last, last or 0)
        _analyse(node, statement)
        found.update(dict.fromkeys(range(node.lineno, statement.last + 1), statement))
    return found
