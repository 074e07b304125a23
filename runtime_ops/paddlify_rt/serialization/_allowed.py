"""The allow-list that a load with `weights_only=True` keeps to."""

from __future__ import annotations

import _compat_pickle
import codecs
import pickletools
from collections import Counter, OrderedDict
from collections.abc import Iterable
from typing import IO, Any

from ._names import builtin_globals, torch_name
from ._storage import CorruptFileError


def _encode_latin1(text: str, encoding: str) -> bytes:
    """How protocol 2 spells bytes. Any other codec would import a module that the file chooses."""
    if encoding != "latin1":
        raise CorruptFileError(f"bytes are stored with the unexpected codec {encoding!r}")
    return codecs.encode(text, encoding)


_PLAIN_DATA = {
    "collections.OrderedDict": OrderedDict,
    "collections.Counter": Counter,
    "builtins.set": set,
    "builtins.complex": complex,
    "builtins.bytes": bytes,
    "builtins.bytearray": bytearray,
    "_codecs.encode": _encode_latin1,
}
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
    return {**added_by_name(), **_PLAIN_DATA, **{".".join(name): value for name, value in builtin_globals().items()}}


def modern_name(module: str, name: str) -> str:
    """Protocol 2 spells the standard library as Python 2 did."""
    module, name = _compat_pickle.NAME_MAPPING.get(
        (module, name), (_compat_pickle.IMPORT_MAPPING.get(module, module), name)
    )
    return f"{module}.{name}"


def unsafe_globals_in(pickled: IO[bytes]) -> list[str]:
    names = set()
    for opcode, argument, _ in pickletools.genops(pickled):
        if opcode.name == "STACK_GLOBAL":
            raise CorruptFileError("its globals cannot be listed without running it (pickle protocol 4 or later)")
        if opcode.name in ("GLOBAL", "INST"):
            names.add(modern_name(*str(argument).split(" ", 1)))
    return sorted(names - allowed_by_name().keys())
