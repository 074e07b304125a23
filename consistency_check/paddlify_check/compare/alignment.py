"""Finding, in the reference's stream, the event that answers to one of the other side's."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from ..recording.events import Event

_LOOKAHEAD_BYTES = 2**28


class Alignment:
    """Required events must come in the same order on both sides. Optional ones are sought in a short window."""

    def __init__(self, events: Iterator[Event], window: int = 64) -> None:
        self._events = events
        self._window = window
        self._ahead: deque[tuple[Event, int]] = deque()
        self._bytes = 0
        self._keys: set[str] = set()

    def _read_one(self) -> bool:
        event = next(self._events, None)
        if event is None:
            return False
        size = sum(each.cells.nbytes for each in event.snapshots())
        self._ahead.append((event, size))
        self._bytes += size
        self._keys.add(event.key)
        return True

    def peek(self) -> Event | None:
        return self._ahead[0][0] if self._ahead or self._read_one() else None

    def pop(self) -> Event:
        event, size = self._ahead.popleft()
        self._bytes -= size
        self._keys.discard(event.key)
        return event

    def _is_near(self, key: str) -> bool:
        while key not in self._keys:
            blocked = bool(self._ahead) and not self._ahead[-1][0].optional
            full = len(self._ahead) >= self._window or (len(self._ahead) > 2 and self._bytes > _LOOKAHEAD_BYTES)
            if blocked or full or not self._read_one():
                return False
        return True

    def take(self, key: str, optional: bool) -> Event | None:
        """None if it is not there. If it is required, `peek` then gives what the reference did instead."""
        if optional and not self._is_near(key):
            return None
        while (event := self.peek()) is not None:
            if event.key == key:
                return self.pop()
            if not event.optional:
                break
            self.pop()
        return None

    def skip_to_step(self, step: int) -> None:
        while (event := self.peek()) is not None and event.step < step:
            self.pop()
