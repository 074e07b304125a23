"""The encodings of an event file: protocol buffers, in checksummed records."""

from __future__ import annotations

import struct
from typing import IO, Any

import numpy as np

_VARINT, _EIGHT_BYTES, _SIZED, _FOUR_BYTES = 0, 1, 2, 5


def varint(number: int) -> bytes:
    number %= 2**64
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def _field(number: int, value: Any) -> bytes:
    if value is None:
        return b""
    if isinstance(value, list):
        return b"".join(_field(number, item) for item in value)
    if isinstance(value, (int, np.integer)):
        kind, content = _VARINT, varint(int(value))
    elif isinstance(value, np.float32):
        kind, content = _FOUR_BYTES, struct.pack("<f", value)
    elif isinstance(value, float):
        kind, content = _EIGHT_BYTES, struct.pack("<d", value)
    else:
        content = message(value) if isinstance(value, dict) else value.encode() if isinstance(value, str) else value
        kind, content = _SIZED, varint(len(content)) + content
    return varint(number << 3 | kind) + content


def message(fields: dict[int, Any]) -> bytes:
    """Fields by number. A dict is a message, a list repeats its field, a float is a double, and None is left out."""
    return b"".join(_field(number, fields[number]) for number in sorted(fields))


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def _checksum(data: bytes) -> bytes:
    """CRC-32C, rotated and offset as the record format asks."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC_TABLE[crc & 0xFF ^ byte] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


class RecordWriter:
    def __init__(self, writer: IO[bytes]) -> None:
        self._file = writer

    def write(self, data: bytes) -> None:
        length = struct.pack("<Q", len(data))
        self._file.write(length + _checksum(length) + data + _checksum(data))

    def flush(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    @property
    def closed(self) -> bool:
        return self._file.closed
