"""Tells when each statement of the project's own code starts and ends."""

from __future__ import annotations

import inspect
import sys
from collections import Counter
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any

from ...recording.events import Event, Site
from ...sources.line_maps import SUPPORT_FOLDER
from ...sources.statements import Statement
from ..objects import MISSING
from ..session import Session
from .watches import python_values

if TYPE_CHECKING:
    from .peer import Peer

# A function that has been called this often without touching a tensor is left to run at full speed.
_PATIENCE = 200
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


@dataclass
class Activation:
    """One running call of a function of the project."""

    frame: FrameType
    file: str
    statement: Statement | None = None
    # Where gradients are probed: the tensors that the statement started from, and those that its calls returned.
    operands: dict[str, Any] = field(default_factory=dict)
    # A statement that was split by hand, with torch's event for it, until its last part has run.
    unfinished: tuple[Event, Event | None] | None = None

    @property
    def site(self) -> Site:
        return Site(self.file, self.statement.first if self.statement else self.frame.f_lineno)


class Tracer:
    def __init__(self, session: Session, peer: Peer) -> None:
        self._session, self._peer = session, peer
        self.stack: list[Activation] = []
        self.uses_tensors: set[CodeType] = set()
        self._calls: Counter[CodeType] = Counter()
        self._importing = 0

    def caller_values(self, kind: str) -> dict[str, Any]:
        """At a `call` or `enter` event, the Python values that the unfinished statement behind it reads."""
        depth = {"call": 1, "enter": 2}.get(kind, 0)
        if not 0 < depth <= len(self.stack) or (statement := self.stack[-depth].statement) is None:
            return {}
        return python_values(self._session.framework, self.stack[-depth].frame, statement.reads)

    def start(self) -> None:
        """Also takes up the frames that are running already: the framework is imported from one of them."""
        running = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            running.append(frame)
            frame = frame.f_back
        for frame in reversed(running):
            frame.f_trace = self._take_up(frame)
        sys.settrace(self._on_call)

    def _take_up(self, frame: FrameType) -> Any:
        code = frame.f_code
        file = self._session.project.name_of(code.co_filename)
        # Whether comprehensions have frames depends on Python's version, so they are part of their statement.
        if file is None or self._importing or (code.co_name[0] == "<" and code.co_name != "<module>"):
            return None
        if code.co_name == "<module>" and file.startswith(SUPPORT_FOLDER + "/"):
            self._importing += 1
            frame.f_trace_lines = False
            return self._in_import
        self._calls[code] += 1
        if self._calls[code] > _PATIENCE and code not in self.uses_tensors:
            return None
        self._session.project.site_of(frame)
        self.stack.append(Activation(frame, file))
        return self._in_frame

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self._session.project.name_of(frame.f_code.co_filename) is None or not self._session.listening:
            return None
        with self._session.working():
            trace = self._take_up(frame)
            flags = frame.f_code.co_flags
            if trace == self._in_frame and flags & inspect.CO_OPTIMIZED and not flags & _RESUMABLE:
                self._peer.entered(self.stack[-1])
        return trace

    def _in_import(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._importing -= event == "return"
        return self._in_import

    def _in_frame(self, frame: FrameType, event: str, argument: Any) -> Any:
        session = self._session
        if not self.stack or self.stack[-1].frame is not frame or not session.listening:
            return None
        activation = self.stack[-1]
        with session.working():
            if event == "exception":
                # An iterator's end is reported as an exception too.
                if not issubclass(argument[0], StopIteration):
                    activation.statement = None
            elif event == "return":
                if activation.statement is not None:
                    self._peer.ran(activation, argument)
                self.stack.pop()
                self._peer.returned(activation, argument)
            elif (
                statement := session.project.statements(activation.file).get(frame.f_lineno)
            ) is not activation.statement:
                if activation.statement is not None:
                    self._peer.ran(activation, MISSING)
                activation.statement, activation.operands = statement, {}
                if statement is not None:
                    self._peer.starting(activation)
        return self._in_frame
