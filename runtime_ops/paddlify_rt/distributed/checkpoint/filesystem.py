"""Checkpoints in a folder: `.distcp` files of items, each as `torch.save` writes it, and an index of them."""

from __future__ import annotations

import dataclasses
import enum
import io
import itertools
import os
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import paddlify_rt as rt
from paddlify_rt import serialization
from paddlify_rt._core import UnsupportedError, is_tensor

from . import _index_file
from ._chunks import box_of
from ._finished import Finished
from ._index_file import _StorageInfo, _StoragePrefix
from .metadata import Metadata, StorageMeta
from .planner import LoadItemType, LoadPlan, LoadPlanner, ReadItem, SavePlan, SavePlanner, WriteItem
from .staging import BlockingAsyncStager
from .storage import StorageReader, StorageWriter, WriteResult

__all__ = ["FileSystemReader", "FileSystemWriter", "SerializationFormat"]

_DATA_SUFFIX = ".distcp"


class SerializationFormat(enum.Enum):
    TORCH_SAVE = "torch_save"
    SAFETENSORS = "safetensors"


class _Folder:
    """What the reader and the writer share."""

    path: Path

    def _move_to(self, path: Any) -> None:
        if not self.validate_checkpoint_id(path):
            raise UnsupportedError(f"{path} is not a local folder; mount or copy it, and give its path")
        self.path = Path(path)

    def _index_path(self, rank: int | None) -> Path:
        """Ranks that save without collectives have an index each."""
        return self.path / (_index_file.SUFFIX if rank is None else f"__{rank}{_index_file.SUFFIX}")

    @property
    def checkpoint_id(self) -> Path:
        return self.path

    @classmethod
    def validate_checkpoint_id(cls, checkpoint_id: Any) -> bool:
        return "://" not in os.fspath(checkpoint_id)


class FileSystemWriter(_Folder, StorageWriter, BlockingAsyncStager):
    """Writes beside the files of an earlier checkpoint, which stays whole until the index is replaced in one step.

    `thread_count`, `per_thread_copy_ahead` and `cache_staged_state_dict` only tune torch's speed.
    """

    def __init__(
        self,
        path: Any,
        single_file_per_rank: bool = True,
        sync_files: bool = True,
        thread_count: int = 1,
        per_thread_copy_ahead: int = 10_000_000,
        cache_staged_state_dict: bool = False,
        overwrite: bool = True,
        _extensions: Any = None,
        serialization_format: SerializationFormat = SerializationFormat.TORCH_SAVE,
    ) -> None:
        if _extensions or serialization_format is not SerializationFormat.TORCH_SAVE:
            raise UnsupportedError(f"cannot write {path} compressed or as safetensors; use the default format")
        BlockingAsyncStager.__init__(self, cache_staged_state_dict)
        self._move_to(path)
        self.single_file_per_rank, self.sync_files, self.overwrite = single_file_per_rank, sync_files, overwrite
        self.thread_count, self.per_thread_copy_ahead = thread_count, per_thread_copy_ahead
        self.save_id = str(uuid.uuid4())
        self._lone_rank: int | None = None

    def reset(self, checkpoint_id: Any = None) -> None:
        self._move_to(checkpoint_id or self.path)
        self.save_id = str(uuid.uuid4())

    def storage_meta(self) -> StorageMeta:
        # As text, because one release of Python cannot always unpickle the paths of another.
        return StorageMeta(str(self.path), self.save_id)

    def set_up_storage_writer(self, is_coordinator: bool, *args: Any, **kwargs: Any) -> None:
        self._lone_rank = None if kwargs.get("use_collectives", True) else kwargs["rank"]

    def prepare_local_plan(self, plan: SavePlan) -> SavePlan:
        self.path.mkdir(parents=True, exist_ok=True)
        if not self.overwrite and self._index_path(self._lone_rank).exists():
            raise RuntimeError(f"Checkpoint already exists in {self.path}, and overwrite is False")
        return plan

    def prepare_global_plan(self, plans: list[SavePlan]) -> list[SavePlan]:
        return [
            dataclasses.replace(plan, storage_data=plan.storage_data or _StoragePrefix(f"__{rank}_"))
            for rank, plan in enumerate(plans, self._lone_rank or 0)
        ]

    def _files_in_use(self) -> set[str]:
        """Those that an index names; every file, if one of the indexes cannot be read."""
        try:
            return _files_named_by(self.path.glob(f"*{_index_file.SUFFIX}"))
        except RuntimeError:
            return set(os.listdir(self.path))

    def write_data(self, plan: SavePlan, planner: SavePlanner) -> Finished:
        taken = self._files_in_use()
        names = (f"{plan.storage_data.prefix}{number}{_DATA_SUFFIX}" for number in itertools.count())
        free = (name for name in names if name not in taken)
        groups = [plan.items] if self.single_file_per_rank else [[item] for item in plan.items]
        written = (self._write_file(name, items, planner) for items, name in zip(filter(None, groups), free))
        return Finished(list(itertools.chain.from_iterable(written)))

    def _write_file(self, name: str, items: list[WriteItem], planner: SavePlanner) -> Iterator[WriteResult]:
        with open(self.path / name, "wb") as file:
            for item in items:
                data = planner.resolve_data(item)
                if not isinstance(data, io.BytesIO):
                    tensor, data = data, io.BytesIO()
                    # A copy, or all of the tensor that a view looks into would be saved.
                    serialization.save(tensor.detach().cpu().clone(), data)
                place = _StorageInfo(name, file.tell(), file.write(data.getbuffer()))
                yield WriteResult(item.index, place.length, place)
            if self.sync_files:
                _index_file.flush_to_disk(file)

    def finish(self, metadata: Metadata, results: list[list[WriteResult]]) -> None:
        metadata.storage_data = {result.index: result.storage_data for of_rank in results for result in of_rank}
        metadata.storage_meta, metadata.version = self.storage_meta(), _index_file.VERSION
        index_path = self._index_path(self._lone_rank)
        try:
            replaced = _files_named_by([index_path])
        except (FileNotFoundError, RuntimeError):
            replaced = set()
        _index_file.write(index_path, metadata, self.sync_files)
        for name in replaced - self._files_in_use():
            if name.endswith(_DATA_SUFFIX) and name == os.path.basename(name):
                (self.path / name).unlink(missing_ok=True)


