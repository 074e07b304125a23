"""Records the lines that the program's own code prints or logs, with where each came from."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from ..recording.events import Site
from .session import Session

_LONGEST_LINE = 2**16
# Warnings are the framework's own business, and progress bars are drawn by the clock.
_UNRELATED = {"warnings", "_py_warnings", "traceback", "tqdm", "importlib", "_frozen_importlib", "_pytest"}


class _Tee:
    def __init__(self, stream: Any, session: Session) -> None:
        self._stream, self._session = stream, session
        self._pending = ""
        self._site: Site | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _source(self) -> Site | None:
        frame: FrameType | None = sys._getframe(2)
        while frame is not None and (site := self._session.project.site_of(frame)) is None:
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            is_message = package == "tqdm" and frame.f_code.co_name == "write"
            if not is_message and package in (*_UNRELATED, "torch", "paddle", "paddlify_rt"):
                return None
            frame = frame.f_back
        return None if frame is None else site

    def write(self, text: str) -> int:
        count = self._stream.write(text)
        if self._session.listening and (site := self._source()) is not None:
            with self._session.working():
                self._site = self._site or site
                *lines, self._pending = (self._pending + text).replace("\r", "\n").split("\n")
                for line in lines:
                    self._record(line)
                    self._site = site
                if len(self._pending) > _LONGEST_LINE:
                    self.record_rest()
                self._site = self._site if self._pending else None
        return count

    def writelines(self, lines: Any) -> None:
        self.write("".join(lines))

    def record_rest(self) -> None:
        self._record(self._pending)
        self._pending = ""

    def _record(self, line: str) -> None:
        session = self._session
        if line.strip():
            if session.spent() + 6 * len(line) + 1000 > session.plan.budget:
                session.stop("full")
            event = session.event("printed", session.project.place(self._site), self._site, True)
            event.values["text"] = line
            session.streams["printed"].write(event)


def record_printing(session: Session) -> list[_Tee]:
    sys.stdout, sys.stderr = tees = [_Tee(stream, session) for stream in (sys.stdout, sys.stderr)]
    return tees
