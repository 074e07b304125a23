"""The `.metadata` file: a pickle under torch's names, which is read without running any code that it names."""

from __future__ import annotations

import enum
import os
import pathlib
import pickle
from dataclasses import dataclass, is_dataclass
from typing import IO, Any

from paddlify_rt._core import UnsupportedError
from paddlify_rt._files import replacing
from paddlify_rt.serialization._pickler import Encoder
from paddlify_rt.serialization._unpickler import WeightsOnlyUnpickler

from . import metadata as _metadata
from . import planner as _planner
from .metadata import Metadata

VERSION = "1.0.0"
SUFFIX = ".metadata"


@dataclass
class _StorageInfo:
    """Where in the folder one item lies."""

    relative_path: str
    offset: int
    length: int
    transform_descriptors: Any = None


_StorageInfo.__module__ = f"{__package__}.filesystem"  # Its home in torch, and so its name in the file.


@dataclass
class _StoragePrefix:
    """How the names of one rank's files begin."""

    prefix: str


def _enum_member(kind: Any, name: str) -> Any:
    """Some releases of Python 3.11 pickle a member of an enumeration as a call to `getattr`."""
    if not isinstance(kind, enum.EnumMeta):
        raise pickle.UnpicklingError(f"it reads the attribute {name!r} of {kind!r}")
    return kind.__members__[name]


def _records() -> dict[str, type]:
    """The classes of an index, under each name that a release of torch has given them."""
    homes: dict[str, type] = {"filesystem._StorageInfo": _StorageInfo, "filesystem._StoragePrefix": _StoragePrefix}
    for home, module in (("metadata", _metadata), ("planner", _planner)):
        for name, value in vars(module).items():
            if is_dataclass(value) or isinstance(value, enum.EnumMeta):
                homes[f"{home}.{name}"] = value  # type: ignore[assignment]
    packages = ("torch.distributed.checkpoint", "torch.distributed._shard.checkpoint")
    sharded = "torch.distributed._shard.sharded_tensor.metadata"
    return {
        **{f"{package}.{name}": kind for package in packages for name, kind in homes.items()},
        f"{sharded}.TensorProperties": _metadata.TensorProperties,
        f"{sharded}.MEM_FORMAT_ENCODING": _metadata._MEM_FORMAT_ENCODING,
    }


_PATHS = {
    f"{module}.{system}Path": getattr(pathlib, f"Pure{system}Path")
    for module in ("pathlib", "pathlib._local")
    for system in ("Posix", "Windows")
}


class _IndexUnpickler(WeightsOnlyUnpickler):
    def __init__(self, file: IO[bytes], source: str) -> None:
        super().__init__(file, source)
        records = _records()
        self.allowed.update({**records, **_PATHS, "builtins.getattr": _enum_member})
        self.stateful.update(filter(is_dataclass, records.values()))

    def refusal(self, what: str) -> pickle.UnpicklingError:
        return pickle.UnpicklingError(f"it {what}. If you trust the file, allow that with add_safe_globals([...])")


def read(path: pathlib.Path) -> Metadata:
    with open(path, "rb") as file:
        try:
            index = _IndexUnpickler(file, str(path)).load()
        except EOFError:
            raise RuntimeError(f"cannot read {path}: the file is truncated") from None
        except Exception as error:  # A damaged pickle can fail in any way.
            raise RuntimeError(f"cannot read {path}, which is damaged or not an index: {error}") from None
    if not isinstance(index, Metadata) or not isinstance(index.storage_data, dict):
        raise RuntimeError(f"cannot read {path}: it is not the index of a checkpoint")
    if str(index.version or VERSION).partition(".")[0] != VERSION.partition(".")[0]:
        raise UnsupportedError(f"{path} has the format version {index.version}, and the runtime reads {VERSION}")
    for place in index.storage_data.values():
        _check_place(path, place)
    return index


def _check_place(path: pathlib.Path, place: Any) -> None:
    fields = [getattr(place, name, None) for name in ("relative_path", "offset", "length")]
    if not all(map(isinstance, (place, *fields), (_StorageInfo, str, int, int))) or min(place.offset, place.length) < 0:
        raise RuntimeError(f"cannot read {path}: {fields} is not a file's name, an offset and a length")
    # Only the spelling is checked: download caches fill a folder with links to files elsewhere.
    name = pathlib.PureWindowsPath(place.relative_path)  # This kind knows both separators, and drives.
    if name.anchor or ".." in name.parts:
        raise RuntimeError(f"cannot read {path}: it names {place.relative_path}, which is outside its folder")


def write(path: pathlib.Path, index: Metadata, sync: bool) -> None:
    pickled = Encoder(pickle, 2, legacy=False).encode(index)
    with replacing(path) as file:
        file.write(pickled)
        if sync:
            flush_to_disk(file)
    if sync and os.name == "posix":  # The new name must be on disk before the old data is deleted.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        except OSError:  # Some network file systems cannot sync a folder.
            pass
        finally:
            os.close(folder)


def flush_to_disk(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
