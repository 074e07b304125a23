"""The file that `jit.save` and `export.save` write: a zip of Paddle Inference's files, with a manifest."""

from __future__ import annotations

import contextlib
import json
import os
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._core import UnsupportedError
from .._files import replacing

FORMAT_VERSION = 1
STEM = "model"
PICKLED_MODULE = "module.pt"
_MANIFEST = "paddlify.json"
_EXTRA = "extra/"
# Only these are ever written out again, whatever an archive holds.
_FILES = (f"{STEM}.json", f"{STEM}.pdiparams", f"{STEM}.pdiparams.info", PICKLED_MODULE)


@dataclass
class Archive:
    manifest: dict[str, Any]
    files: dict[str, bytes]
    extras: dict[str, bytes] = field(default_factory=dict)

    @staticmethod
    def read_folder(folder: str) -> dict[str, bytes]:
        return {name: Path(folder, name).read_bytes() for name in _FILES if Path(folder, name).exists()}

    def write(self, target: Any, extras: dict[str, Any] | None) -> None:
        is_path = isinstance(target, (str, os.PathLike))
        with (
            replacing(target) if is_path else contextlib.nullcontext(target) as file,
            zipfile.ZipFile(file, "w") as zip_,
        ):
            zip_.writestr(_MANIFEST, json.dumps({"version": FORMAT_VERSION, **self.manifest}, indent=1))
            for name, data in {**self.files, **{_EXTRA + name: each for name, each in (extras or {}).items()}}.items():
                zip_.writestr(name, data)

    @classmethod
    def read(cls, source: Any) -> Archive:
        name = (
            os.fspath(source) if isinstance(source, (str, os.PathLike)) else getattr(source, "name", "the file object")
        )
        try:
            with zipfile.ZipFile(source) as zip_:
                names = zip_.namelist()
                if _MANIFEST not in names:
                    raise UnsupportedError(
                        f"{name} was not saved by converted code. TorchScript and torch's exported programs cannot be "
                        "read: convert the model's source, and load its state_dict"
                    )
                manifest = json.loads(zip_.read(_MANIFEST))
                if manifest["version"] > FORMAT_VERSION:
                    raise UnsupportedError(f"{name} has the format version {manifest['version']}; upgrade paddlify")
                extras = {each.removeprefix(_EXTRA): zip_.read(each) for each in names if each.startswith(_EXTRA)}
                return cls(manifest, {each: zip_.read(each) for each in _FILES if each in names}, extras)
        except (zipfile.BadZipFile, EOFError, ValueError, KeyError, TypeError) as error:
            raise RuntimeError(f"cannot load {name}: the file is truncated, or is no saved model ({error})") from None
