"""Finds the packages to convert. It runs in the user's interpreter, from 3.8 on, and imports none of them.

Its argument is a JSON request; it prints NUL-terminated "key=value" records.
"""

from __future__ import annotations

import sys

sys.path[:] = [entry for entry in sys.path if entry]

import functools  # noqa: E402
import json  # noqa: E402
import os  # noqa: E402
import re  # noqa: E402
from importlib import metadata, util  # noqa: E402
from importlib.machinery import ModuleSpec  # noqa: E402
from pathlib import Path  # noqa: E402
from typing import NamedTuple  # noqa: E402

REQUEST = json.loads(sys.argv[1])
IMPORTS_TORCH = re.compile(rb"^(?:import|from) torch\b", re.MULTILINE)


class Package(NamedTuple):
    modules: list[ModuleSpec]
    distribution: metadata.Distribution | None

    def names(self) -> set[str]:
        return {module.name for module in self.modules}

    def requirements(self) -> list[str]:
        listed = self.distribution.requires if self.distribution else None
        return [line for line in listed or () if not re.search(r"\bextra\s*==", line)]

    def required_names(self) -> list[str]:
        return [re.split(r"[^\w.-]", line)[0].lower() for line in self.requirements()]


def say(key: str, value: object) -> None:
    sys.stdout.buffer.write(b"\0" + os.fsencode(f"{key}={value}") + b"\0")


def find_module(name: str) -> ModuleSpec | None:
    """`find_spec` of a top-level name runs none of its code."""
    spec = util.find_spec(name) if name.isidentifier() and name != "__main__" else None
    return spec if spec and (spec.submodule_search_locations or spec.has_location) else None


def top_level(distribution: metadata.Distribution) -> list[str]:
    names = (distribution.read_text("top_level.txt") or "").split() or [
        re.sub(r"\.py$", "", file.parts[0]) for file in distribution.files or () if file.suffix == ".py"
    ]
    return sorted(set(names) - {"docs", "examples", "test", "tests"})


@functools.cache
def owners() -> dict[str, metadata.Distribution]:
    return {name: each for each in reversed(list(metadata.distributions())) for name in top_level(each)}


@functools.cache
def find(name: str) -> Package:
    """By import name or by distribution name."""
    module = find_module(name) or find_module(name.replace("-", "_"))
    distribution = next(iter(metadata.distributions(name=name)), None)
    if "." in name.strip(".") and not distribution:  # A part of a package.
        return find(name.partition(".")[0])
    if module:
        return Package([module], distribution or owners().get(module.name))
    modules = map(find_module, top_level(distribution) if distribution else ())
    return Package([each for each in modules if each], distribution)


def imports_torch(module: ModuleSpec) -> bool:
    """Whether a file at its top imports torch outright. One named after torch is an optional back end."""
    files = [file for folder in module.submodule_search_locations or () for file in Path(folder).glob("*.py")]
    files = [file for file in files if "torch" not in file.stem] or [Path(module.origin or "")]
    return any(file.suffix == ".py" and IMPORTS_TORCH.search(file.read_bytes()) for file in files)


@functools.cache
def is_provided(name: str) -> bool:
    return not {name.replace("-", "_"), *find(name).names()}.isdisjoint(REQUEST["provided"])


def needs_torch(name: str, asking: tuple[str, ...] = ()) -> bool:
    if name in asking or name in getattr(sys, "stdlib_module_names", ()) or is_provided(name):
        return False
    package = find(name)
    required = package.required_names()
    if "torch" in required or not package.names().isdisjoint(REQUEST["known"]):
        return True
    return any(map(imports_torch, package.modules)) or any(needs_torch(each, (*asking, name)) for each in required)


def describe(package: Package) -> None:
    for module in package.modules:
        say("module", module.name)
        for path in module.submodule_search_locations or [module.origin or ""]:
            say("path", path)
    if package.distribution:
        say("distribution", package.distribution.metadata["Name"])
        for file in package.distribution.files or ():
            if len(file.parts) == 2 and file.name == "METADATA":
                say("metadata", package.distribution.locate_file(file.parent))
    for requirement in package.requirements():
        say("requires", requirement)


def companions(package: Package) -> list[str]:
    """What has to be converted along with a package."""
    names = [name for name in package.required_names() if needs_torch(name)]
    for module in sorted(package.names()):
        pack = REQUEST["packs"].get(module, {})
        names += pack.get("with", []) + (pack.get("optional", []) if REQUEST["auto"] else [])
    return [name for name in names if not is_provided(name)]


def main() -> None:
    say("ready", "")
    for name in REQUEST["names"]:
        if not find(name).modules:
            say("missing", name)
    pending = REQUEST["names"] + REQUEST["wanted"] + [name for name in REQUEST["imported"] if needs_torch(name)]
    done: set[str] = set()
    while pending:
        package = find(pending.pop(0))
        if not package.names() <= done:
            done |= package.names()
            say("found", "")
            describe(package)
            pending += companions(package)


main()
