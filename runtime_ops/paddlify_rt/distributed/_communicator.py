"""Paddle's gloo and NCCL groups, behind calls that do not block."""

from __future__ import annotations

import concurrent.futures
import contextlib
import os
import queue
import threading
import zlib
from collections.abc import Iterator
from concurrent.futures import Future
from datetime import timedelta
from typing import Any, Callable

from paddle.base import core

from paddlify_rt._core import Tensor
from paddlify_rt._core.devices import on_cpu

from ._errors import DistBackendError
from ._rendezvous import Network

Step = Callable[[Any], Any]


def finished(value: Any = None) -> Future[Any]:
    arrival: Future[Any] = Future()
    arrival.set_result(value)
    return arrival


@contextlib.contextmanager
def _as_trainer(rank: int) -> Iterator[None]:
    """Paddle's groups read this variable when they are made. Left set, it would change what other Paddle code does."""
    name = "PADDLE_TRAINER_ID"
    before, os.environ[name] = os.environ.get(name), str(rank)
    try:
        yield
    finally:
        del os.environ[name]
        os.environ.update({} if before is None else {name: before})


class Communicator:
    """Runs the collectives of one group in the order of their calls.

    Paddle's gloo blocks, gives up after 30 seconds, and aborts or hangs when the ranks disagree. So it runs in a
    thread, and only once every rank has announced the same collective.
    """

    def __init__(self, network: Network, name: str, ranks: list[int], timeout: timedelta, nccl: bool) -> None:
        self.mailbox, self.name, self.ranks, self.timeout, self.nccl = network.mailbox, name, ranks, timeout, nccl
        self.rank = ranks.index(self.mailbox.rank)
        self._network = network
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self._gloo = self._nccl = None
        self._count = 0
        if len(ranks) > 1:
            self._meet("new_group", 0, timeout)
            self._gloo = self._create(core.ProcessGroupGloo)
            threading.Thread(target=self._work, daemon=True).start()

    def uses_nccl(self, tensor: Tensor) -> bool:
        return self.nccl and not on_cpu(tensor)

    def run(self, what: str, step: Step, on_gpu: bool = False, timeout: timedelta | None = None) -> Future[Any]:
        """Calls `step` with Paddle's group. `what` describes the collective, alike on every rank."""
        if len(self.ranks) == 1:
            return finished()
        if on_gpu:
            return finished(step(self._nccl_group()))
        self._count += 1
        count, arrival = self._count, Future[Any]()
        # Running from the start, so that nobody can cancel what the other ranks count on.
        arrival.set_running_or_notify_cancel()

        def job() -> None:
            self._meet(what, count, timeout or self.timeout)
            step(self._gloo)

        self._jobs.put((arrival, job))
        return arrival

    def close(self) -> None:
        """Lets the collectives that have been started end."""
        if len(self.ranks) > 1:
            last: Future[Any] = Future()
            self._jobs.put((last, lambda: None))
            self._jobs.put(None)
            last.result()

    def _create(self, backend: Any, *options: Any) -> Any:
        # Paddle never forgets a group's number, so a new process group needs new ones.
        number = zlib.crc32(f"{self._network.token} {self.name} {backend.__name__}".encode()) >> 1
        with _as_trainer(self.mailbox.rank):
            return backend.create(self._network.paddle_store, self.rank, len(self.ranks), number, *options)

    def _nccl_group(self) -> Any:
        """Made at first use, when the program has chosen its GPU."""
        if self._nccl is None:
            core.CommContextManager.set_device_id(core.get_cuda_current_device_id())
            self._nccl = self._create(core.ProcessGroupNCCL, int(self.timeout.total_seconds() * 1000), 0, None)
        return self._nccl

    def _work(self) -> None:
        while (entry := self._jobs.get()) is not None:
            arrival, job = entry
            try:
                arrival.set_result(job())
            except Exception as error:
                arrival.set_exception(error)
            del entry, job  # They hold the collective's buffers.

    def _meet(self, what: str, count: int, timeout: timedelta) -> None:
        subject = f"{self.name} collective {count}"
        peers = [peer for peer in self.ranks if peer != self.mailbox.rank]
        for peer in peers:
            self.mailbox.send(peer, subject, what.encode())
        answers = {peer: self.mailbox.receive([peer], subject) for peer in peers}
        concurrent.futures.wait(answers.values(), timeout.total_seconds(), concurrent.futures.FIRST_EXCEPTION)
        for peer, answer in answers.items():
            if answer.done() and (theirs := answer.result().payload.decode()) != what:
                raise DistBackendError(f"rank {self.mailbox.rank} runs {what}, but rank {peer} runs {theirs}")
        if late := [peer for peer, answer in answers.items() if answer.cancel()]:
            raise DistBackendError(f"{what} timed out after {timeout.total_seconds():g} s waiting for ranks {late}")
