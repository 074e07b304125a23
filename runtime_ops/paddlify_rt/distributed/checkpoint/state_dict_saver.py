"""Saving a checkpoint, at once or in the background."""

from __future__ import annotations

import enum
import functools
import threading
import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from paddlify_rt import distributed as dist

from ._finished import Finished
from ._team import Team, describe, storage_for, takes
from .default_planner import DefaultSavePlanner
from .filesystem import FileSystemWriter
from .metadata import STATE_DICT_TYPE, Metadata
from .planner import SavePlan, SavePlanner
from .staging import AsyncStager, BlockingAsyncStager
from .stateful import Stateful
from .storage import StorageWriter, WriteResult

__all__ = ["AsyncCheckpointerType", "AsyncSaveResponse", "async_save", "save", "save_state_dict"]

_THREAD_NAME = "paddlify-checkpoint"


class AsyncCheckpointerType(enum.Enum):
    THREAD = "thread"
    PROCESS = "process"


@dataclass
class AsyncSaveResponse:
    staging_completion: Future[None]
    upload_completion: Future[Metadata]


class _Save:
    """One rank's part in one save."""

    def __init__(self, state: STATE_DICT_TYPE, writer: StorageWriter, planner: SavePlanner | None, team: Team) -> None:
        self._state, self._writer, self._planner, self._team = state, writer, planner or DefaultSavePlanner(), team

    def run(self, use_collectives: bool = True) -> Metadata:
        team = self._team
        if not use_collectives:
            team.each(self._run_alone)
            return self._metadata
        offers = team.each(lambda: self._offer(use_collectives=True))
        plan = team.lead(lambda: self._share_out(offers))[team.rank]
        results = team.each(lambda: self._write(plan))
        return team.lead(lambda: self._finish(results))

    def _run_alone(self) -> None:
        (plan,) = self._share_out([self._offer(use_collectives=False)])
        self._finish([self._write(plan)])

    def _offer(self, use_collectives: bool) -> SavePlan:
        planner, writer, leads = self._planner, self._writer, self._team.is_coordinator
        meta = {"storage_meta": writer.storage_meta()} if takes(planner.set_up_planner, "storage_meta") else {}
        planner.set_up_planner(self._state, is_coordinator=leads, **meta)
        options = {"rank": self._team.rank, "use_collectives": use_collectives}
        writer.set_up_storage_writer(leads, **(options if takes(writer.set_up_storage_writer, "kwargs") else {}))
        return writer.prepare_local_plan(planner.create_local_plan())

    def _share_out(self, offers: list[SavePlan]) -> list[SavePlan]:
        plans, self._metadata = self._planner.create_global_plan(offers)
        return self._writer.prepare_global_plan(plans)

    def _write(self, plan: SavePlan) -> list[WriteResult]:
        return self._writer.write_data(self._planner.finish_plan(plan), self._planner).wait()

    def _finish(self, results: list[list[WriteResult]]) -> Metadata:
        self._writer.finish(metadata=self._metadata, results=results)
        return self._metadata


def _plain_state(state_dict: STATE_DICT_TYPE) -> STATE_DICT_TYPE:
    return {key: value.state_dict() if isinstance(value, Stateful) else value for key, value in state_dict.items()}


@functools.cache
def _background() -> ThreadPoolExecutor:
    """One thread, so that saves finish in the order in which they began. Python waits for it at exit."""
    return ThreadPoolExecutor(1, thread_name_prefix=_THREAD_NAME)


def _await_background() -> None:
    """A save that is still being written may be to the same folder. A future's callback must not wait for itself."""
    if _background.cache_info().currsize and not threading.current_thread().name.startswith(_THREAD_NAME):
        _background().submit(lambda: None).result()


@functools.lru_cache(maxsize=1)
def _background_group(world: Any) -> Any:
    """A twin of the default group, so that the messages of a save cannot mix with those of training."""
    return dist.new_group(backend="gloo")


def save(
    state_dict: STATE_DICT_TYPE,
    *,
    checkpoint_id: Any = None,
    storage_writer: StorageWriter | None = None,
    planner: SavePlanner | None = None,
    process_group: Any = None,
    no_dist: bool = False,
    use_collectives: bool = True,
) -> Metadata:
    _await_background()
    writer = storage_for(storage_writer, checkpoint_id, FileSystemWriter)
    team = Team(describe("save", writer), process_group, no_dist)
    return _Save(_plain_state(state_dict), writer, planner, team).run(use_collectives)


def save_state_dict(
    state_dict: STATE_DICT_TYPE,
    storage_writer: StorageWriter,
    process_group: Any = None,
    coordinator_rank: int = 0,
    no_dist: bool = False,
    planner: SavePlanner | None = None,
) -> Metadata:
    warnings.warn("save_state_dict is deprecated: call save", FutureWarning, stacklevel=2)
    _await_background()
    storage_writer.reset()
    team = Team(describe("save", storage_writer), process_group, no_dist, coordinator_rank)
    return _Save(state_dict, storage_writer, planner, team).run()


def async_save(
    state_dict: STATE_DICT_TYPE,
    *,
    checkpoint_id: Any = None,
    storage_writer: StorageWriter | None = None,
    planner: SavePlanner | None = None,
    process_group: Any = None,
    async_checkpointer_type: AsyncCheckpointerType = AsyncCheckpointerType.THREAD,
    async_stager: AsyncStager | None = None,
    no_dist: bool = False,
    use_collectives: bool = True,
) -> Future[Metadata] | AsyncSaveResponse:
    """Copy the state now and write it on a thread, for either `async_checkpointer_type`."""
    if not no_dist and dist.is_initialized() and dist.get_world_size() > 1:
        world = dist.group.WORLD
        process_group = _background_group(world) if process_group in (None, world) else process_group
    team = Team(f"save the checkpoint {checkpoint_id or getattr(storage_writer, 'path', '')}", process_group, no_dist)
    stager = async_stager or (storage_writer if isinstance(storage_writer, AsyncStager) else BlockingAsyncStager())
    staged = stager.stage(_plain_state(state_dict))
    state = staged.result() if isinstance(staged, Future) else staged

    def write() -> Metadata:
        # The writer is moved only now, since an earlier save may have been using it.
        writer = storage_for(storage_writer, checkpoint_id, FileSystemWriter)
        return _Save(state, writer, planner, team).run(use_collectives)

    written = _background().submit(write)
    return AsyncSaveResponse(Finished(), written) if isinstance(staged, Future) else written
