"""Tagged messages between any two processes.

Paddle's gloo cannot carry them: its send and recv block, take no tag, and give up after 30 seconds.
"""

from __future__ import annotations

import contextlib
import threading
from concurrent.futures import Future
from typing import Any, NamedTuple

from ._errors import DistBackendError
from ._sockets import Link


class Message(NamedTuple):
    source: int
    subject: str
    payload: bytearray


class _Request(NamedTuple):
    sources: list[int]
    subject: str
    arrival: Future[Message]

    def takes(self, message: Message) -> bool:
        return message.source in self.sources and message.subject == self.subject


class Mailbox:
    """A thread for each peer reads all that it sends, so a send never waits for its receive."""

    def __init__(self, rank: int, links: dict[int, Link]) -> None:
        self.rank, self._links = rank, links
        self._sending = {peer: threading.Lock() for peer in links}
        self._lock = threading.Lock()
        self._unclaimed: list[Message] = []
        self._requests: list[_Request] = []
        self._gone: set[int] = set()
        for peer in links:
            threading.Thread(target=self._read, args=(peer,), daemon=True).start()

    def send(self, peer: int, subject: str, payload: Any) -> None:
        if peer == self.rank:
            return self._deliver(Message(peer, subject, bytearray(payload)))
        try:
            with self._sending[peer]:
                self._links[peer].send(subject.encode())
                self._links[peer].send(payload)
        except OSError as error:
            raise DistBackendError(f"rank {peer} has exited or cannot be reached: {error}") from error

    def receive(self, sources: list[int], subject: str) -> Future[Message]:
        """The next message on this subject from any of the sources."""
        request = _Request(sources, subject, Future())
        with self._lock:
            for place, message in enumerate(self._unclaimed):
                if request.takes(message):
                    request.arrival.set_result(self._unclaimed.pop(place))
                    break
            else:
                self._requests.append(request)
                self._fail_hopeless()
        return request.arrival

    def close(self) -> None:
        for link in self._links.values():
            link.close()

    def _read(self, peer: int) -> None:
        link = self._links[peer]
        with contextlib.suppress(OSError):
            while True:
                self._deliver(Message(peer, link.receive().decode(), link.receive()))
        with self._lock:
            self._gone.add(peer)
            self._fail_hopeless()

    def _deliver(self, message: Message) -> None:
        with self._lock:
            for request in [request for request in self._requests if request.takes(message)]:
                self._requests.remove(request)
                # A request that timed out was cancelled, and leaves the message to the next one.
                if request.arrival.set_running_or_notify_cancel():
                    return request.arrival.set_result(message)
            self._unclaimed.append(message)

    def _fail_hopeless(self) -> None:
        for request in [request for request in self._requests if self._gone.issuperset(request.sources)]:
            self._requests.remove(request)
            if request.arrival.set_running_or_notify_cancel():
                names = ", ".join(map(str, request.sources))
                request.arrival.set_exception(DistBackendError(f"rank {names} has exited or left the process group"))
