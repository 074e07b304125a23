"""Writes events to the recording, within its size budget."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable
from typing import Any

from ..recording.budget import cells_to_keep
from ..recording.events import Event, Stored
from ..recording.snapshots import Snapshot, sample
from .objects import Notes
from .session import Session

# An event is written whole or not at all, so the last one needs room.
_RESERVE = 0.98


class Recorder:
    def __init__(self, session: Session) -> None:
        self._session = session
        # One layer's output is the next one's input, and is stored once.
        self._stored: Notes[tuple[Hashable, int, Stored]] = Notes()

    def _earlier(self, tensor: Any, event: Event) -> Stored | None:
        note = self._stored.get(tensor) if event.kind in ("call", "return") else None
        unchanged = note is not None and note[:2] == (self._session.framework.stamp(tensor), event.step)
        return note[2] if note is not None and unchanged else None

    def record(self, event: Event) -> None:
        """`event` holds the program's own tensors."""
        session, framework = self._session, self._session.framework
        spent, budget = session.spent(), session.plan.budget
        values = dict(event.values)
        for label, tensor in event.values.items():
            if not framework.is_tensor(tensor):
                continue
            value = values[label] = self._earlier(tensor, event) or framework.snapshot(tensor)
            if isinstance(value, Snapshot):
                if (count := cells_to_keep(spent, budget, value.cells.nbytes)) is not None:
                    value = values[label] = sample(value, count, event.step)
                spent += value.cells.nbytes
        if spent + 200 * (len(values) + 1) > budget * _RESERVE:
            session.stop("full")
        for label, stored in session.streams["events"].write(dataclasses.replace(event, values=values)).items():
            tensor = event.values[label]
            self._stored.set(tensor, (framework.stamp(tensor), event.step, stored))
