"""Move objects between the loader and its workers.

Paddle teaches `multiprocessing` to pass tensors as named shared-memory files, which outlive a killed process.
Here tensors travel by value, and large messages as anonymous memory files that vanish with their last holder.
"""

from __future__ import annotations

import io
import mmap
import os
import pickle
from multiprocessing import reduction
from multiprocessing.connection import Connection
from typing import Any

from paddlify_rt._core import is_tensor

# A socket holds about this much; a longer message would make its reader wait for the writer chunk by chunk.
_INLINE_BYTES = 1 << 16


class _ByValuePickler(reduction.ForkingPickler):
    def reducer_override(self, value: Any) -> Any:
        return value.__reduce_ex__(pickle.HIGHEST_PROTOCOL) if is_tensor(value) else NotImplemented


def encode(value: Any) -> bytes:
    buffer = io.BytesIO()
    _ByValuePickler(buffer, pickle.HIGHEST_PROTOCOL).dump(value)
    return buffer.getvalue()


class ByValue:
    """An argument of a new process: inherited under fork, and pickled with `encode` under spawn."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __getstate__(self) -> bytes:
        return encode(self.value)

    def __setstate__(self, state: bytes) -> None:
        self.value = pickle.loads(state)


def send(connection: Connection, message: bytes) -> None:
    if len(message) <= _INLINE_BYTES or not hasattr(os, "memfd_create"):
        connection.send_bytes(message)
        return
    with open(os.memfd_create("batch"), "wb") as file:
        file.write(message)
        file.flush()
        connection.send_bytes(b"")  # No pickle is empty, so this announces a file.
        reduction.send_handle(connection, file.fileno(), None)


def receive(connection: Connection) -> Any:
    message = connection.recv_bytes()
    if message:
        return pickle.loads(message)
    with (
        open(reduction.recv_handle(connection), "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view,
    ):
        return pickle.loads(view)
