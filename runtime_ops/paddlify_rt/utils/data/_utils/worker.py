"""What runs in a loader's worker process."""

from __future__ import annotations

import contextlib
import enum
import multiprocessing
import os
import pickle
import queue
import random
import threading
import traceback
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Callable

import numpy as np
import paddle

import paddlify_rt as rt

from ..dataset import IterableDataset
from ._fetch import Fetcher, Source
from ._transport import ByValue, encode, send

__all__ = ["WorkerInfo", "get_worker_info"]

_PARENT_CHECK_SECONDS = 1.0


@dataclass(frozen=True)
class WorkerInfo:
    id: int
    num_workers: int
    seed: int
    dataset: Any


_worker_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    return _worker_info


class _Message(enum.Enum):
    FETCH = enum.auto()  # To a worker, with keys. Each gets exactly one reply, in order.
    RESTART = enum.auto()
    BATCH = enum.auto()  # From a worker.
    ERROR = enum.auto()
    EXHAUSTED = enum.auto()


def _describe_failure(error: Exception, worker_id: int) -> tuple[_Message, Any]:
    """The type and traceback of an error. The error itself may hold things that do not pickle."""
    kind: type = type(error)
    text = f"Caught {kind.__name__} in DataLoader worker process {worker_id}.\nOriginal {traceback.format_exc()}"
    try:
        pickle.dumps(kind)
    except (pickle.PicklingError, AttributeError):
        kind = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    return _Message.ERROR, (kind, text)


class _Mailbox:
    """The worker's end of its pipe. Threads serve both directions, so neither process waits for the other to read."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._parent = os.getppid()
        self.requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.stopping = False
        for task in (self._read, self._write):
            threading.Thread(target=task, daemon=True).start()

    def _read(self) -> None:
        loader: Any = multiprocessing.parent_process()
        with contextlib.suppress(EOFError, OSError):
            # Forked processes hold the loader's end open, so its death does not close the pipe. The first check
            # misses a death before this worker started, and the second is late while younger forks live.
            while os.getppid() == self._parent and loader.is_alive():
                if self._connection.poll(_PARENT_CHECK_SECONDS):
                    request = self._connection.recv_bytes()
                    if not request:
                        self.stopping = True
                        self.requests.put(None)
                        continue
                    self.requests.put(request)
        if not self.stopping:
            os._exit(1)
        # The loader asked for the stop and then closed its end; the main thread is already on its way out.

    def _write(self) -> None:
        try:
            while True:
                send(self._connection, self.replies.get())
        except ConnectionError:
            return
        except Exception:
            # A reply that cannot be sent must end the process, or the loader would wait for it for ever.
            traceback.print_exc()
            os._exit(1)


def _seed_everything(base_seed: int, worker_id: int) -> None:
    random.seed(base_seed + worker_id)
    rt.manual_seed(base_seed + worker_id)
    # NumPy gets a hashed seed, because it shares its algorithm with `random` and the streams would coincide.
    np.random.seed(np.random.SeedSequence([worker_id, base_seed & 0xFFFFFFFF, base_seed >> 32, 0]).generate_state(4))


def _serve(connection: Connection, job: ByValue, base_seed: int, worker_id: int, num_workers: int) -> None:
    global _worker_info
    source, init_fn = job.value
    # The parent's thread pool and GPU context do not survive a fork.
    rt.set_num_threads(1)
    paddle.set_device("cpu")
    _seed_everything(base_seed, worker_id)
    _worker_info = WorkerInfo(worker_id, num_workers, base_seed + worker_id, source.dataset)
    mailbox = _Mailbox(connection)
    with contextlib.suppress(KeyboardInterrupt):  # The main process reports it.
        _answer_requests(mailbox, source, init_fn, worker_id)


def _answer_requests(mailbox: _Mailbox, source: Source, init_fn: Callable[[int], Any] | None, worker_id: int) -> None:
    def start(init_fn: Callable[[int], Any] | None) -> Fetcher | tuple[_Message, Any]:
        """A fetcher, or the reply that every request of this pass gets."""
        try:
            if init_fn is not None:
                init_fn(worker_id)
            return Fetcher(source)
        except Exception as error:
            return _describe_failure(error, worker_id)

    reader = start(init_fn)
    while (request := mailbox.requests.get()) is not None and not mailbox.stopping:
        kind, keys = pickle.loads(request)
        if kind is _Message.RESTART:
            reader = start(None)
            continue
        try:
            reply = encode((_Message.BATCH, reader.fetch(keys)) if isinstance(reader, Fetcher) else reader)
        except Exception as error:
            if isinstance(error, StopIteration) and isinstance(source.dataset, IterableDataset):
                reader = (_Message.EXHAUSTED, None)
                reply = encode(reader)
            else:
                reply = encode(_describe_failure(error, worker_id))
        mailbox.replies.put(reply)
