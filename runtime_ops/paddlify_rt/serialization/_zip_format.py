"""torch's format since 1.6: an uncompressed zip file with one pickle and a record for each storage."""

from __future__ import annotations

import io
import struct
import zipfile
import zlib
from typing import IO, Any

from paddlify_rt._core import UnsupportedError

from ._options import assumed_byteorder
from ._storage import CorruptFileError, Storage
from ._unpickler import Decoder

_ALIGNMENT = 64  # torch maps storages straight from the file, so their data must be aligned.
_HEADER_BYTES = 30
_PADDING_FIELD = struct.Struct("<2sH")
_ZIP64_FIELD_BYTES = 20
_DAMAGE = (zipfile.BadZipFile, EOFError, zlib.error, struct.error, NotImplementedError, UnicodeDecodeError)


def recognises(file: IO[bytes]) -> bool:
    try:
        start = file.tell()
        magic = file.read(4)
        file.seek(start)
    except (AttributeError, io.UnsupportedOperation) as error:
        raise type(error)(
            f"load needs a path or a seekable binary file; read this one into io.BytesIO ({error})"
        ) from None
    return magic == b"PK\x03\x04"


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._zip = zipfile.ZipFile(file)
        except (*_DAMAGE, OSError, ValueError) as error:
            raise CorruptFileError(
                f"the file is truncated or damaged: its zip directory is unreadable ({error})"
            ) from None
        # Records lie in one folder, which is named after the file as it was first saved.
        self._records = {entry.filename.partition("/")[2]: entry for entry in self._zip.infolist()}

    def __contains__(self, name: str) -> bool:
        return name in self._records

    def record(self, name: str) -> bytes:
        if name not in self:
            raise CorruptFileError(f"the archive has no record {name}")
        if getattr(self._records[name], "CRC", None) == 0:
            # torch can be told to write no checksums, and `zipfile` checks none that an entry lacks.
            del self._records[name].CRC
        try:
            return self._zip.read(self._records[name])
        except (*_DAMAGE, OSError, ValueError) as error:
            raise CorruptFileError(f"the record {name} is damaged ({error})") from None


def read(file: IO[bytes], decoder: Decoder) -> Any:
    archive = Archive(file)
    if "constants.pkl" in archive:
        raise UnsupportedError(
            f"{decoder.source} is a TorchScript archive; save its state_dict() with torch and load that"
        )
    byteorder = archive.record("byteorder").decode() if "byteorder" in archive else assumed_byteorder()

    def read_storage(key: str, dtype: Any, count: int) -> Storage:
        return Storage.from_bytes(archive.record(f"data/{key}"), dtype, count, byteorder)

    return decoder.decode(archive.record("data.pkl"), read_storage)


def write(file: IO[bytes], pickled: bytes, storages: dict[str, Storage], record_byteorder: bool) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        _add(archive, "data.pkl", pickled)
        if record_byteorder:
            _add(archive, "byteorder", b"little")
        for key, storage in storages.items():
            _add(archive, f"data/{key}", storage.to_bytes())
        _add(archive, "version", b"3\n")


def _add(archive: zipfile.ZipFile, name: str, data: Any) -> None:
    entry = zipfile.ZipInfo(f"archive/{name}")
    large = len(data) > zipfile.ZIP64_LIMIT
    header = _HEADER_BYTES + len(entry.filename) + _PADDING_FIELD.size + large * _ZIP64_FIELD_BYTES
    padding = -(archive.start_dir + header) % _ALIGNMENT
    entry.extra = _PADDING_FIELD.pack(b"FB", padding) + bytes(padding)
    with archive.open(entry, "w", force_zip64=large) as record:
        record.write(data)
