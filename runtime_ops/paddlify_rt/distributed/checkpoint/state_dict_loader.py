"""Loading a checkpoint into state that already has the right shapes."""

from __future__ import annotations

import contextlib
import warnings
from typing import Any

from ._team import Team, describe, storage_for, takes
from .default_planner import DefaultLoadPlanner
from .filesystem import FileSystemReader
from .metadata import STATE_DICT_TYPE, Metadata
from .planner import LoadPlan, LoadPlanner
from .stateful import Stateful
from .storage import StorageReader

# Scripts that merge a sharded checkpoint import the private name.
__all__ = ["_load_state_dict", "load", "load_state_dict"]


def _read_index(reader: StorageReader, rank: int) -> tuple[Metadata, bool]:
    """The index, and whether it is common to all ranks."""
    try:
        return reader.read_metadata(), True
    except FileNotFoundError:
        if takes(reader.read_metadata, "kwargs"):
            with contextlib.suppress(FileNotFoundError):
                return reader.read_metadata(rank=rank), False
        raise


def _fill(state: STATE_DICT_TYPE, reader: StorageReader, planner: LoadPlanner, team: Team) -> None:
    def ask() -> LoadPlan:
        metadata, common = _read_index(reader, team.rank)
        planner.set_up_planner(state, metadata, team.is_coordinator)
        options = (
            {"rank": team.rank, "use_collectives": common} if takes(reader.set_up_storage_reader, "kwargs") else {}
        )
        reader.set_up_storage_reader(metadata, team.is_coordinator, **options)
        return reader.prepare_local_plan(planner.create_local_plan())

    requests = team.each(ask)
    plan = team.lead(lambda: reader.prepare_global_plan(planner.create_global_plan(requests)))[team.rank]
    team.each(lambda: reader.read_data(planner.finish_plan(plan), planner).wait())


def load(
    state_dict: STATE_DICT_TYPE,
    *,
    checkpoint_id: Any = None,
    storage_reader: StorageReader | None = None,
    planner: LoadPlanner | None = None,
    process_group: Any = None,
    no_dist: bool = False,
) -> None:
    reader = storage_for(storage_reader, checkpoint_id, FileSystemReader)
    team = Team(describe("load", reader), process_group, no_dist)
    # Sorted, because an object's own methods may run collectives, which every rank must meet in one order.
    given = {key: state_dict[key] for key in sorted(state_dict)}
    plain = {key: value.state_dict() if isinstance(value, Stateful) else value for key, value in given.items()}
    _fill(plain, reader, planner or DefaultLoadPlanner(), team)
    for key, value in given.items():
        if isinstance(value, Stateful):
            value.load_state_dict(plain[key])
        else:
            state_dict[key] = plain[key]


def load_state_dict(
    state_dict: STATE_DICT_TYPE,
    storage_reader: StorageReader,
    process_group: Any = None,
    coordinator_rank: int = 0,
    no_dist: bool = False,
    planner: LoadPlanner | None = None,
) -> None:
    warnings.warn("load_state_dict is deprecated: call load", FutureWarning, stacklevel=2)
    _load_state_dict(state_dict, storage_reader, process_group, coordinator_rank, no_dist, planner)


def _load_state_dict(
    state_dict: STATE_DICT_TYPE,
    storage_reader: StorageReader,
    process_group: Any = None,
    coordinator_rank: int = 0,
    no_dist: bool = False,
    planner: LoadPlanner | None = None,
) -> None:
    team = Team(describe("load", storage_reader), process_group, no_dist, coordinator_rank)
    _fill(state_dict, storage_reader, planner or DefaultLoadPlanner(), team)
