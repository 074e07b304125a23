"""Writing torch's two file formats, which `_weights/containers.py` describes and reads."""

from __future__ import annotations

import pickle
import struct
import zipfile
from typing import IO, Any

from paddlify_rt._weights.containers import LEGACY_COUNT, LEGACY_MAGIC, LEGACY_VERSION

from ._storage import Storage

_ALIGNMENT = 64  # torch maps storages straight from the file, so their data must be aligned.
_HEADER_BYTES = 30
_PADDING_FIELD = struct.Struct("<2sH")
_ZIP64_FIELD_BYTES = 20


def write_zip(file: IO[bytes], pickled: bytes, storages: dict[str, Storage], record_byteorder: bool) -> None:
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


def write_legacy(file: IO[bytes], pickled: bytes, storages: dict[str, Storage], protocol: int) -> None:
    sizes = {"short": 2, "int": 4, "long": 4}
    machine = {"protocol_version": LEGACY_VERSION, "little_endian": True, "type_sizes": sizes}
    for header in (LEGACY_MAGIC, LEGACY_VERSION, machine):
        pickle.dump(header, file, protocol)
    file.write(pickled)
    pickle.dump(list(storages), file, protocol)
    for storage in storages.values():
        file.write(LEGACY_COUNT.pack(len(storage)))
        file.write(storage.to_bytes())
