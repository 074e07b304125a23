"""Running a checkpoint's pickle so that it builds only what an allow-list holds."""

from __future__ import annotations

import _compat_pickle
import codecs
import contextlib
import pickle
import struct
from collections import Counter, OrderedDict
from collections.abc import Iterator
from typing import IO, Any, Callable

from .layout import CorruptFileError


def _encode_latin1(text: str, encoding: str) -> bytes:
    """How protocol 2 spells bytes. Any other codec would import a module that the file chooses."""
    if encoding != "latin1":
        raise CorruptFileError(f"bytes are stored with the unexpected codec {encoding!r}")
    return codecs.encode(text, encoding)


def _without_sizes(kind: type) -> Callable[..., Any]:
    """`bytes(n)` would let a few bytes of a file take any amount of memory. No pickler writes it."""

    def build(*arguments: Any) -> Any:
        if arguments and not isinstance(arguments[0], (bytes, str, list)):
            raise CorruptFileError(f"{kind.__name__} is called with a size")
        return kind(*arguments)

    return build


PLAIN_DATA = {
    "collections.OrderedDict": OrderedDict,
    "collections.Counter": Counter,
    "builtins.set": set,
    "builtins.complex": complex,
    "builtins.bytes": _without_sizes(bytes),
    "builtins.bytearray": _without_sizes(bytearray),
    "_codecs.encode": _encode_latin1,
}


def modern_name(module: str, name: str) -> str:
    """Protocol 2 spells the standard library as Python 2 did."""
    module, name = _compat_pickle.NAME_MAPPING.get(
        (module, name), (_compat_pickle.IMPORT_MAPPING.get(module, module), name)
    )
    return f"{module}.{name}"


class Placeholder:
    """Stands for an object that is not built, and accepts whatever a pickle does to it."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Placeholder:
        return super().__new__(cls)

    def _ignore(self, *args: Any, **kwargs: Any) -> Placeholder:
        return self

    __call__ = __setitem__ = __setstate__ = append = extend = add = _ignore


class FrugalUnpickler(pickle._Unpickler):
    """Believes no length before it has read the data. The C unpickler would even size its memo by a damaged index."""

    dispatch = dict(pickle._Unpickler.dispatch)
    stack: list[Any]

    def _load_bytearray8(self) -> None:
        self.load_binbytes8()  # type: ignore[attr-defined]
        self.stack[-1] = bytearray(self.stack[-1])

    dispatch[pickle.BYTEARRAY8[0]] = _load_bytearray8  # type: ignore[assignment]


class RestrictedUnpickler(FrugalUnpickler):
    dispatch = dict(FrugalUnpickler.dispatch)

    def __init__(self, file: IO[bytes], allowed: dict[str, Any], **options: Any) -> None:
        super().__init__(file, **options)
        self.allowed = {**allowed, **PLAIN_DATA}
        # The classes whose instances may have their state set.
        self.stateful: set[type] = {OrderedDict}

    def refusal(self, what: str) -> Exception:
        return pickle.UnpicklingError(f"it {what}")

    def find_class(self, module: str, name: str) -> Any:
        full_name = modern_name(module, name)
        if full_name not in self.allowed:
            raise self.refusal(f"names {full_name}")
        return self.allowed[full_name]

    def _load_build(self) -> None:
        # Setting state on an allowed class or function, as opposed to an instance, would change it for the process.
        kind = type(self.stack[-2])
        if kind not in self.stateful:
            raise self.refusal(f"sets the state of a {kind.__module__}.{kind.__qualname__}")
        super().load_build()  # type: ignore[misc]

    dispatch[pickle.BUILD[0]] = _load_build  # type: ignore[assignment]


def is_saved_class(record: Any) -> bool:
    """Whether a persistent id is ("module", class, ...): a class that was saved beside its source code."""
    return isinstance(record, tuple) and record[:1] == ("module",)


@contextlib.contextmanager
def complete_pickle() -> Iterator[None]:
    try:
        yield
    except (EOFError, struct.error) as error:
        raise CorruptFileError("the file is truncated: its pickle ends early") from error
