"""Makes a whole program out of a rule's example."""

from __future__ import annotations

import ast
import sys
import textwrap

_HEAD = "import torch\nimport torch.nn as nn\nimport torch.nn.functional as F\n"


def program_for(example: str) -> tuple[str, int]:
    """A module that defines `example(x, y, z)`, and the line where the example's own code starts."""
    try:
        tree = ast.parse(example)
    except SyntaxError:
        return example, 1
    lines = example.split("\n")
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr):
        before = lines[last.lineno - 1].encode()[: last.col_offset].decode()
        lines[last.lineno - 1] = f"{before}return {lines[last.lineno - 1][len(before) :]}"
    else:
        lines.append("return locals()")
    # `importlib.metadata.version(...)` needs its module, and names it.
    bound = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    owners = {ast.unparse(node.value) for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    standard = getattr(sys, "stdlib_module_names", {"importlib", "math", "operator", "functools", "itertools"}) - bound
    modules = sorted(name for name in owners if name in standard or name == "importlib.metadata")
    head = _HEAD + "".join(f"import {name}\n" for name in modules) + "\n\ndef example(x, y, z):\n"
    return head + textwrap.indent("\n".join(lines), "    ") + "\n", head.count("\n") + 1
