"""TCP connections that carry whole messages."""

from __future__ import annotations

import contextlib
import ipaddress
import socket
import struct
import time
from typing import Any

from ._errors import DistNetworkError

_LENGTH = struct.Struct("!Q")
LOOPBACK = "127.0.0.1"
# Until a peer has shown what it is, nothing larger is read from it.
GREETING_BYTES = 256


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def listen(host: str, port: int = 0) -> socket.socket:
    """A server for peers that know this machine as `host`. Other machines reach it only if that is not loopback."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host if is_loopback(host) else "", port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        raise DistNetworkError(f"cannot listen on port {port}: {error}") from error


def free_port() -> int:
    with listen(LOOPBACK) as server:
        return server.getsockname()[1]


class Link:
    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(None)
        self.socket = connection

    @classmethod
    def to(cls, host: str, port: int, seconds: float) -> Link:
        """Keeps trying, since the server's process may still be starting."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                connection = socket.create_connection((host, port), max(deadline - time.monotonic(), 1))
                # While nobody listens, the system may pick that very port for our end, and connect it to itself.
                if connection.getsockname() == connection.getpeername():
                    connection.close()
                    raise ConnectionRefusedError("nobody listens there")
                return cls(connection)
            except OSError as error:
                if time.monotonic() >= deadline:
                    raise DistNetworkError(f"cannot connect to {host}:{port} in {seconds:g} s: {error}") from error
                time.sleep(0.05)

    def send(self, message: Any) -> None:
        length = _LENGTH.pack(len(message))
        # One packet for a small message, and no copy of a large one.
        for part in [length + bytes(message)] if len(message) < 2**14 else [length, message]:
            self.socket.sendall(part)

    def receive(self, limit: int | None = None) -> bytearray:
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        if limit is not None and length > limit:
            raise ConnectionError("the peer speaks another protocol")
        return self._read(length)

    def _read(self, length: int) -> bytearray:
        message = bytearray(length)
        rest = memoryview(message)
        while rest:
            count = self.socket.recv_into(rest)
            if count == 0:
                raise ConnectionError("the peer closed the connection")
            rest = rest[count:]
        return message

    def close(self) -> None:
        # Closing alone neither wakes a reader nor ends a connection that a forked worker has inherited.
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()
