"""Run a checkpoint's pickle, with torch's names resolved to the runtime."""

from __future__ import annotations

import contextlib
import io
import pickle
import struct
from collections import OrderedDict
from collections.abc import Iterator
from typing import IO, Any, Callable

from ._allowed import added_by_name, allowed_by_name, modern_name
from ._names import resolve
from ._storage import CorruptFileError, Storage, StorageType, place_storage

# Gives a storage for (key, dtype, number of elements).
StorageReader = Callable[[str, Any, int], Storage]


class _RestrictedUnpickler(pickle._Unpickler):
    """Built on the Python unpickler, whose opcodes can be replaced."""

    dispatch = dict(pickle._Unpickler.dispatch)
    stack: list[Any]

    def __init__(self, file: IO[bytes], source: str, **options: Any) -> None:
        super().__init__(file, **options)
        self._source = source
        self._allowed = allowed_by_name()
        self._stateful = {OrderedDict, *(value for value in added_by_name().values() if isinstance(value, type))}

    def _refusal(self, what: str) -> pickle.UnpicklingError:
        return pickle.UnpicklingError(
            f"Weights only load failed for {self._source}: it {what}. If you trust the file, allow that with "
            "serialization.add_safe_globals([...]), or pass weights_only=False, which lets the file run any code."
        )

    def find_class(self, module: str, name: str) -> Any:
        full_name = modern_name(module, name)
        if full_name not in self._allowed:
            raise self._refusal(f"names {full_name}")
        return self._allowed[full_name]

    def _load_build(self) -> None:
        # Setting state on an allowed class or function, as opposed to an instance, would change it for the process.
        kind = type(self.stack[-2])
        if kind not in self._stateful:
            raise self._refusal(f"sets the state of a {kind.__module__}.{kind.__qualname__}")
        super().load_build()  # type: ignore[misc]

    dispatch[pickle.BUILD[0]] = _load_build  # type: ignore[assignment]


@contextlib.contextmanager
def complete_pickle() -> Iterator[None]:
    try:
        yield
    except (EOFError, struct.error) as error:
        raise CorruptFileError("the file is truncated: its pickle ends early") from error


class Decoder:
    """The options of one `load` call."""

    def __init__(
        self, source: str, map_location: Any, weights_only: bool, pickle_module: Any, options: dict[str, Any]
    ) -> None:
        self.source = source
        self._map_location = map_location
        self._weights_only = weights_only
        self._pickle_module = pickle_module
        self._options = options

    def decode(self, pickled: bytes, read_storage: StorageReader) -> Any:
        storages: dict[tuple[str, Any], Storage] = {}

        def persistent_load(record: Any) -> Any:
            if isinstance(record, tuple) and record[:1] == ("module",):  # A class, saved beside its source code.
                return record[1]
            kind, key, location, count, *window = parse_storage_record(record)
            if (key, kind.dtype) not in storages:
                storage = read_storage(key, kind.dtype, count)
                storages[key, kind.dtype] = place_storage(storage, location, self._map_location)
            storage = storages[key, kind.dtype]
            if window and window[0] is not None:  # Early releases could save a part of another storage.
                raise CorruptFileError("storage views, written by torch 0.3 and earlier, are not supported")
            return storage

        unpickler = self._unpickler(io.BytesIO(pickled))
        unpickler.persistent_load = persistent_load
        with complete_pickle():
            return unpickler.load()

    def _unpickler(self, file: IO[bytes]) -> Any:
        if self._weights_only:
            return _RestrictedUnpickler(file, self.source, **self._options)

        class Unrestricted(self._pickle_module.Unpickler):  # type: ignore[name-defined]
            def find_class(self, module: str, name: str) -> Any:
                found = resolve(module, name)
                return super().find_class(module, name) if found is None else found

        return Unrestricted(file, **self._options)


def parse_storage_record(record: Any) -> tuple[Any, ...]:
    """(storage type, key, location, number of elements, ...) from a persistent id."""
    expected = (str, StorageType, str, str, int)
    if not isinstance(record, tuple) or len(record) < 5 or not all(map(isinstance, record, expected)) or record[4] < 0:
        raise CorruptFileError(f"{record!r} does not describe a storage")
    return record[1:]
