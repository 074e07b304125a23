"""Process-wide options for saving and loading."""

from __future__ import annotations

import contextlib
import enum
import mmap
import sys
import types

from paddlify_rt._core import UnsupportedError


class LoadEndianness(enum.Enum):
    NATIVE = 1
    LITTLE = 2
    BIG = 3


_options = types.SimpleNamespace(endianness=None, crc32=True)


def get_default_load_endianness() -> LoadEndianness | None:
    return _options.endianness


def set_default_load_endianness(endianness: LoadEndianness | None) -> None:
    if endianness is not None and not isinstance(endianness, LoadEndianness):
        raise TypeError(f"expected a LoadEndianness or None, but got {endianness!r}")
    _options.endianness = endianness


def assumed_byteorder() -> str:
    """For a file that does not state its own."""
    return {LoadEndianness.NATIVE: sys.byteorder, LoadEndianness.BIG: "big"}.get(_options.endianness, "little")


def get_crc32_options() -> bool:
    return _options.crc32


def set_crc32_options(compute_crc32: bool) -> None:
    """Leaving checksums out only saves time, so they are written either way."""
    _options.crc32 = compute_crc32


def get_default_mmap_options() -> int:
    return mmap.MAP_PRIVATE


def set_default_mmap_options(flags: int) -> contextlib.AbstractContextManager[None]:
    if flags == mmap.MAP_SHARED:
        raise UnsupportedError("loaded tensors are copies, so writes to them cannot reach the file as MAP_SHARED asks")
    if flags != mmap.MAP_PRIVATE:
        raise ValueError(f"flags must be mmap.MAP_PRIVATE or mmap.MAP_SHARED, but got {flags!r}")
    return contextlib.nullcontext()
