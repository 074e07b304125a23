"""Find the public names that each file of parity cases reaches when it runs. Runs where torch is installed.

Usage: python -m conformance.name_tracing API_FILE CASE_FILE RESULT_FILE [CASE_FILE RESULT_FILE ...]
"""

import ast
import contextlib
import inspect
import json
import os
import pkgutil
import sys
import tempfile
import types
from pathlib import Path

import torch
import torchvision  # noqa: F401  Registers its operators.

from conformance import trials
from conformance.isolation import Death, isolated


class _Watched(ast.NodeTransformer):
    """Turns `owner.name` into `_watch_(owner, "name").name`, and does likewise for names that torch lends."""

    def __init__(self, tree):
        imports = [
            node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and "torch" in (node.module or "")
        ]
        self.lent = {each.asname or each.name: f"{node.module}.{each.name}" for node in imports for each in node.names}

    @staticmethod
    def _watch(node, name):
        return ast.Call(ast.Name("_watch_", ast.Load()), [node, ast.Constant(name)], [])

    def visit_Attribute(self, node):
        self.generic_visit(node)
        node.value = self._watch(node.value, node.attr)
        return node

    def visit_Name(self, node):
        return (
            self._watch(node, self.lent[node.id]) if node.id in self.lent and isinstance(node.ctx, ast.Load) else node
        )


class _Tracer:
    def __init__(self, api):
        self.found = set()
        self.spellings = {spelling: name for name, entry in api.items() for spelling in (name, *entry.get("also", ()))}
        self.owners = {}
        for owner in {spelling.rpartition(".")[0] for spelling in self.spellings}:
            with contextlib.suppress(AttributeError, ImportError):
                value = pkgutil.resolve_name(owner)
                self.owners.setdefault(id(value), []).append(owner)

    def watch(self, owner, name):
        if torch.compiler.is_compiling():
            return owner
        kind = owner.__self_class__ if type(owner) is super else owner if isinstance(owner, type) else type(owner)
        prefixes = [prefix for each in (owner, *kind.__mro__) for prefix in self.owners.get(id(each), ())]
        spelled = [each for each in (name, *(f"{prefix}.{name}" for prefix in prefixes)) if each in self.spellings]
        if spelled:
            self.found.add(self.spellings[spelled[0]])
        return owner

    def getattr(self, owner, name, *default):
        return getattr(self.watch(owner, name), name, *default)

    def run(self, path):
        self.found = set()
        sys.path.insert(0, str(path.parent))
        import support

        tree = ast.parse(path.read_text())
        module = sys.modules[f"cases_{path.stem}"] = types.ModuleType(f"cases_{path.stem}")
        vars(module).update(_watch_=self.watch, getattr=self.getattr, __file__=str(path))
        exec(compile(ast.fix_missing_locations(_Watched(tree).visit(tree)), str(path), "exec"), vars(module))
        for name, case in list(vars(module).items()):
            if name.startswith("case_"):
                support.reseed()
                self._run_case(case, f"{path.name}: {name}")
        return sorted(self.found)

    def _run_case(self, case, label):
        before = set(self.found)
        try:
            for _, thunk in case() if inspect.isgeneratorfunction(case) else [("", case)]:
                thunk()
        except Exception:
            # A spawned process or torch's compiler cannot run the rewritten code. Such a case counts for nothing.
            print(f"{label} fails while it is traced", file=sys.stderr)
            self.found = before


def main():
    tracer = _Tracer(json.loads(Path(sys.argv[1]).read_text())["api"])
    sys.path.insert(0, str(Path(__file__).parents[1] / "harness"))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for source, result in zip(sys.argv[2::2], sys.argv[3::2]):
            (found,) = isolated(tracer.run, [Path(source)])
            trials.store(Path(result), None if isinstance(found, Death) else found)


if __name__ == "__main__":
    main()
