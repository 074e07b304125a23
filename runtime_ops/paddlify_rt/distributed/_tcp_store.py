"""A store that one process serves to the others."""

from __future__ import annotations

import contextlib
import json
import socket
import threading
import weakref
from datetime import timedelta
from typing import Any

from ._errors import DistNetworkError
from ._sockets import GREETING_BYTES, Link, listen
from ._stores import DEFAULT_TIMEOUT, HashStore, Store

__all__ = ["TCPStore"]

_GREETING = b"paddlify-store-1"


def _answer(link: Link, table: HashStore) -> None:
    with contextlib.suppress(OSError), link.socket:
        if link.receive(GREETING_BYTES) == _GREETING:
            link.send(_GREETING)
            while True:
                link.send(json.dumps(table._apply(*json.loads(link.receive()))).encode())


def _accept(listener: socket.socket) -> None:
    table = HashStore()
    with contextlib.suppress(OSError):
        while True:
            threading.Thread(target=_answer, args=(Link(listener.accept()[0]), table), daemon=True).start()


class _Server:
    """Listens for as long as a store refers to it."""

    def __init__(self, host: str, port: int) -> None:
        listener = listen(host, port)
        self.port = listener.getsockname()[1]
        threading.Thread(target=_accept, args=(listener,), daemon=True).start()
        weakref.finalize(self, Link(listener).close).atexit = False


_servers: weakref.WeakValueDictionary[int, _Server] = weakref.WeakValueDictionary()


class TCPStore(Store):
    """`use_libuv` picks one of torch's two servers, which behave alike."""

    def __init__(
        self,
        host_name: str,
        port: int,
        world_size: int | None = None,
        is_master: bool = False,
        timeout: timedelta = DEFAULT_TIMEOUT,
        wait_for_workers: bool = True,
        multi_tenant: bool = False,
        *,
        use_libuv: bool = True,
    ) -> None:
        if not 0 <= port < 2**16:
            raise ValueError(f"a port lies between 0 and 65535, but got {port}")
        if is_master:
            self._server = (_servers.get(port) if multi_tenant else None) or _Server(host_name, port)
            port = self._server.port
            _servers[port] = self._server
        self.host, self.port, self._timeout, self._lock = host_name, port, timeout, threading.Lock()
        self._link = Link.to(host_name, port, timeout.total_seconds())
        weakref.finalize(self, self._link.socket.close)
        self._greet()
        if world_size is not None and world_size > 0 and wait_for_workers:
            self.set(f"init/{self.add('init/', 1)}", "")
            if is_master:
                self.wait([f"init/{world_size}"])

    def _greet(self) -> None:
        self._link.socket.settimeout(self.timeout.total_seconds() or None)
        try:
            self._link.send(_GREETING)
            if self._link.receive(GREETING_BYTES) != _GREETING:
                raise ConnectionError("the peer speaks another protocol")
        except OSError as error:
            raise DistNetworkError(
                f"{self.host}:{self.port} is not a store of this runtime ({error}). "
                "In place of torchrun, use python -m paddlify_rt.distributed.run"
            ) from error

    def _apply(self, action: str, key: str, *values: Any) -> Any:
        with self._lock:
            try:
                self._link.send(json.dumps([action, key, *values]).encode())
                return json.loads(self._link.receive())
            except OSError as error:
                raise DistNetworkError(f"lost the store at {self.host}:{self.port}: {error}") from error
