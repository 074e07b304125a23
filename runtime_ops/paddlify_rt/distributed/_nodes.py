"""How the launchers of several machines agree on their order and on rank 0's address."""

from __future__ import annotations

import contextlib
import socket
from datetime import timedelta
from typing import NamedTuple

from ._errors import DistNetworkError
from ._sockets import free_port
from ._stores import PrefixStore, Store
from ._tcp_store import TCPStore


class Node(NamedTuple):
    rank: int
    master_addr: str
    master_port: int
    # Kept, because it may be the server that slower machines still read from.
    store: Store | None = None


def _is_this_machine(host: str) -> bool:
    try:
        socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError:
        return False
    return True


def meet_at(host: str, port: int, job: str, count: int, timeout: timedelta) -> Node:
    """The launcher that manages to serve the endpoint comes first, and the others in the order of their arrival."""
    server = None
    if _is_this_machine(host):
        with contextlib.suppress(DistNetworkError):
            server = TCPStore(host, port, is_master=True, timeout=timeout)
    store = PrefixStore(job, server or TCPStore(host, port, timeout=timeout))
    if server is not None:
        store.set("port", str(free_port()))
    rank = 0 if server is not None else store.add("nodes", 1)
    if rank >= count:
        raise DistNetworkError(f"the job {job!r} at {host}:{port} already has its {count} nodes")
    return Node(rank, host, int(store.get("port")), store)
