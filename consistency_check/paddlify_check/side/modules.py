"""Names for a program's modules, and where each was made."""

from __future__ import annotations

from collections import Counter
from typing import Any

from ..recording.events import Site
from .objects import Notes, members, walk


class Modules:
    def __init__(self) -> None:
        self.created: Notes[Site | None] = Notes()
        self._paths: Notes[str] = Notes()
        self._roots: Notes[str] = Notes()
        self._root_counts: Counter[str] = Counter()
        # The paths of the roots that were called in this step.
        self.active: set[str] = set()

    def _root_of(self, module: Any) -> Any:
        parents = {id(child): each for each, _ in self.created.items() for child in members(each, "_modules").values()}
        seen = {id(module)}
        while (parent := parents.get(id(module))) is not None and id(parent) not in seen:
            module = parent
            seen.add(id(module))
        return module

    def path_of(self, module: Any) -> str | None:
        return self._paths.get(module)

    def name(self, module: Any, caller: str | None) -> Any:
        """Give a path to a module and its family. Returns their root if it has state and is new."""
        root = self._root_of(module)
        path, is_new = self._paths.get(root), False
        if path is None:
            path = type(root).__name__
            # A stateless module is often made afresh for each call, so it is not numbered.
            is_new = any(members(root, registry) for registry in ("_parameters", "_buffers", "_modules"))
            if is_new:
                self._root_counts[path] += 1
                path += f"#{self._root_counts[path]}" if self._root_counts[path] > 1 else ""
                self._roots.set(root, path)
            elif caller is not None:
                path = f"{caller}.({path})"
        for each_path, each in walk(root, path):
            if self._paths.get(each) is None:
                self._paths.set(each, each_path)
        return root if is_new else None

    def state(self, registry: str, roots: list[Any] | None = None) -> dict[str, Any]:
        """The parameters or buffers of some roots, by path. By default, of all."""
        found: dict[int, tuple[str, Any]] = {}
        for root in [root for root, _ in self._roots.items()] if roots is None else roots:
            for path, module in walk(root, self._paths.get(root) or ""):
                for name, tensor in members(module, registry).items():
                    found.setdefault(id(tensor), (f"{self._paths.get(module) or path}.{name}", tensor))
        return dict(found.values())

    def active_roots(self) -> list[Any]:
        return [root for root, path in self._roots.items() if path in self.active]

    def find(self, path: str) -> Any:
        return next((module for module, each in self._paths.items() if each == path), None)
