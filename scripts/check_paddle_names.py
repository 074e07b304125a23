"""Checks that every Paddle name and keyword that a rule emits exists in the Paddle of this interpreter.

Usage: check_paddle_names.py [RULE_FILE ...]. The built-in rules are always checked.
"""

from __future__ import annotations

import ast
import inspect
import json
import pkgutil
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import paddle

MAPPINGS = Path(__file__).resolve().parent.parent / "mappings"


def paddle_name(node: ast.AST) -> str | None:
    text = ast.unparse(node) if isinstance(node, ast.Attribute) else ""
    return text if re.fullmatch(r"paddle(\.\w+)+", text) else None


def call_problem(name: str, call: ast.Call) -> str | None:
    keywords = {keyword.arg: None for keyword in call.keywords if keyword.arg is not None}
    try:
        signature = inspect.signature(pkgutil.resolve_name(name))
    except (TypeError, ValueError):
        return f"{name} has no signature to check {', '.join(keywords)} against" if keywords else None
    try:
        signature.bind(*call.args, **keywords)
    except TypeError as error:
        return f"{name}: {error}"
    return None


def problems(emit: str) -> Iterator[str]:
    nodes = list(ast.walk(ast.parse(emit.replace("$", "_"), mode="eval")))
    missing = set()
    for name in filter(None, map(paddle_name, nodes)):
        try:
            pkgutil.resolve_name(name)
        except (AttributeError, ImportError):
            missing.add(name)
    yield from (f"{name} does not exist" for name in sorted(missing))
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        called = paddle_name(call.func)
        if called is not None and called not in missing and (problem := call_problem(called, call)):
            yield problem


def main() -> None:
    count, found = 0, []
    for path in [*sorted(MAPPINGS.glob("*.json")), *map(Path, sys.argv[1:])]:
        try:
            for rule in json.loads(path.read_text(encoding="utf-8-sig")).get("rules", ()):
                for case in rule["cases"]:
                    count += 1
                    found += [f"{path}: {rule['match']}: {problem}" for problem in problems(case["emit"])]
        except (OSError, ValueError, KeyError, SyntaxError) as error:
            found.append(f"{path}: cannot be read as a rule file: {error!r}")
    print(*found, f"{count} cases checked against Paddle {paddle.__version__}; problems: {len(found)}", sep="\n")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
