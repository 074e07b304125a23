"""Converts whole installed packages, and asks CPython whether the output is sound.

    .envs/torch/bin/python scripts/sweep_packages.py [timm torchvision transformers]

For each file that compiled before: it still compiles, keeps its docstring and every comment, imports no torch, and
is byte-identical unless it has something to change. Exits 1 on any fault.
"""

from __future__ import annotations

import argparse
import ast
import importlib.util
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import tokenize
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_METHODS = {rule["name"] for rule in json.loads((ROOT / "mappings/tensor_methods.json").read_text())["methods"]}
_TENSOR_ATTRIBUTES = _METHODS | {"shape", "numpy"}


def comments(source: bytes) -> list[str]:
    if b"#" not in source:
        return []
    return [token.string for token in tokenize.tokenize(io.BytesIO(source).readline) if token.type == tokenize.COMMENT]


def imports_torch(tree: ast.Module) -> bool:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import) and any(alias.name.split(".")[0] == "torch" for alias in node.names):
            return True
        if isinstance(node, ast.ImportFrom) and node.level == 0 and str(node.module).split(".")[0] == "torch":
            return True
    return False


def has_something_to_change(source: bytes, tree: ast.Module) -> bool:
    """Judged without the converter: the file names torch, or does something whose meaning differs on a tensor."""
    return re.search(rb"torch|safe_open|import \*|operator", source) is not None or any(
        isinstance(node, ast.AugAssign) or (isinstance(node, ast.Attribute) and node.attr in _TENSOR_ATTRIBUTES)
        for node in ast.walk(tree)
    )


def find_fault(original: Path, converted: Path) -> str | None:
    warnings.simplefilter("ignore")
    before, after = original.read_bytes(), converted.read_bytes()
    if before == after and b"torch" not in before:
        return None
    try:
        old = ast.parse(before)
    except (SyntaxError, ValueError):
        return None if before == after else "did not parse, yet was changed"
    try:
        new = ast.parse(after)
        compile(new, str(converted), "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"does not compile: {error}"
    if imports_torch(new):
        return "still imports torch"
    if before == after:
        return None
    if [text for text in comments(after) if not text.startswith("# paddlify[")] != comments(before):
        return "its comments differ"
    if ast.get_docstring(new) != ast.get_docstring(old):
        return "its docstring differs"
    return None if has_something_to_change(before, old) else "had nothing to change, yet was changed"


def sweep(paddlify: str, package: str) -> list[str]:
    spec = importlib.util.find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        sys.exit(f"{package} is not a package of {sys.executable}")
    source = Path(next(iter(spec.submodule_search_locations)))
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / package
        command = [paddlify, "convert", str(source), "-o", str(output), "--output-format", "json"]
        run = subprocess.run(command, stdout=subprocess.PIPE, check=False)
        if not run.stdout:
            return [f"{package}: paddlify exited with {run.returncode}"]
        report = json.loads(run.stdout)
        originals = sorted(source.rglob("*.py"))
        copies = [output / path.relative_to(source) for path in originals]
        with ProcessPoolExecutor() as pool:
            found = list(pool.map(find_fault, originals, copies, chunksize=16))
    faults = [f"{path}: {fault}" for path, fault in zip(originals, found) if fault]
    faults += [
        f"{source / each['path']}:{each['line']}: {each['message']}"
        for each in report["diagnostics"]
        if each["code"] in ("SRC001", "BUG001")
    ]
    lines = sum(path.read_bytes().count(b"\n") for path in originals)
    tally = report["project"]
    print(f"{package}: {lines:,} lines, {len(originals)} files, {tally['changed_files']} changed, {len(faults)} faults")
    print(f"  uses: {tally['uses']}", flush=True)
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("packages", nargs="*", default=["timm", "torchvision", "transformers"])
    parser.add_argument("--paddlify", default=os.environ.get("PADDLIFY", str(ROOT / "build/bin/paddlify")))
    arguments = parser.parse_args()
    faults = [fault for package in arguments.packages for fault in sweep(arguments.paddlify, package)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
