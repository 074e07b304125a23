"""Checkpoints in several files, with an index that says which file holds each tensor."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Callable

from .layout import CorruptFileError

_INDEXES = ("*.safetensors.index.json", "*.index.json")
_SINGLE_FILES = ("model.safetensors", "pytorch_model.bin", "diffusion_pytorch_model.safetensors")


def file_in(folder: str) -> str:
    """The index, or the one weights file, of a model's folder."""
    for pattern in (*_INDEXES, *_SINGLE_FILES):
        found = sorted(Path(folder).glob(pattern))
        if len(found) > 1:
            raise CorruptFileError(f"the folder has several indexes; name one of {[each.name for each in found]}")
        if found:
            return str(found[0])
    if os.path.exists(os.path.join(folder, ".metadata")):
        raise CorruptFileError(
            "it is a distributed checkpoint; make one file of it with format_utils.dcp_to_torch_save"
        )
    raise CorruptFileError(f"the folder has no *.index.json, and none of {', '.join(_SINGLE_FILES)}")


def is_index(path: str) -> bool:
    return path.endswith(".json")


def merge_shards(index: str, read: Callable[[str], Any]) -> dict[str, Any]:
    """All tensors of a sharded checkpoint. `read` gives those of one file."""
    try:
        with open(index, encoding="utf-8-sig") as file:
            homes = dict(json.load(file)["weight_map"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise CorruptFileError(f"it is not the index of a sharded checkpoint ({error!r})") from None
    shards: dict[str, Any] = {}
    for name, shard in homes.items():
        if not isinstance(shard, str) or os.path.isabs(shard) or ".." in Path(shard).parts:
            raise CorruptFileError(f"the shard {shard!r} lies outside the folder of the index")
        if shard not in shards:
            if not os.path.isfile(path := os.path.join(os.path.dirname(index), shard)):
                raise CorruptFileError(f"its shard {shard} is missing")
            shards[shard] = read(path)
        if not isinstance(shards[shard], Mapping) or name not in shards[shard]:
            raise CorruptFileError(f"its shard {shard} lacks {name}")
    unlisted = {name: value for shard in shards.values() for name, value in shard.items() if name not in homes}
    return {**{name: shards[shard][name] for name, shard in homes.items()}, **unlisted}
