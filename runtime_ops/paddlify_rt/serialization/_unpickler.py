"""Run a checkpoint's pickle, with torch's names resolved to the runtime."""

from __future__ import annotations

import io
import pickle
from typing import IO, Any

from paddlify_rt._core import UnsupportedError
from paddlify_rt._weights.containers import LegacyContainer, open_container
from paddlify_rt._weights.layout import parse_storage_record
from paddlify_rt._weights.pickles import RestrictedUnpickler, complete_pickle, is_saved_class

from ._allowed import added_by_name, allowed_by_name
from ._names import resolve
from ._options import assumed_byteorder
from ._storage import Storage, place_storage


class WeightsOnlyUnpickler(RestrictedUnpickler):
    def __init__(self, file: IO[bytes], source: str, **options: Any) -> None:
        super().__init__(file, allowed_by_name(), **options)
        self._source = source
        self.stateful.update(value for value in added_by_name().values() if isinstance(value, type))

    def refusal(self, what: str) -> Exception:
        return pickle.UnpicklingError(
            f"Weights only load failed for {self._source}: it {what}. If you trust the file, allow that with "
            "serialization.add_safe_globals([...]), or pass weights_only=False, which lets the file run any code."
        )


class Decoder:
    """The options of one `load` call."""

    def __init__(
        self, source: str, map_location: Any, weights_only: bool, pickle_module: Any, options: dict[str, Any]
    ) -> None:
        self._source = source
        self._map_location = map_location
        self._weights_only = weights_only
        self._pickle_module = pickle_module
        self._options = options

    def read(self, file: IO[bytes]) -> Any:
        try:
            container = open_container(file)
        except EOFError as error:
            raise EOFError(f"cannot load {self._source}: {error}") from None
        if container.is_torchscript:
            raise UnsupportedError(
                f"{self._source} is a TorchScript archive; save its state_dict() with torch and load that"
            )
        storages: dict[tuple[str, str], Storage] = {}

        def persistent_load(record: Any) -> Any:
            if is_saved_class(record):
                return record[1]
            element, key, location, count = parse_storage_record(record)
            if (key, element) not in storages:
                size = container.size(key)
                data = b"".join(container.chunks(key, 0, size, size))
                storage = Storage.from_bytes(data, element, count, container.byteorder or assumed_byteorder())
                storages[key, element] = place_storage(storage, location, self._map_location)
            return storages[key, element]

        unpickler = self._unpickler(io.BytesIO(container.pickled))
        unpickler.persistent_load = persistent_load
        with complete_pickle():
            result = unpickler.load()
        if isinstance(container, LegacyContainer):
            file.seek(container.end)
        return result

    def _unpickler(self, file: IO[bytes]) -> Any:
        if self._weights_only:
            return WeightsOnlyUnpickler(file, self._source, **self._options)

        class Unrestricted(self._pickle_module.Unpickler):  # type: ignore[name-defined]
            def find_class(self, module: str, name: str) -> Any:
                found = resolve(module, name)
                return super().find_class(module, name) if found is None else found

        return Unrestricted(file, **self._options)
