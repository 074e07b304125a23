"""The state of one observed run: its step, its streams, and its end."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from ..recording.events import Event, EventWriter, Site
from ..recording.folder import Run
from .frameworks import Framework
from .modules import Modules
from .plan import Plan
from .project import Project

if TYPE_CHECKING:
    from .statements.peer import Peer

PROGRESS_FILE = "progress"


class Session:
    framework: Framework

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.folder = Path(plan.folder)
        self.run = Run(plan.side, plan.command, plan.seed, plan.step_limit)
        self.project = Project(plan)
        self.modules = Modules()
        self.streams = {name: EventWriter.create(self.folder / name) for name in ("events", "printed", "draws")}
        self.peer: Peer | None = None
        # The modules that are being called, outermost first.
        self.calls: list[tuple[Any, Event]] = []
        self.in_backward = False
        self._quiet = 0
        self._thread: int | None = threading.get_ident()
        self._counts: Counter[str] = Counter()
        self._progress = os.open(self.folder.with_suffix(f".{PROGRESS_FILE}"), os.O_WRONLY | os.O_CREAT, 0o666)
        self.run.save(self.folder)
        os.register_at_fork(after_in_child=self._leave)

    def _leave(self) -> None:
        self._thread = None
        if self.peer is not None:
            self.peer.close()
        for stream in self.streams.values():
            stream.close()

    @property
    def attentive(self) -> bool:
        """False in other threads and processes, and during the checker's own work."""
        return not self._quiet and threading.get_ident() == self._thread

    @property
    def listening(self) -> bool:
        """What a backward pass runs, such as a checkpoint's second forward pass, comes in no fixed order."""
        return not self._quiet and not self.in_backward and threading.get_ident() == self._thread

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Around the checker's own work, whose failure must not look like the program's."""
        self._quiet += 1
        try:
            yield
        except Exception as error:
            self.run.error = str(error) if isinstance(error, OSError) else traceback.format_exc()
            self.stop("broken")
        finally:
            self._quiet -= 1

    def event(self, kind: str, name: str, site: Site | None, optional: bool = False, identity: str = "") -> Event:
        """A new event, numbered among those of its kind and identity in this step."""
        identity = f"{kind} {identity or name}"
        self._counts[identity] += 1
        key = f"{identity} {self.run.steps}.{self._counts[identity]}"
        return Event(kind, name, key, self.run.steps, site, optional)

    def next_step(self) -> None:
        self.run.steps += 1
        self._counts.clear()
        self.modules.active.clear()
        os.pwrite(self._progress, b"%d" % self.run.steps, 0)

    def spent(self) -> int:
        return sum(stream.written for stream in self.streams.values())

    def stop_if_done(self) -> None:
        """Called where new work starts, so that the last step still prints its loss."""
        if self.plan.step_limit and self.run.steps >= self.plan.step_limit:
            self.stop("stopped")

    def finish(self, ending: str) -> None:
        if self._thread is None:
            return
        self._quiet += 1
        if self.peer is not None:
            self.peer.finish(ending)
        self.run.ending, self.run.imported_torch = ending, "torch" in sys.modules
        self.run.sizes = {name: stream.written for name, stream in self.streams.items()}
        self.run.files = self.project.describe()
        self._leave()
        self.run.save(self.folder)

    def stop(self, ending: str) -> NoReturn:
        """End the process at once: an exception could be caught, and would run the program's clean-up code."""
        try:
            self.finish(ending)
        except Exception:
            traceback.print_exc(file=sys.__stderr__)
            os._exit(1)
        for stream in (sys.__stdout__, sys.__stderr__):
            with contextlib.suppress(Exception):
                stream.flush()  # type: ignore[union-attr]
        os._exit(0)