def _files_named_by(index_paths: Iterable[Path]) -> set[str]:
    return {place.relative_path for path in index_paths for place in _index_file.read(path).storage_data.values()}


class FileSystemReader(_Folder, StorageReader):
    def __init__(self, path: Any, _extension_registry: Any = None) -> None:
        if _extension_registry is not None:
            raise UnsupportedError(f"cannot read {path} through extensions; save it again without them")
        self._move_to(path)
        self.storage_data: dict[Any, _StorageInfo] = {}
        self.load_id = str(uuid.uuid4())

    def reset(self, checkpoint_id: Any = None) -> None:
        self._move_to(checkpoint_id or self.path)
        self.storage_data, self.load_id = {}, str(uuid.uuid4())

    def read_metadata(self, *args: Any, **kwargs: Any) -> Metadata:
        path = self._index_path(kwargs.get("rank"))
        if not path.is_file():
            raise FileNotFoundError(f"{path} does not exist, so {self.path} is not the folder of a finished checkpoint")
        metadata = _index_file.read(path)
        metadata.storage_meta = metadata.storage_meta or StorageMeta()
        metadata.storage_meta.load_id = self.load_id
        return metadata

    def set_up_storage_reader(self, metadata: Metadata, is_coordinator: bool, *args: Any, **kwargs: Any) -> None:
        self.storage_data = metadata.storage_data

    def prepare_local_plan(self, plan: LoadPlan) -> LoadPlan:
        """Finds missing and short files now, while no rank has changed any of its tensors."""
        for item in plan.items:
            key, place = item.storage_index.fqn, self.storage_data.get(item.storage_index)
            if place is None:
                raise RuntimeError(f"the index of {self.path} lists {key}, but not the file that holds it")
            path, end = self.path / place.relative_path, place.offset + place.length
            if place.transform_descriptors:
                raise UnsupportedError(f"{path} is encoded with {place.transform_descriptors}; save it again without")
            if not path.is_file():
                raise FileNotFoundError(f"{path}, which holds {key}, is missing")
            if path.stat().st_size < end:
                raise RuntimeError(f"{path} is truncated: it has {path.stat().st_size} bytes, and {key} ends at {end}")
        return plan

    def prepare_global_plan(self, plans: list[LoadPlan]) -> list[LoadPlan]:
        return plans

    def read_data(self, plan: LoadPlan, planner: LoadPlanner) -> Finished:
        for item in plan.items:
            place = self.storage_data[item.storage_index]
            path = self.path / place.relative_path
            with open(path, "rb") as file:
                file.seek(place.offset)
                data = io.BytesIO(file.read(place.length))
            data.name = f"{item.storage_index.fqn} in {path}"  # What errors call it.
            if item.type is LoadItemType.BYTE_IO:
                planner.load_bytes(item, data)
            else:
                _read_tensor(item, data, planner)
        return Finished()


def _read_tensor(item: ReadItem, data: io.BytesIO, planner: LoadPlanner) -> None:
    stored = serialization.load(data, map_location="cpu", weights_only=True)
    ends = [offset + length for offset, length in zip(item.storage_offsets, item.lengths)]
    if not is_tensor(stored) or stored.ndim != len(ends) or any(end > size for end, size in zip(ends, stored.shape)):
        raise RuntimeError(f"{data.name} is not the tensor of size {ends} that the index describes")
    with rt.no_grad():
        target = planner.resolve_tensor(item)
        target.copy_(box_of(stored, item.storage_offsets, item.lengths))
        planner.commit_tensor(item, target)
