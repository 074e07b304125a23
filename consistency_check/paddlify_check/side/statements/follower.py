"""Paddle's end of a rerun. Each value is compared with torch's and then replaced by it.

So every statement starts from torch's inputs and state, rounding errors cannot add up, and the first statement that
still differs is a fault.
"""

from __future__ import annotations

import dataclasses
from typing import Any

from ...compare.alignment import Alignment
from ...compare.events import GRADIENT
from ...compare.findings import path_finding
from ...recording.events import Event, Site, read_events
from ...recording.snapshots import Snapshot
from ..session import Session
from . import watches
from .blame import Blame, Suspect
from .capture import Capture
from .hand_edits import HandEdits
from .judge import Judge
from .peer import Peer
from .probes import probe
from .tracer import Activation


class Follower(Peer):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        trace = session.plan.trace
        assert trace is not None
        self._file = open(trace, "rb")  # noqa: SIM115
        self._reference = Alignment(read_events(self._file, str(trace)))
        self._edits = HandEdits(session.project)
        self._blame = Blame(session, self._edits, self.tracer)
        self._capture = Capture(session, self.tracer) if session.plan.capture else None
        self._judge = Judge(session, self._blame, self._capture)
        self._statements = 0

    def _take(self, event: Event) -> Event | None:
        reference = self._reference.take(event.key, event.optional)
        ahead = self._reference.peek() if reference is None else None
        is_cut = ahead is not None and ahead.kind == "over" and ahead.name not in ("finished", "stopped")
        if is_cut or (reference is None and ahead is None):
            # The trace ends early. What Paddle does from here on cannot be judged.
            self.session.run.rerun["trace_ending"] = ahead.name if ahead else "broken"
            self.session.stop("stopped")
        return reference

    def exchange(self, event: Event, owner: Any, own_labels: list[str]) -> None:
        if (reference := self._take(event)) is None:
            if event.optional:
                return
            instead = self._reference.peek()
            finding = path_finding(instead if instead and instead.kind != "over" else None, event)
            self._judge.fail(finding, self._blame.wrong_class(owner, instead) or self._blame.fork)
        self._judge.compare(reference, event, owner, strict=True)
        # A step that evaluates the loss again, as LBFGS does, is too long a computation to judge by its move.
        if event.kind in ("state", "loss", "step"):
            kept = reference.values.items() if event.kind == "state" else ()
            self._judge.before_step = {label: each for label, each in kept if isinstance(each, Snapshot)}
        if event.kind != "call":
            self._blame.added_line = self._blame.fork = None

    def _pass_deleted(self, activation: Activation) -> None:
        """Judge the original's statements that the converted file lacks, at the point where they would have run."""
        if not self._edits.is_edited(activation.file) or self._edits.is_added(activation.file, activation.statement):
            return
        while (ahead := self._reference.peek()) is not None and ahead.kind in ("statement", "probe"):
            if ahead.kind == "statement":
                here = (ahead.site and ahead.site.file, ahead.details["function"])
                if here != (activation.file, activation.frame.f_code.co_name) or not self._edits.is_deleted(ahead.site):
                    return
                event = Event("statement", ahead.name, ahead.key, ahead.step, None, True)
                self.read_watches(event, ahead.details["watch"])
                self._blame.note(ahead, self._judge.compare(ahead, event), None, {})
            self._reference.pop()

    def starting(self, activation: Activation) -> None:
        self._pass_deleted(activation)
        if self._capture is not None:
            self._capture.starting(activation)
        super().starting(activation)

    def returned(self, activation: Activation, value: Any) -> None:
        if self._capture is not None:
            self._capture.answered(activation.frame.f_code, value)
        super().returned(activation, value)

    def created(self, target: Any) -> None:
        if self._capture is not None:
            self._capture.created(target)

    def calling(self, module: Any, path: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if self._capture is not None:
            self._capture.calling(module, path, args, kwargs)

    def called(self, module: Any, output: Any) -> None:
        if self._capture is not None:
            self._capture.answered(id(module), output)

    def stepping(self, event: Event, optimizer: Any, parameters: dict[str, Any]) -> None:
        super().stepping(event, optimizer, parameters)
        if self._capture is not None and event.kind == "before step":
            self._capture.stepping(optimizer, parameters)

    def _note_added(self, activation: Activation) -> None:
        assert activation.statement is not None
        self._blame.added_line = activation.site
        for chain in (*activation.statement.writes, *activation.statement.binds):
            self._blame.added_names[chain] = activation.site
            found = watches.read(self.framework, activation.frame, chain.removesuffix(".data"))
            for tensor in self.tensors_in(found).values():
                self._blame.added_writes.set(tensor, activation.site)

    def exchange_statement(self, event: Event, activation: Activation) -> None:
        statement, reference = activation.statement, None
        assert statement is not None
        if activation.unfinished is not None:
            (event, reference), activation.unfinished = activation.unfinished, None
        elif self._edits.is_added(activation.file, statement):
            self._note_added(activation)
            return
        if (reference := reference or self._take(event)) is not None:
            self.read_watches(event, reference.details["watch"])
        is_continued = self._edits.is_continued(activation.file, statement, activation.frame.f_lineno)
        if is_continued and (reference is None or not self._judge.agrees(reference, event)):
            activation.unfinished = (event, reference)
        elif reference is not None:
            self._judge_statement(reference, event, activation)

    def _judge_statement(self, reference: Event, event: Event, activation: Activation) -> None:
        self._judge.compare_structure(reference, event)
        values = self._judge.compare(reference, event)
        self._blame.note(reference, values, event.site, self._better_lines(activation, values))
        if reference.snapshots():
            self._statements += 1
            self.tracer.uses_tensors.add(activation.frame.f_code)
        if reference.details["results"]:
            self._blame.added_line = self._blame.fork = None
        if (line := reference.details.get("next")) is not None:
            self._note_fork(reference, event, activation, Site(activation.file, line))
        if self.probing:
            self.exchange_probe(self.statement_probe(event), event.values, activation.operands, None)

    def _note_fork(self, reference: Event, event: Event, activation: Activation, taken: Site) -> None:
        own = Site(activation.file, activation.frame.f_lineno)
        place = self.session.project.place(own)
        if place != f"{taken.file}:{taken.line}" and ":+" not in place and not self._edits.is_deleted(taken):
            branch = Suspect(reference.site, event.site, "the two sides take different branches here")
            self._blame.fork = self._blame.by_place.get(reference.name) or branch

    def _better_lines(self, activation: Activation, values: dict[str, Any]) -> dict[str, Site]:
        """Where a value that this statement only reads was set: by an added line, or as its object was made."""
        statement = activation.statement
        assert statement is not None
        lines = {label: self._blame.added_names.get(label) for label in values if label not in statement.binds}
        if not statement.acts:
            owners = {label: label.partition(watches.SETTING)[0] for label in values if watches.SETTING in label}
            made = {
                chain: self.session.modules.created.get(watches.resolve(self.framework, activation.frame, chain)[1])
                for chain in set(owners.values())
            }
            lines.update((label, made[chain]) for label, chain in owners.items())
        return {label: site for label, site in lines.items() if site is not None}

    def exchange_arguments(self, event: Event, activation: Activation) -> None:
        if (reference := self._take(event)) is not None:
            if reference.snapshots():
                self.tracer.uses_tensors.add(activation.frame.f_code)
            defaults = event.details["defaults"].items()
            lines = {name: Site(activation.file, at) for name, at in defaults if name in reference.details["defaults"]}
            self._blame.note(reference, self._judge.compare(reference, event), event.site, lines)

    def exchange_operands(self, event: Event) -> None:
        if (reference := self._take(event)) is not None:
            self._judge.adopt_if_close(reference, event)

    def exchange_clock(self, event: Event, now: float) -> float:
        reference = self._take(event)
        return now if reference is None else type(now)(reference.values["now"])

    def exchange_probe(self, event: Event, outputs: dict[str, Any], inputs: dict[str, Any], owner: Any) -> None:
        if (reference := self._take(event)) is not None:
            labels = [label.removesuffix(GRADIENT) for label in reference.values]
            # An input that has already lost its gradient is the fault of an outer or earlier line.
            sources = {label: inputs[label] for label in labels if label in inputs and inputs[label].requires_grad}
            ends = [outputs.get(label) for label in reference.details["outputs"]]
            event.values = probe(self.framework, ends, sources)
            self._judge.compare(reference, event, owner)

    def finish(self, ending: str) -> None:
        origins = {place: dataclasses.asdict(suspect) for place, suspect in self._blame.by_place.items()}
        self.session.run.rerun.update(statements=self._statements, origins=origins)

    def close(self) -> None:
        super().close()
        self._file.close()
