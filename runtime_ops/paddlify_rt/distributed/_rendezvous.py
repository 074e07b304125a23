"""How the processes of a job meet: from an `init_method` to a store, and from a store to connections."""

from __future__ import annotations

import contextlib
import json
import os
import secrets
import socket
from datetime import timedelta
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlparse

from paddle.base import core

from ._errors import DistNetworkError, DistStoreError
from ._mailbox import Mailbox
from ._sockets import GREETING_BYTES, LOOPBACK, Link, free_port, is_loopback, listen
from ._stores import FileStore, HashStore, PrefixStore, Store
from ._tcp_store import TCPStore

# Servers outlive their process group, or a quick rank that starts the next one would reach a server about to close.
_servers: dict[int, Any] = {}


class Network(NamedTuple):
    """What joins the processes. `token` is known to them alone; Paddle's backends shake hands in `paddle_store`."""

    mailbox: Mailbox
    token: str
    paddle_store: Any


def _variable(name: str) -> str:
    if not os.environ.get(name):
        raise ValueError(f"init_process_group needs the environment variable {name}, which is not set")
    return os.environ[name]


def check_rank(rank: int, size: int) -> None:
    if not 0 <= rank < size:
        raise ValueError(f"rank {rank} does not lie in a world of size {size}")


def open_store(init_method: str, rank: int, size: int, timeout: timedelta) -> tuple[Store, int, int]:
    """The store, the rank and the world's size. -1 stands for a number that the address or the environment gives."""
    url = urlparse(init_method)
    if url.scheme not in ("env", "tcp", "file"):
        raise RuntimeError(f"init_method must start with env://, tcp:// or file://, but is {init_method!r}")
    query = dict(parse_qsl(url.query))

    def number(name: str, given: int) -> int:
        if given == -1 and name not in query and url.scheme != "env":
            raise ValueError(f"init_process_group needs {name} with {url.scheme}://")
        return given if given != -1 else int(query.get(name) or _variable(name.upper()))

    rank, size = number("rank", rank), number("world_size", size)
    check_rank(rank, size)
    if size == 1:
        return HashStore(), rank, size
    if url.scheme == "file":
        if not url.path:
            raise ValueError(f"{init_method!r} names no file")
        return FileStore(url.path), rank, size
    host, port = (
        (_variable("MASTER_ADDR"), _variable("MASTER_PORT")) if url.scheme == "env" else (url.hostname, url.port)
    )
    if not host or not port:
        raise ValueError(f"{init_method!r} needs a host and a port")
    store = TCPStore(host, int(port), None, rank == 0, timeout, multi_tenant=True)
    if rank == 0:
        _servers[store.port] = store._server
    return store, rank, size


def _addresses(store: Store) -> tuple[str, str | None]:
    """This machine as the others know it, and the machine that serves the store, if one does."""
    while isinstance(store, PrefixStore):
        store = store.underlying_store
    if isinstance(store, TCPStore):
        return store._link.socket.getsockname()[0], store.host
    return socket.gethostname(), None


def _accept_peers(listener: socket.socket, token: str, count: int, seconds: float) -> dict[int, Link]:
    links: dict[int, Link] = {}
    listener.settimeout(seconds)
    while len(links) < count:
        try:
            link = Link(listener.accept()[0])
        except OSError as error:
            raise DistNetworkError(f"only {len(links)} of {count} later ranks connected: {error}") from error
        link.socket.settimeout(10)
        with contextlib.suppress(OSError):
            shown, _, peer = link.receive(GREETING_BYTES).partition(b" ")
            if secrets.compare_digest(shown, token.encode()):
                links[int(peer)] = Link(link.socket)
                continue
        link.close()
    return links


def connect(store: Store, rank: int, size: int, timeout: timedelta) -> Network:
    """Connects every pair of processes."""
    if size == 1:
        return Network(Mailbox(rank, {}), "", None)
    seconds = timeout.total_seconds()
    own, server = _addresses(store)

    def reachable(host: str) -> str:
        if server is None:
            return LOOPBACK if host == own else host
        # Who reaches the store over loopback shares its machine.
        return server if is_loopback(host) else host

    # A store may serve one process group after another.
    store = PrefixStore(f"meeting/{size}/{store.add(f'meetings/{size}/{rank}', 1)}", store)
    with listen(server or own) as listener:
        card = {"host": own, "port": listener.getsockname()[1]}
        if rank == 0:
            card.update(token=secrets.token_hex(16), paddle_port=free_port())
            paddle_store = core.TCPStore(LOOPBACK, card["paddle_port"], True, 0, int(seconds) + 1)
        store.set(str(rank), json.dumps(card))
        cards = []
        for peer in range(size):
            try:
                cards.append(json.loads(store._awaited(str(peer), timeout)))
            except DistStoreError as error:
                raise DistStoreError(f"rank {peer} of {size} did not start within {seconds:g} s") from error
        token, links = cards[0]["token"], {}
        for peer in range(rank):
            links[peer] = Link.to(reachable(cards[peer]["host"]), cards[peer]["port"], seconds)
            links[peer].send(f"{token} {rank}".encode())
        links.update(_accept_peers(listener, token, size - rank - 1, seconds))
    if rank != 0:
        paddle_store = core.TCPStore(reachable(cards[0]["host"]), cards[0]["paddle_port"], False, 0, int(seconds) + 1)
    return Network(Mailbox(rank, links), token, paddle_store)
