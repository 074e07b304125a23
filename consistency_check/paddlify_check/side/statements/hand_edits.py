"""What was done to a converted file after its conversion."""

from __future__ import annotations

import ast
import contextlib
import re
from typing import Any

from ...recording.events import Site
from ...sources.line_maps import lines_of
from ...sources.statements import Statement
from ..project import Project

_MARKER = "_paddlify_semantics"
_NUMBER = re.compile(r"(?<![\w.])(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


def _numbers(line: str) -> set[float]:
    found = set()
    for text in _NUMBER.findall(line):
        with contextlib.suppress(ValueError):
            found.add(float(text))
    return found


class HandEdits:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._kept_lines: dict[str, set[int]] = {}
        self._changed_numbers: dict[tuple[float, float], Site] = {}

    def is_edited(self, file: str) -> bool:
        described = self._project.file(file)
        if described["edited"] and file not in self._kept_lines:
            self._kept_lines[file] = set(described["origins"])
            original = ["", *lines_of(self._project.original_text(file))]
            for line, (text, origin) in enumerate(zip(lines_of(described["text"]), described["origins"]), 1):
                old, new = _numbers("".join(original[origin : origin + 1])), _numbers(text)
                if len(old - new) == len(new - old) == 1:
                    self._changed_numbers.setdefault((min(old - new), min(new - old)), Site(file, line))
        return bool(described["edited"])

    def is_deleted(self, original: Site | None) -> bool:
        return (
            original is not None
            and self.is_edited(original.file)
            and original.line not in self._kept_lines[original.file]
        )

    def is_added(self, file: str, statement: Statement | None) -> bool:
        if statement is None or not self.is_edited(file):
            return False
        by_converter = isinstance(statement.node, (ast.Import, ast.ImportFrom)) or _MARKER in statement.binds
        return not by_converter and not any(self._project.file(file)["origins"][statement.first - 1 : statement.last])

    def is_continued(self, file: str, statement: Statement, line: int) -> bool:
        """Whether `line`, which runs next, was added to go on with this statement's result, as after a split."""
        following = self._project.statements(file).get(line)
        if following is None or following is statement or not self.is_added(file, following):
            return False
        return not {*statement.binds, *statement.writes}.isdisjoint([*following.binds, *following.writes])

    def changed_number(self, expected: Any, actual: Any) -> Site | None:
        """The line in which a literal went from the one to the other."""
        are_numbers = {type(expected), type(actual)} <= {int, float}
        return self._changed_numbers.get((abs(expected), abs(actual))) if are_numbers else None
