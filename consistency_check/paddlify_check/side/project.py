"""The program's own files, under the names that both sides use for them."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path
from types import FrameType
from typing import Any

from ..recording.events import Site
from ..recording.folder import Recording
from ..sources.line_maps import SUPPORT_FOLDER, Conversion
from ..sources.statements import Statement, statements_by_line
from .plan import Plan

_INSTALLED = {"site-packages", "dist-packages"}
_CHECKER = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))


class Project:
    def __init__(self, plan: Plan) -> None:
        self._root = Path(plan.root)
        self._packages = plan.packages
        self._conversion = Conversion(self._root) if plan.side == "paddle" else None
        self._originals = {
            name: file["text"] for folder in plan.references for name, file in Recording(Path(folder)).run.files.items()
        }
        self._names: dict[str, str | None] = {}
        self._paths: dict[str, str] = {}
        self._files: dict[str, dict[str, Any]] = {}
        self._statements: dict[str, dict[int, Statement]] = {}
        self._visited: set[str] = set()

    def _find_name(self, path: str) -> str | None:
        if not os.path.isfile(path) or os.path.realpath(path).startswith(_CHECKER + os.sep):
            return None
        for candidate in (Path(os.path.abspath(path)), Path(os.path.realpath(path))):
            if candidate.is_relative_to(self._root):
                parts = candidate.relative_to(self._root).parts
                if not _INSTALLED.intersection(parts):
                    return None if parts[:2] == (SUPPORT_FOLDER, "paddlify_rt") else "/".join(parts)
        for package in self._packages:
            home = getattr(sys.modules.get(package), "__file__", None) or ""
            home = os.path.dirname(home) if home.endswith("__init__.py") else home
            if home and Path(path).is_relative_to(home):
                return f"{SUPPORT_FOLDER}/{os.path.relpath(path, os.path.dirname(home))}"
        return None

    def name_of(self, path: str) -> str | None:
        """None for a file of the framework, or of a library that was not converted."""
        try:
            return self._names[path]
        except KeyError:
            name = self._names[path] = self._find_name(path)
            if name is not None:
                self._paths[name] = os.path.abspath(path)
            return name

    def site_of(self, frame: FrameType | None) -> Site | None:
        name = None if frame is None else self.name_of(frame.f_code.co_filename)
        if frame is None or name is None:
            return None
        self._visited.add(name)
        return Site(name, frame.f_lineno or 0)

    def frame(self) -> FrameType | None:
        """The innermost frame that runs one of the project's files."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and self.name_of(frame.f_code.co_filename) is None:
            frame = frame.f_back
        return frame

    def site(self) -> Site | None:
        return self.site_of(self.frame())

    def file(self, name: str) -> dict[str, Any]:
        if name not in self._files:
            try:
                data = Path(self._paths[name]).read_bytes()
                text = importlib.util.decode_source(data)
            except (OSError, SyntaxError, UnicodeError):
                data, text = b"", ""
            if self._conversion is None:
                self._files[name] = {"text": text}
            else:
                self._files[name] = self._conversion.describe(name, data, text, self._originals.get(name))
        return self._files[name]

    def original_text(self, name: str) -> str:
        return self._originals.get(name, "")

    def statements(self, name: str) -> dict[int, Statement]:
        if name not in self._statements:
            self._statements[name] = statements_by_line(self.file(name)["text"])
        return self._statements[name]

    def original(self, site: Site | None) -> Site | None:
        """None for a line that the original does not have."""
        if site is None or self._conversion is None:
            return site
        origins = self.file(site.file)["origins"]
        line = origins[site.line - 1] if 0 < site.line <= len(origins) else 0
        return Site(site.file, line) if line else None

    def place(self, site: Site | None) -> str:
        """A name for the statement at `site` that is the same on both sides."""
        if site is None:
            return "?"
        statement = self.statements(site.file).get(site.line)
        lines = range(statement.first, statement.last + 1) if statement else [site.line]
        origin = next(filter(None, (self.original(Site(site.file, line)) for line in lines)), None)
        return f"{site.file}:{origin.line}" if origin else f"{site.file}:+{site.line}"

    def describe(self) -> dict[str, dict[str, Any]]:
        """Every file of the project that was imported, and those of packages in which something was seen."""
        for module in list(sys.modules.values()):
            path = getattr(module, "__dict__", {}).get("__file__") if type(module) is type(sys) else None
            if isinstance(path, str) and path.endswith(".py") and path.startswith(str(self._root)):
                self.name_of(path)
        own = (name for name in self._paths if not name.startswith(SUPPORT_FOLDER + "/"))
        return {name: self.file(name) for name in sorted({*own, *self._visited})}
