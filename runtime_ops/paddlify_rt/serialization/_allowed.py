"""The allow-list that a load with `weights_only=True` keeps to."""

from __future__ import annotations

import pickletools
from collections.abc import Iterable
from typing import IO, Any

from paddlify_rt._weights.layout import CorruptFileError
from paddlify_rt._weights.pickles import PLAIN_DATA, modern_name

from ._names import builtin_globals, torch_name

_added: list[Any] = []


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Allow classes and functions. An entry may be `(object, "name.in.the.file")`."""
    _added.extend(entry for entry in dict.fromkeys(safe_globals) if entry not in _added)


def get_safe_globals() -> list[Any]:
    return list(_added)


def clear_safe_globals() -> None:
    _added.clear()


class safe_globals:
    """Allow classes and functions within a `with` block."""

    def __init__(self, safe_globals: Iterable[Any]) -> None:
        self.safe_globals = list(safe_globals)

    def __enter__(self) -> None:
        self._new = [entry for entry in self.safe_globals if entry not in _added]
        add_safe_globals(self._new)

    def __exit__(self, *exception: object) -> None:
        _added[:] = [entry for entry in _added if entry not in self._new]


def added_by_name() -> dict[str, Any]:
    found = {}
    for entry in _added:
        if isinstance(entry, tuple):
            found[entry[1]] = entry[0]
        else:
            found[".".join(torch_name(entry) or (entry.__module__, entry.__qualname__))] = entry
    return found


def allowed_by_name() -> dict[str, Any]:
    return {**added_by_name(), **PLAIN_DATA, **{".".join(name): value for name, value in builtin_globals().items()}}


def unsafe_globals_in(pickled: IO[bytes]) -> list[str]:
    names = set()
    for opcode, argument, _ in pickletools.genops(pickled):
        if opcode.name == "STACK_GLOBAL":
            raise CorruptFileError("its globals cannot be listed without running it (pickle protocol 4 or later)")
        if opcode.name in ("GLOBAL", "INST"):
            names.add(modern_name(*str(argument).split(" ", 1)))
    return sorted(names - allowed_by_name().keys())
