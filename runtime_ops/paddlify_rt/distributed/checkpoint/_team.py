"""The ranks that share one save or load. A step that fails on any of them raises on all, so none is left waiting."""

from __future__ import annotations

import inspect
import pickle
import traceback
from typing import Any, Callable

from paddlify_rt import distributed as dist

from .api import CheckpointException, Failure
from .filesystem import FileSystemReader, FileSystemWriter


class Team:
    def __init__(self, task: str, group: Any, alone: bool, coordinator: int = 0) -> None:
        self._task, self._group = task, group
        alone = alone or not dist.is_initialized()
        self.rank, self.size = (0, 1) if alone else (dist.get_rank(group), dist.get_world_size(group))
        self.coordinator = 0 if alone else coordinator
        if not (0 <= self.rank < self.size and 0 <= self.coordinator < self.size):
            raise ValueError(f"cannot {task}: this process and the coordinator must both be in the process group")
        self.is_coordinator = self.rank == self.coordinator

    def each(self, step: Callable[[], Any]) -> list[Any]:
        """Run `step` on every rank, and give all of them every result."""
        cause = None
        try:
            outcome: tuple[Any, Failure | None] = (step(), None)
        except Exception as error:
            cause = error
            outcome = (None, _failure(error, portable=self.size > 1))
        outcomes = [outcome] * self.size
        if self.size > 1:
            dist.all_gather_object(outcomes, outcome, group=self._group)
        failures = {rank: failure for rank, (_, failure) in enumerate(outcomes) if failure}
        if failures:
            raise CheckpointException(f"cannot {self._task}", failures) from cause
        return [result for result, _ in outcomes]

    def lead(self, step: Callable[[], Any]) -> Any:
        """Run `step` on the coordinator, and give every rank its result."""
        return self.each(step if self.is_coordinator else lambda: None)[self.coordinator]


def _failure(error: BaseException, portable: bool) -> Failure:
    # Frames as plain tuples, since code objects cannot be pickled.
    stack = traceback.StackSummary.from_list([tuple(frame) for frame in traceback.extract_tb(error.__traceback__)])
    if portable:
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:
            error = RuntimeError(f"{type(error).__name__}: {error}")
    return error, stack


def storage_for(given: Any, checkpoint_id: Any, kind: type[FileSystemReader | FileSystemWriter]) -> Any:
    if given is None:
        if not checkpoint_id:
            raise RuntimeError(f"give either checkpoint_id, the checkpoint's folder, or a {kind.__name__}")
        return kind(checkpoint_id)
    if checkpoint_id is not None:
        given.reset(checkpoint_id)
    return given


def describe(verb: str, storage: Any) -> str:
    return f"{verb} the checkpoint {getattr(storage, 'checkpoint_id', type(storage).__name__)}"


def takes(method: Callable[..., Any], parameter: str) -> bool:
    """Subclasses written for older releases of torch lack the newer parameters."""
    return parameter in inspect.signature(method).parameters
