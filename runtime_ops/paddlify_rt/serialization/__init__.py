"""`save` and `load` in torch's file formats, with torch absent."""

from __future__ import annotations

import contextlib
import io
import os
import pickle
from typing import IO, Any

from paddlify_rt._files import replacing
from paddlify_rt._weights import shards
from paddlify_rt._weights.containers import ZipContainer, is_zip
from paddlify_rt._weights.layout import CorruptFileError

from ._allowed import add_safe_globals, clear_safe_globals, get_safe_globals, safe_globals, unsafe_globals_in
from ._options import (
    LoadEndianness,
    get_crc32_options,
    get_default_load_endianness,
    get_default_mmap_options,
    set_crc32_options,
    set_default_load_endianness,
    set_default_mmap_options,
)
from ._pickler import Encoder
from ._storage import default_restore_location
from ._unpickler import Decoder
from ._writers import write_legacy, write_zip

__all__ = [
    "DEFAULT_PROTOCOL",
    "LoadEndianness",
    "SourceChangeWarning",
    "add_safe_globals",
    "clear_safe_globals",
    "default_restore_location",
    "get_crc32_options",
    "get_default_load_endianness",
    "get_default_mmap_options",
    "get_safe_globals",
    "get_unsafe_globals_in_checkpoint",
    "load",
    "location_tag",
    "safe_globals",
    "save",
    "set_crc32_options",
    "set_default_load_endianness",
    "set_default_mmap_options",
]

DEFAULT_PROTOCOL = 2


class SourceChangeWarning(Warning):
    """Programs name this class in warning filters."""


def location_tag(storage: Any) -> str:
    return str(storage.device)


def _is_path(f: Any) -> bool:
    return isinstance(f, (str, os.PathLike))


def _switched_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "y", "yes", "true")


def save(
    obj: Any,
    f: Any,
    pickle_module: Any = pickle,
    pickle_protocol: int = DEFAULT_PROTOCOL,
    _use_new_zipfile_serialization: bool = True,
    _disable_byteorder_record: bool = False,
) -> None:
    if not _is_path(f) and not hasattr(f, "write"):
        raise AttributeError(f"save needs a path or a binary file, but got {type(f).__name__}")
    encoder = Encoder(pickle_module, pickle_protocol, legacy=not _use_new_zipfile_serialization)
    pickled = encoder.encode(obj)
    with replacing(f) if _is_path(f) else contextlib.nullcontext(f) as file:
        if _use_new_zipfile_serialization:
            write_zip(file, pickled, encoder.storages, record_byteorder=not _disable_byteorder_record)
        else:
            write_legacy(file, pickled, encoder.storages, pickle_protocol)


def _opened(f: Any) -> contextlib.AbstractContextManager[IO[bytes]]:
    return open(f, "rb") if _is_path(f) else contextlib.nullcontext(f)


def _name_of(f: Any) -> str:
    return os.fspath(f) if _is_path(f) else str(getattr(f, "name", "the file object"))


def load(
    f: Any,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
    **pickle_load_args: Any,
) -> Any:
    """Read a checkpoint. Unless `weights_only=False`, only tensors, plain data and `safe_globals` are built.

    Beyond torch's files, it takes the index of a sharded checkpoint, or a model's folder.
    `mmap` changes when torch reads the data, not what it returns; here the data is always read at once.
    """
    if weights_only is None:
        weights_only = pickle_module is None and not _switched_on("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD")
    weights_only = weights_only or _switched_on("TORCH_FORCE_WEIGHTS_ONLY_LOAD")
    if weights_only and pickle_module is not None:
        raise RuntimeError("a pickle_module cannot be restricted, so it needs weights_only=False")
    options = {"encoding": "utf-8", **pickle_load_args}

    def read(source: Any) -> Any:
        name = _name_of(source)
        try:
            if _is_path(source) and os.path.isdir(name):
                return read(shards.file_in(name))
            if _is_path(source) and name.endswith(".index.json"):
                return shards.merge_shards(name, lambda shard: None if shards.is_index(shard) else read(shard))
            if _is_path(source) and name.endswith(".safetensors"):
                return _load_safetensors(name, map_location)
            with _opened(source) as file:
                return Decoder(name, map_location, weights_only, pickle_module or pickle, options).read(file)
        except CorruptFileError as error:
            raise RuntimeError(f"cannot load {name}: {error}") from None

    return read(f)


def _load_safetensors(path: str, map_location: Any) -> Any:
    from paddlify_rt.third_party.safetensors import load_file

    if callable(map_location) or isinstance(map_location, dict):
        raise RuntimeError(f"cannot load {path}: map_location must be a device for a safetensors file")
    return load_file(path, "cpu" if map_location is None else map_location)


def get_unsafe_globals_in_checkpoint(f: Any) -> list[str]:
    """The classes and functions that a checkpoint names and that `load` would refuse. Nothing is run."""
    with _opened(f) as file:
        if not is_zip(file):
            raise ValueError(f"{_name_of(f)} is not a checkpoint in the zip format")
        try:
            return unsafe_globals_in(io.BytesIO(ZipContainer(file).pickled))
        except CorruptFileError as error:
            raise RuntimeError(f"cannot read {_name_of(f)}: {error}") from None
