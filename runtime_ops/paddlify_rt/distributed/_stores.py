"""Tables of keys and values, through which processes find each other.

Paddle's own store has no timeouts, no test for a key and no deletion, and aborts the process if its port is taken.
"""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from ._errors import DistStoreError

__all__ = ["FileStore", "HashStore", "PrefixStore", "Store"]

DEFAULT_TIMEOUT = timedelta(seconds=300)
_FILE_FORMAT = "paddlify-store-1"


def _text(value: str | bytes) -> str:
    """Values are bytes, which travel in JSON as one character each."""
    if not isinstance(value, (str, bytes)):
        raise TypeError(f"a store holds str or bytes, not {type(value).__name__}")
    return (value.encode() if isinstance(value, str) else value).decode("latin-1")


def apply(table: dict[str, str], action: str, key: str, *values: Any) -> Any:
    """One atomic step on a table. Every kind of store is a way of reaching this function."""
    held = table.get(key)
    if action == "keys":
        return [name[len(key) :] for name in table if name.startswith(key)]
    if action == "delete":
        return table.pop(key, None) is not None
    if action == "set":
        table[key] = values[0]
    elif action == "append":
        table[key] = (held or "") + values[0]
    elif action == "add":
        if held is not None and not held.removeprefix("-").isdecimal():
            return None
        table[key] = str(int(held or 0) + values[0])
    elif action == "compare_set" and (held or "") == values[0]:
        table[key] = values[1]
    return table.get(key)


class Store:
    _timeout = DEFAULT_TIMEOUT

    def _apply(self, action: str, key: str, *values: Any) -> Any:
        raise NotImplementedError("use TCPStore, FileStore, HashStore or PrefixStore")

    @property
    def timeout(self) -> timedelta:
        return self._timeout

    def set_timeout(self, timeout: timedelta) -> None:
        self._timeout = timeout

    def set(self, key: str, value: str | bytes) -> None:
        self._apply("set", key, _text(value))

    def get(self, key: str) -> bytes:
        return self._awaited(key, self.timeout).encode("latin-1")

    def add(self, key: str, amount: int) -> int:
        total = self._apply("add", key, int(amount))
        if total is None:
            raise ValueError(f"the value of {key!r} is not a number")
        return int(total)

    def append(self, key: str, value: str | bytes) -> None:
        self._apply("append", key, _text(value))

    def compare_set(self, key: str, expected_value: str | bytes, desired_value: str | bytes) -> bytes:
        held = self._apply("compare_set", key, _text(expected_value), _text(desired_value))
        return (_text(expected_value) if held is None else held).encode("latin-1")

    def multi_get(self, keys: Sequence[str]) -> list[bytes]:
        return [self.get(key) for key in keys]

    def multi_set(self, keys: Sequence[str], values: Sequence[str | bytes]) -> None:
        if len(keys) != len(values):
            raise ValueError(f"got {len(keys)} keys and {len(values)} values")
        for key, value in zip(keys, values):
            self.set(key, value)

    def check(self, keys: Sequence[str]) -> bool:
        return all(self._apply("get", key) is not None for key in keys)

    def wait(self, keys: Sequence[str], timeout: timedelta | None = None) -> None:
        for key in keys:
            self._awaited(key, self.timeout if timeout is None else timeout)

    def delete_key(self, key: str) -> bool:
        return self._apply("delete", key)

    def list_keys(self) -> list[str]:
        return self._apply("keys", "")

    def num_keys(self) -> int:
        return len(self.list_keys())

    def _awaited(self, key: str, timeout: timedelta) -> str:
        start, pause = time.monotonic(), 0.001
        while (value := self._apply("get", key)) is None:
            # As in torch, a timeout of zero means none.
            if timeout and time.monotonic() - start > timeout.total_seconds():
                raise DistStoreError(f"timed out after {timeout.total_seconds():g} s waiting for the key {key!r}")
            time.sleep(pause)
            pause = min(pause * 2, 0.05)
        return value


class HashStore(Store):
    """A store for the threads of one process."""

    def __init__(self) -> None:
        self._table: dict[str, str] = {}
        self._lock = threading.Lock()

    def _apply(self, action: str, key: str, *values: Any) -> Any:
        with self._lock:
            return apply(self._table, action, key, *values)


class FileStore(Store):
    """A store in a file that all processes can lock. The file is left for its owner to remove."""

    def __init__(self, file_name: str, world_size: int = -1) -> None:
        self.path = os.fspath(file_name)

    def _apply(self, action: str, key: str, *values: Any) -> Any:
        import fcntl

        with open(self.path, "a+", encoding="latin-1") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            before = file.read()
            heading, _, body = before.partition("\n")
            if before and heading != _FILE_FORMAT:
                raise DistStoreError(f"{self.path} is not a store of this runtime; name a new or empty file")
            table = json.loads(body or "{}")
            result = apply(table, action, key, *values)
            if (after := f"{_FILE_FORMAT}\n{json.dumps(table)}") != before:
                file.truncate(0)
                file.write(after)
        return result


class PrefixStore(Store):
    def __init__(self, prefix: str, store: Store) -> None:
        self._prefix, self.underlying_store = prefix, store

    @property
    def timeout(self) -> timedelta:
        return self.underlying_store.timeout

    def set_timeout(self, timeout: timedelta) -> None:
        self.underlying_store.set_timeout(timeout)

    def _apply(self, action: str, key: str, *values: Any) -> Any:
        return self.underlying_store._apply(action, f"{self._prefix}/{key}", *values)
