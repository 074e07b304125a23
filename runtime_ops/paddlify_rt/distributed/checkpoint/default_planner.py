"""The planners that `save` and `load` use unless they are given others."""

from __future__ import annotations

import dataclasses
import io
from collections.abc import Iterator
from typing import Any

import paddlify_rt as rt
from paddlify_rt import serialization
from paddlify_rt._core import Tensor, is_tensor

from . import _nesting
from ._chunks import box_of, tiling
from .metadata import (
    STATE_DICT_TYPE,
    BytesStorageMetadata,
    ChunkStorageMetadata,
    Metadata,
    MetadataIndex,
    StorageMeta,
    TensorProperties,
    TensorStorageMetadata,
)
from .planner import (
    LoadItemType,
    LoadPlan,
    LoadPlanner,
    ReadItem,
    SavePlan,
    SavePlanner,
    TensorWriteData,
    WriteItem,
    WriteItemType,
)

__all__ = [
    "DefaultLoadPlanner",
    "DefaultSavePlanner",
    "_EmptyStateDictLoadPlanner",
    "create_default_global_save_plan",
    "create_default_local_load_plan",
    "create_default_local_save_plan",
]


def _write_item(key: str, value: Any) -> WriteItem:
    if not is_tensor(value):
        return WriteItem(MetadataIndex(key), WriteItemType.BYTE_IO)
    size, origin = rt.Size(value.shape), rt.Size([0] * value.ndim)
    data = TensorWriteData(ChunkStorageMetadata(origin, size), TensorProperties.create_from_tensor(value), size)
    return WriteItem(MetadataIndex(key, origin), WriteItemType.TENSOR, tensor_data=data)


def create_default_local_save_plan(state_dict: STATE_DICT_TYPE, is_coordinator: bool) -> SavePlan:
    """Every rank offers all that it has, the coordinator or not."""
    return SavePlan([_write_item(key, value) for key, value in state_dict.items()])


def create_default_global_save_plan(
    all_plans: list[SavePlan], rewrite_index_hints: bool = True
) -> tuple[list[SavePlan], Metadata]:
    entries: dict[str, Any] = {}

    def enter(item: WriteItem) -> WriteItem:
        key, data = item.index.fqn, item.tensor_data
        if key in entries and item.type is not WriteItemType.SHARD:
            raise ValueError(f"the ranks hold different kinds of value under the key {key}")
        if data is None:
            entries[key] = BytesStorageMetadata()
            return item
        chunks = entries.setdefault(key, TensorStorageMetadata(data.properties, data.size, [])).chunks
        chunks.append(data.chunk)
        index = dataclasses.replace(item.index, index=len(chunks) - 1) if rewrite_index_hints else item.index
        return dataclasses.replace(item, index=index)

    return [dataclasses.replace(plan, items=list(map(enter, plan.items))) for plan in all_plans], Metadata(entries)


def _one_writer_each(plans: list[SavePlan], lowest_rank: bool) -> list[SavePlan]:
    """Ranks may differ in a value that they share, such as BatchNorm's statistics, so the choice must be torch's."""
    offers: dict[MetadataIndex, dict[int, WriteItem]] = {}
    for rank, plan in enumerate(plans):
        for item in plan.items:
            offers.setdefault(item.index, {})[rank] = item
    load = [0] * len(plans)
    writers = {}
    for index, by_rank in offers.items():
        writers[index] = rank = min(by_rank) if lowest_rank else min(by_rank, key=load.__getitem__)
        load[rank] += by_rank[max(by_rank)].tensor_storage_size() or 1
    return [
        dataclasses.replace(plan, items=[item for item in plan.items if writers[item.index] == rank])
        for rank, plan in enumerate(plans)
    ]


class DefaultSavePlanner(SavePlanner):
    """The options for sharded tensors, of which there are none here, and for caching plans change no result."""

    def __init__(
        self,
        flatten_state_dict: bool = True,
        flatten_sharded_tensors: bool = True,
        dedup_replicated_tensors: bool | None = None,
        dedup_save_to_lowest_rank: bool = False,
        enable_plan_caching: bool = False,
    ) -> None:
        self.flatten_state_dict = flatten_state_dict
        self.flatten_sharded_tensors = flatten_sharded_tensors
        self.dedup_save_to_lowest_rank = dedup_save_to_lowest_rank
        self.mappings: dict[str, _nesting.Path] = {}

    def set_up_planner(
        self, state_dict: STATE_DICT_TYPE, storage_meta: StorageMeta | None = None, is_coordinator: bool = False
    ) -> None:
        self.is_coordinator = is_coordinator
        self.state_dict, self.mappings = _nesting.flatten(state_dict) if self.flatten_state_dict else (state_dict, {})

    def create_local_plan(self) -> SavePlan:
        items = create_default_local_save_plan(self.state_dict, self.is_coordinator).items
        self.plan = SavePlan(items, planner_data=self.mappings if self.flatten_state_dict else None)
        return self.plan

    def create_global_plan(self, all_plans: list[SavePlan]) -> tuple[list[SavePlan], Metadata]:
        plans = _one_writer_each(all_plans, self.dedup_save_to_lowest_rank)
        self.global_plan, self.metadata = create_default_global_save_plan(plans)
        if self.flatten_state_dict:
            self.metadata.planner_data = {key: path for plan in plans[::-1] for key, path in plan.planner_data.items()}
        return self.global_plan, self.metadata

    def finish_plan(self, new_plan: SavePlan) -> SavePlan:
        self.plan = new_plan
        return new_plan

    def resolve_data(self, write_item: WriteItem) -> Tensor | io.BytesIO:
        return self.transform_object(write_item, self.lookup_object(write_item.index))

    def lookup_object(self, index: MetadataIndex) -> Any:
        return self.state_dict[index.fqn]

    def transform_object(self, write_item: WriteItem, object: Any) -> Any:
        if write_item.type is not WriteItemType.BYTE_IO:
            return object
        saved = io.BytesIO()
        serialization.save(object, saved)
        return saved


