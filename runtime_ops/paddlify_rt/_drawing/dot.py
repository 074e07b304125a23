"""A graph in Graphviz's language. Nodes have numbers for names, so a user's words appear only inside quoted labels."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

FILLS = {"input": "lightyellow", "state": "lightblue", "operation": "whitesmoke", "output": "palegreen"}
# Graphviz reads escapes such as \N, and HTML entities, even in a quoted string.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def quoted(lines: Iterable[str]) -> str:
    visible = ("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines if line)
    return '"' + "\\n".join(line.translate(_ESCAPES) for line in visible) + '"'


def shape_text(dtype: Any, shape: Iterable[int]) -> str:
    return f"{str(dtype).rpartition('.')[2]}[{', '.join('?' if size < 0 else str(size) for size in shape)}]"


class Drawing:
    def __init__(self, title: str = "") -> None:
        self._statements = [f"label={quoted([title])};", "labelloc=t;", "node [shape=box, style=filled];"]
        # Last, because naming a node inside a cluster would move it there.
        self._edges: list[str] = []

    def node(self, kind: str, *lines: str) -> str:
        name = f"n{len(self._statements)}"
        self._statements.append(f"{name} [label={quoted(lines)}, fillcolor={FILLS[kind]}];")
        return name

    def edge(self, source: str, target: str, label: str = "") -> None:
        self._edges.append(f"{source} -> {target}" + (f" [label={quoted([label])}];" if label else ";"))

    @contextlib.contextmanager
    def cluster(self, title: str) -> Iterator[None]:
        self._statements += [f"subgraph cluster_{len(self._statements)} {{", f"label={quoted([title])};"]
        yield
        self._statements.append("}")

    def body(self) -> list[str]:
        return [f"\t{statement}\n" for statement in (*self._statements, *self._edges)]

    def text(self) -> str:
        return "".join(["digraph {\n", *self.body(), "}\n"])
