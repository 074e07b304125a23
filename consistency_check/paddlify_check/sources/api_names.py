"""The torch names that some lines of an original file use, for lines where the converter had nothing to rewrite."""

from __future__ import annotations

import ast

from .statements import chain, header, statements_by_line


def torch_calls(text: str, lines: range) -> list[str]:
    statements, line = statements_by_line(text), lines.start
    aliases = {}
    for node in (statement.node for statement in statements.values()):
        for name in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            if isinstance(node, ast.ImportFrom):
                aliases[name.asname or name.name] = f"{'.' * node.level}{node.module}.{name.name}"
            else:
                top = name.name.partition(".")[0]
                aliases[name.asname or top] = name.name if name.asname else top
    found = []
    for part in header(statements[line].node) if line in statements else ():
        for call in (node for node in ast.walk(part) if isinstance(node, ast.Call) and node.lineno in lines):
            first, dot, rest = (chain(call.func) or "").partition(".")
            if (full := aliases.get(first, "") + dot + rest).startswith("torch."):
                found.append(full)
    return list(dict.fromkeys(found))