def _read_items(key: str, value: Any, stored: Any) -> Iterator[ReadItem]:
    if isinstance(stored, BytesStorageMetadata):
        index, nothing = MetadataIndex(key), rt.Size([0])
        yield ReadItem(LoadItemType.BYTE_IO, index, nothing, index, nothing, nothing)
        return
    if not is_tensor(value):
        raise ValueError(f"{key} is stored as a tensor, but the state to fill has a {type(value).__name__} there")
    if tuple(stored.size) != tuple(value.shape):
        raise ValueError(f"Size mismatch for {key}: it is stored as {list(stored.size)}, not {list(value.shape)}")
    origin = rt.Size([0] * value.ndim)
    for chunk in tiling(key, stored):
        source = MetadataIndex(key, chunk.offsets)
        yield ReadItem(LoadItemType.TENSOR, MetadataIndex(key, origin), chunk.offsets, source, origin, chunk.sizes)


def create_default_local_load_plan(state_dict: STATE_DICT_TYPE, metadata: Metadata, strict: bool = True) -> LoadPlan:
    stored = metadata.state_dict_metadata
    missing = [key for key in state_dict if key not in stored]
    if strict and missing:
        more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise RuntimeError(
            f"Missing key in checkpoint: {missing[0]}{more}. "
            "To load the rest, pass planner=DefaultLoadPlanner(allow_partial_load=True)"
        )
    present = [key for key in state_dict if key in stored]
    return LoadPlan([item for key in present for item in _read_items(key, state_dict[key], stored[key])])


class DefaultLoadPlanner(LoadPlanner):
    def __init__(
        self, flatten_state_dict: bool = True, flatten_sharded_tensors: bool = True, allow_partial_load: bool = False
    ) -> None:
        self.flatten_state_dict = flatten_state_dict
        self.flatten_sharded_tensors = flatten_sharded_tensors
        self.allow_partial_load = allow_partial_load
        self.original_state_dict: STATE_DICT_TYPE = {}
        self.mappings: dict[str, _nesting.Path] = {}

    def set_up_planner(self, state_dict: STATE_DICT_TYPE, metadata: Any = None, is_coordinator: bool = False) -> None:
        self.original_state_dict, self.metadata, self.is_coordinator = state_dict, metadata, is_coordinator
        self.state_dict, self.mappings = _nesting.flatten(state_dict) if self.flatten_state_dict else (state_dict, {})

    def create_local_plan(self) -> LoadPlan:
        unclaimed = self.metadata.state_dict_metadata.keys() - self.state_dict.keys()
        if self.flatten_state_dict and unclaimed:
            values, paths = _nesting.flatten(self.original_state_dict, plain_mappings=False)
            if not unclaimed.isdisjoint(values):  # The checkpoint is from torch 2.3 or earlier.
                self.state_dict, self.mappings = values, paths
        return create_default_local_load_plan(self.state_dict, self.metadata, not self.allow_partial_load)

    def create_global_plan(self, global_plan: list[LoadPlan]) -> list[LoadPlan]:
        return global_plan

    def finish_plan(self, new_plan: LoadPlan) -> LoadPlan:
        return new_plan

    def load_bytes(self, read_item: ReadItem, value: io.BytesIO) -> None:
        key = read_item.dest_index.fqn
        # Programs keep any object here. One that asks only for tensors must not have code run for it.
        loaded = serialization.load(value, weights_only=is_tensor(self.state_dict.get(key)))
        if self.flatten_state_dict:
            _nesting.put(self.original_state_dict, self.mappings[key], loaded)
        else:
            self.state_dict[key] = loaded

    def resolve_tensor(self, read_item: ReadItem) -> Tensor:
        return self.transform_tensor(read_item, self.lookup_tensor(read_item.dest_index))

    def lookup_tensor(self, index: MetadataIndex) -> Tensor:
        return self.state_dict[index.fqn]

    def transform_tensor(self, read_item: ReadItem, tensor: Tensor) -> Tensor:
        return box_of(tensor, read_item.dest_offsets, read_item.lengths)

    def commit_tensor(self, read_item: ReadItem, tensor: Tensor) -> None:
        """Nothing is left to do, because the data was read into the program's own tensor."""


class _EmptyStateDictLoadPlanner(DefaultLoadPlanner):
    """Fills an empty dictionary with all that is stored, or with what lies under `keys`."""

    def __init__(self, keys: Any = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.keys = keys

    def set_up_planner(self, state_dict: STATE_DICT_TYPE, metadata: Any = None, is_coordinator: bool = False) -> None:
        if state_dict:
            raise ValueError("this planner builds the state itself, so it needs an empty dictionary")
        for key, stored in metadata.state_dict_metadata.items():
            path = (metadata.planner_data or {}).get(key, (key,))
            prefixes = (".".join(map(str, path[: depth + 1])) for depth in range(len(path)))
            if self.keys is None or any(prefix in self.keys for prefix in prefixes):
                holds_tensor = isinstance(stored, TensorStorageMetadata)
                blank = rt.empty(stored.size, dtype=stored.properties.dtype) if holds_tensor else None
                _nesting.put(state_dict, path, blank)
        super().set_up_planner(state_dict, metadata, is_coordinator)
