"""torch's format before 1.6: three header pickles, the object's pickle, a list of keys, then the raw storages."""

from __future__ import annotations

import io
import pickle
import pickletools
import struct
from typing import IO, Any

from paddlify_rt._core.dtypes import ITEM_SIZE

from ._names import builtin_globals
from ._storage import CorruptFileError, Storage, StorageType
from ._unpickler import Decoder, complete_pickle, parse_storage_record

_MAGIC = 0x1950A86A20F9469CFC6C
_VERSION = 1001
_COUNT = struct.Struct("<q")
_TAR_MAGIC_AT = 257


class _Placeholder:
    """Accepts whatever a pickle does to an object."""

    def __new__(cls, *args: Any, **kwargs: Any) -> _Placeholder:
        return super().__new__(cls)

    def _ignore(self, *args: Any, **kwargs: Any) -> _Placeholder:
        return self

    __call__ = __setitem__ = __setstate__ = append = extend = add = _ignore


class _Survey(pickle.Unpickler):
    """Runs a pickle without building its objects, to learn the dtypes of its storages."""

    def __init__(self, pickled: bytes) -> None:
        super().__init__(io.BytesIO(pickled), encoding="latin1")
        self.dtypes: dict[str, Any] = {}

    def find_class(self, module: str, name: str) -> Any:
        known = builtin_globals().get((module, name))
        return known if isinstance(known, StorageType) else type(name, (_Placeholder,), {})

    def persistent_load(self, record: Any) -> Any:
        if isinstance(record, tuple) and record[:1] == ("module",):
            return record[1]
        kind, key, *_ = parse_storage_record(record)
        self.dtypes.setdefault(key, kind.dtype)
        return _Placeholder()


def _next_pickle(file: IO[bytes]) -> bytes:
    start = file.tell()
    try:
        for _ in pickletools.genops(file):
            pass
    except (ValueError, MemoryError, OverflowError) as error:
        raise CorruptFileError(f"the file is truncated, or is not a checkpoint ({error})") from None
    length = file.tell() - start
    file.seek(start)
    return file.read(length)


def _check_start(file: IO[bytes], source: str) -> None:
    start = file.tell()
    head = file.read(_TAR_MAGIC_AT + 5)
    file.seek(start)
    if not head:  # Programs that read several objects from one file stop at this error.
        raise EOFError(f"cannot load {source}: there is nothing to read")
    if head[_TAR_MAGIC_AT:] == b"ustar":
        raise CorruptFileError("the tar format of torch 0.1 is not supported; load and save the file again with torch")


def read(file: IO[bytes], decoder: Decoder) -> Any:
    _check_start(file, decoder.source)
    with complete_pickle():
        if _Survey(_next_pickle(file)).load() != _MAGIC:
            raise CorruptFileError("Invalid magic number: the file was not written by torch.save")
        if (version := _Survey(_next_pickle(file)).load()) != _VERSION:
            raise CorruptFileError(f"version {version} of the legacy format is unknown")
        _next_pickle(file)  # Describes the machine that wrote the file. The data is little-endian on all of them.
        pickled = _next_pickle(file)
        survey = _Survey(pickled)
        survey.load()
        keys = _Survey(_next_pickle(file)).load()
    # The data follows the pickle that uses it, and only that pickle tells how long each storage's elements are.
    spans = {key: _skip_storage(file, survey.dtypes, key) for key in keys}
    end = file.tell()

    def read_storage(key: str, dtype: Any, count: int) -> Storage:
        if key not in spans:
            raise CorruptFileError(f"the file has no storage {key}")
        start, length = spans[key]
        file.seek(start)
        return Storage.from_bytes(file.read(length), dtype, count)

    result = decoder.decode(pickled, read_storage)
    file.seek(end)
    return result


def _skip_storage(file: IO[bytes], dtypes: dict[str, Any], key: str) -> tuple[int, int]:
    """Where the next storage's data starts, and its length in bytes."""
    header = file.read(_COUNT.size)
    if key not in dtypes or len(header) < _COUNT.size:
        raise CorruptFileError(f"the file is truncated or damaged at storage {key}")
    start, length = file.tell(), _COUNT.unpack(header)[0] * ITEM_SIZE[dtypes[key]]
    if not 0 <= length <= file.seek(0, io.SEEK_END) - start:
        raise CorruptFileError(f"the file is truncated inside storage {key}")
    file.seek(start + length)
    return start, length


def write(file: IO[bytes], pickled: bytes, storages: dict[str, Storage], protocol: int) -> None:
    machine = {"protocol_version": _VERSION, "little_endian": True, "type_sizes": {"short": 2, "int": 4, "long": 4}}
    for header in (_MAGIC, _VERSION, machine):
        pickle.dump(header, file, protocol)
    file.write(pickled)
    pickle.dump(list(storages), file, protocol)
    for storage in storages.values():
        file.write(_COUNT.pack(len(storage)))
        file.write(storage.to_bytes())
