"""The loader's side of its worker processes: start them, exchange messages, notice deaths, stop them."""

from __future__ import annotations

import contextlib
import os
import time
import weakref
from collections.abc import Iterable
from multiprocessing.connection import Connection, wait
from typing import Any, Callable, NoReturn

from ._fetch import Source
from ._transport import ByValue, encode, receive
from .worker import _Message, _serve

_GRACE_SECONDS = 5.0


def _stop(owner: int, processes: list[Any], connections: list[Connection]) -> None:
    if os.getpid() != owner:  # A forked child has a copy of this pool, but the workers are not its own.
        return
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.send_bytes(b"")  # The request to stop.
    deadline = time.monotonic() + _GRACE_SECONDS
    for process in processes:
        process.join(max(0.0, deadline - time.monotonic()))
        if process.is_alive():
            process.kill()
            process.join()
    for connection in connections:
        connection.close()


class WorkerPool:
    def __init__(
        self, context: Any, count: int, source: Source, init_fn: Callable[[int], Any] | None, base_seed: int
    ) -> None:
        self.processes: list[Any] = []
        self._connections: list[Connection] = []
        # Runs once: when called, when the pool is collected, or at exit.
        self.stop = weakref.finalize(self, _stop, os.getpid(), self.processes, self._connections)
        try:
            for worker_id in range(count):
                ours, theirs = context.Pipe()
                with theirs:
                    arguments = (theirs, ByValue((source, init_fn)), base_seed, worker_id, count)
                    process = context.Process(target=_serve, args=arguments, daemon=True)
                    process.start()
                self.processes.append(process)
                self._connections.append(ours)
        except BaseException:
            self.stop()
            raise

    def request(self, worker_id: int, kind: _Message, keys: Any = None) -> None:
        # A dead worker is reported when its reply is awaited, after the batches that it did finish.
        with contextlib.suppress(ConnectionError):
            self._connections[worker_id].send_bytes(encode((kind, keys)))

    def reply(self, worker_ids: Iterable[int], timeout: float) -> tuple[int, _Message, Any]:
        """The next reply of any of these workers. A timeout of 0 waits without limit."""
        if not self.stop.alive:
            raise RuntimeError("the DataLoader's workers have stopped after an earlier error")
        awaited = {self._connections[worker_id]: worker_id for worker_id in worker_ids}
        ready = wait([*awaited, *(process.sentinel for process in self.processes)], timeout or None)
        if not ready:
            self._fail(f"DataLoader timed out after {timeout} seconds")
        for connection, worker_id in awaited.items():
            if connection in ready:
                try:
                    kind, payload = receive(connection)
                    return worker_id, kind, payload
                except (EOFError, ConnectionError):
                    self._report_death(self.processes[worker_id])
        self._report_death(next(process for process in self.processes if process.sentinel in ready))

    def _report_death(self, process: Any) -> NoReturn:
        process.join(_GRACE_SECONDS)
        self._fail(f"DataLoader worker (pid {process.pid}) exited unexpectedly with exit code {process.exitcode}")

    def _fail(self, reason: str) -> NoReturn:
        for process in self.processes:
            process.kill()
        self.stop()
        raise RuntimeError(reason)
