"""The handle of communication that may not have ended yet."""

from __future__ import annotations

import concurrent.futures
import contextlib
import threading
from datetime import timedelta
from typing import Any, Callable

import paddle

from paddlify_rt._core import Tensor
from paddlify_rt.futures import Future

from ._errors import DistBackendError

__all__ = ["Work"]

_thread = threading.local()


def _unfinished() -> list[Work]:
    return vars(_thread).setdefault("works", [])


def finish_arrived() -> None:
    """Programs may skip `wait` and rely on a later barrier."""
    for work in list(_unfinished()):
        work._advance(False)
    _unfinished()[:] = [work for work in _unfinished() if work._finish is not None]


class Work:
    """Other threads only fill private buffers. `finish` then writes the results, in a thread of the program."""

    def __init__(
        self,
        arrival: concurrent.futures.Future[Any],
        finish: Callable[[], list[Tensor]],
        timeout: timedelta | None = None,
        source: Callable[[], int] | None = None,
    ) -> None:
        self._arrival, self._timeout, self._source = arrival, timeout, source
        self._finish: Callable[[], list[Tensor]] | None = finish
        self._future: Future[list[Tensor]] = Future()
        self._future._advance = self._advance
        _unfinished().append(self)
        self._advance(False)

    def wait(self, timeout: timedelta | None = None) -> bool:
        self._advance(True, timeout)
        finish_arrived()
        self._future.wait()
        return True

    def synchronize(self) -> None:
        self.wait()

    def is_completed(self) -> bool:
        return self._future.done()

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> BaseException | None:
        return self._future._error if self.is_completed() else None

    def get_future(self) -> Future[list[Tensor]]:
        return self._future

    def result(self) -> list[Tensor]:
        self._advance(False)
        return self._future.value()

    def source_rank(self) -> int:
        if not self.is_completed() or self._source is None:
            raise RuntimeError("only a receive that has ended has a source")
        return self._source()

    _source_rank = source_rank

    def _advance(self, block: bool, timeout: timedelta | None = None) -> None:
        if self._finish is None or not (block or self._arrival.done()):
            return
        limit = timeout or self._timeout
        with contextlib.suppress(concurrent.futures.TimeoutError):
            self._arrival.exception(None if limit is None else limit.total_seconds())
        late = DistBackendError(f"timed out after {limit} waiting for another rank")
        if not self._arrival.cancel() and not self._arrival.done():
            raise late
        finish, self._finish = self._finish, None
        # Without this cycle, the tensors are freed as soon as the program drops the handle.
        self._future._advance = lambda block: None
        if self in _unfinished():
            _unfinished().remove(self)
        try:
            if self._arrival.cancelled():
                raise late
            self._arrival.result()
            with paddle.no_grad():
                results = finish()
        except Exception as error:
            self._future.set_exception(error)
        else:
            self._future.set_result(results)


def conclude(work: Work, async_op: bool) -> Work | None:
    if async_op:
        return work
    work.wait()
    return None
