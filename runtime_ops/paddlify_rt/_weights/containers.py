"""torch's two file formats. Each holds one pickle, and the bytes of the storages that it names.

Since 1.6 a file is an uncompressed zip. Before, it was three header pickles, the object's pickle, a list of keys, and
then the raw storages.
"""

from __future__ import annotations

import collections
import contextlib
import io
import pickletools
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from .layout import ELEMENTS, STORAGE_GLOBALS, CorruptFileError, parse_storage_record
from .pickles import FrugalUnpickler, Placeholder, complete_pickle, is_saved_class

LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
LEGACY_VERSION = 1001
LEGACY_COUNT = struct.Struct("<q")
_TAR_MAGIC_AT = 257
_LOCAL_HEADER = struct.Struct("<26xHH")
_DAMAGE = (
    zipfile.BadZipFile, EOFError, zlib.error, struct.error, NotImplementedError, OSError, ValueError, RuntimeError,
)  # fmt: skip


def is_zip(file: IO[bytes]) -> bool:
    try:
        start = file.tell()
        magic = file.read(4)
        file.seek(start)
    except (AttributeError, io.UnsupportedOperation) as error:
        raise type(error)(
            f"load needs a path or a seekable binary file; read this one into io.BytesIO ({error})"
        ) from None
    return magic == b"PK\x03\x04"


class ZipContainer:
    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._file, self._zip = file, zipfile.ZipFile(file)
        except _DAMAGE as error:
            raise CorruptFileError(
                f"the file is truncated or damaged: its zip directory is unreadable ({error})"
            ) from None
        # Records lie in one folder, which is named after the file as it was first saved.
        self._records = {entry.filename.partition("/")[2]: entry for entry in self._zip.infolist()}
        self.is_torchscript = "constants.pkl" in self._records
        self.byteorder = self._record("byteorder").decode("latin1") if "byteorder" in self._records else None

    @contextlib.contextmanager
    def _entry(self, name: str) -> Iterator[zipfile.ZipInfo]:
        if name not in self._records:
            raise CorruptFileError(f"the archive has no record {name}")
        if getattr(self._records[name], "CRC", None) == 0:
            # torch can be told to write no checksums, and `zipfile` checks none that an entry lacks.
            del self._records[name].CRC
        try:
            yield self._records[name]
        except _DAMAGE as error:
            raise CorruptFileError(f"the record {name} is damaged ({error})") from None

    def _record(self, name: str) -> bytes:
        with self._entry(name) as entry:
            return self._zip.read(entry)

    @property
    def pickled(self) -> bytes:
        return self._record("data.pkl")

    def size(self, key: str) -> int:
        with self._entry(f"data/{key}") as entry:
            return entry.file_size

    def chunks(self, key: str, start: int, length: int, most: int) -> Iterator[bytes]:
        """A part of a storage, in pieces of `most` bytes. The checksum is tested when the part is all of it."""
        with self._entry(f"data/{key}") as entry:
            if length < entry.file_size and entry.compress_type == zipfile.ZIP_STORED:
                self._file.seek(entry.header_offset)
                names = sum(_LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size)))
                yield from read_chunks(self._file, self._file.tell() + names + start, length, most)
                return
            with self._zip.open(entry) as record:
                # A record without a checksum cannot seek.
                collections.deque(_next_chunks(record, start, most), 0)
                yield from _next_chunks(record, length, most)


def _next_chunks(file: IO[bytes], length: int, most: int) -> Iterator[bytes]:
    for at in range(0, length, max(most, 1)):
        if len(chunk := file.read(wanted := min(most, length - at))) != wanted:
            raise CorruptFileError("the file is truncated inside a tensor")
        yield chunk


def read_chunks(file: IO[bytes], start: int, length: int, most: int) -> Iterator[bytes]:
    file.seek(start)
    return _next_chunks(file, length, most)


class _Survey(FrugalUnpickler):
    """Runs a pickle without building its objects, to learn the element types of its storages."""

    def __init__(self, pickled: bytes) -> None:
        super().__init__(io.BytesIO(pickled), encoding="latin1")
        self.elements: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        return STORAGE_GLOBALS.get((module, name)) or type(name, (Placeholder,), {})

    def persistent_load(self, record: Any) -> Any:
        if is_saved_class(record):
            return record[1]
        storage = parse_storage_record(record)
        self.elements.setdefault(storage.key, storage.element)
        return Placeholder()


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


class LegacyContainer:
    is_torchscript = False
    # On every machine.
    byteorder: str | None = "little"

    def __init__(self, file: IO[bytes]) -> None:
        self._file, start = file, file.tell()
        head = file.read(_TAR_MAGIC_AT + 5)
        file.seek(start)
        if not head:  # Programs that read several objects from one file stop at this error.
            raise EOFError("there is nothing to read")
        if head[_TAR_MAGIC_AT:] == b"ustar":
            raise CorruptFileError("the tar format of torch 0.1 is not supported; load and save it again with torch")
        with complete_pickle():
            if _Survey(_next_pickle(file)).load() != LEGACY_MAGIC:
                raise CorruptFileError("Invalid magic number: the file was not written by torch.save")
            if (version := _Survey(_next_pickle(file)).load()) != LEGACY_VERSION:
                raise CorruptFileError(f"version {version} of the legacy format is unknown")
            _next_pickle(file)  # Describes the machine that wrote the file.
            self.pickled = _next_pickle(file)
            survey = _Survey(self.pickled)
            survey.load()
            keys = _Survey(_next_pickle(file)).load()
        # The data follows the pickle that uses it, and only that pickle tells how long each storage's elements are.
        self._spans = {key: self._skip_storage(survey.elements, key) for key in keys}
        self.end = file.tell()

    def _skip_storage(self, elements: dict[str, str], key: str) -> tuple[int, int]:
        """Where the next storage's data starts, and its length in bytes."""
        file = self._file
        header = file.read(LEGACY_COUNT.size)
        if key not in elements or len(header) < LEGACY_COUNT.size:
            raise CorruptFileError(f"the file is truncated or damaged at storage {key}")
        start, length = file.tell(), LEGACY_COUNT.unpack(header)[0] * ELEMENTS[elements[key]].size
        if not 0 <= length <= file.seek(0, io.SEEK_END) - start:
            raise CorruptFileError(f"the file is truncated inside storage {key}")
        file.seek(start + length)
        return start, length

    def size(self, key: str) -> int:
        if key not in self._spans:
            raise CorruptFileError(f"the file has no storage {key}")
        return self._spans[key][1]

    def chunks(self, key: str, start: int, length: int, most: int) -> Iterator[bytes]:
        return read_chunks(self._file, self._spans[key][0] + start, length, most)


def open_container(file: IO[bytes]) -> ZipContainer | LegacyContainer:
    return ZipContainer(file) if is_zip(file) else LegacyContainer(file)
