"""Paddle's end of a rerun. Each value is compared with torch's and then replaced by it.

So every statement starts from torch's inputs and state, rounding errors cannot add up, and the first statement that
still differs is a fault.
"""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NoReturn

import numpy as np

from ...compare.alignment import Alignment
from ...compare.events import GRADIENT, compare_events, is_cancellation
from ...compare.findings import Finding, path_finding, value_finding
from ...compare.tolerances import Tolerances, spacing
from ...compare.values import Difference, compare_tensors
from ...recording.events import Event, Site, read_events
from ...recording.snapshots import Snapshot
from ..frameworks import Paddle
from ..session import Session
from . import watches
from .blame import Blame, Suspect, move_blame
from .capture import Capture
from .peer import Peer
from .probes import probe
from .tracer import Activation


class Follower(Peer):
    framework: Paddle

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        trace = session.plan.trace
        assert trace is not None
        self._file = open(trace, "rb")  # noqa: SIM115
        self._reference = Alignment(read_events(self._file, str(trace)))
        self._tolerances = session.plan.tolerances
        self._gradient_tolerances = self._tolerances.with_atol_times(session.plan.gradient_slack)
        self._blame = Blame(session)
        self._capture = Capture(session, self.tracer) if session.plan.capture else None
        self._before_step: dict[str, Snapshot] = {}
        self._last_branch: Suspect | None = None
        self._statements = 0
        self._origins: dict[str, set[int]] = {}

    def _take(self, event: Event) -> Event | None:
        reference = self._reference.take(event.key, event.optional)
        passed = [each for each in self._reference.skipped if each.kind == "statement"]
        if passed and self._last_branch is not None:
            self._blame.fork = self._blame.fork or self._last_branch
        ahead = self._reference.peek() if reference is None else None
        if ahead is not None and ahead.kind == "over" and ahead.name not in ("finished", "stopped"):
            # The trace ends early. What Paddle does from here on cannot be judged.
            self.session.run.rerun["trace_ending"] = ahead.name
            self.session.stop("stopped")
        return reference

    def _fail(self, finding: Finding, suspect: Suspect | None) -> NoReturn:
        if not finding.module and self.session.calls:
            finding.module = self.session.calls[-1][1].name
        move_blame(finding, suspect)
        self.session.run.rerun["finding"] = dataclasses.asdict(finding)
        self.session.stop("stopped")

    def _fail_on(
        self, reference: Event, event: Event, values: dict[str, Any], owner: Any, label: str, difference: Difference
    ) -> NoReturn:
        finding = value_finding(reference, event.site, label, difference)
        finding.what = finding.what.replace(watches.HELD, "'s ")
        if reference.kind == "probe" and owner is not None:
            finding.module = reference.name
        if owner is not None and reference.kind != "call" and self.framework.owns(type(owner)):
            family = "nn" if self.framework.is_module(owner) else "optim"
            finding.api = f"torch.{family}.{type(owner).__name__}"
        rerun = self.session.run.rerun
        if reference.kind == "step":
            rerun["capture"] = f"step {label}"
        else:
            is_layer = owner is not None and reference.kind != "call"
            rerun["capture"] = reference.name if is_layer else self.session.project.place(event.site)
        if self._capture is not None:
            rerun["obstacle"] = self._capture.write(finding, reference, values, owner, self._before_step.get(label))
        suspect = self._blame.suspect(reference, values, owner, event.values.get(label))
        if reference.kind == "parameters":
            suspect = self._blame.made(self.session.modules.find(finding.module), "this line makes the module")
        if label.endswith(GRADIENT) and reference.kind in ("gradients", "before step"):
            suspect = self._blame.lost_gradient or suspect
        self._fail(finding, suspect)

    def _compare(self, reference: Event, event: Event, owner: Any = None, strict: bool = True) -> dict[str, Any]:
        """Fail on the first difference; otherwise take over torch's values. Python values count only if `strict`."""
        tensors = self.tensors_in(event.values)
        values = {**event.values, **{label: self.framework.snapshot(each) for label, each in tensors.items()}}
        counted = {
            label
            for label in {*values, *reference.values}
            if isinstance(reference.values.get(label), Snapshot)
            or label in tensors
            or (strict and not label.startswith(watches.SETTING))
        }
        expected = dataclasses.replace(reference, values={k: v for k, v in reference.values.items() if k in counted})
        adopted = []
        tolerances = self._gradient_tolerances if reference.kind == "gradients" else self._tolerances
        for label, outcome in compare_events(expected, {k: v for k, v in values.items() if k in counted}, tolerances):
            if outcome is not None and outcome.difference is not None:
                self._fail_on(reference, event, values, owner, label, outcome.difference)
            wanted, own = reference.values[label], values[label]
            if outcome is None or not isinstance(wanted, Snapshot) or not isinstance(own, Snapshot):
                continue
            if wanted.requires_grad != own.requires_grad and self._blame.lost_gradient is None:
                self._note_lost_gradient(reference, event, label, wanted.requires_grad)
            # A value that is merely tiny is left as it is: if it is wrong, a later statement will magnify it.
            trusted = outcome.close or label.endswith(GRADIENT) or reference.kind in ("state", "step")
            is_offered = outcome.ratio and wanted.whole and label in reference.details["adopt"]
            if is_offered and (trusted or is_cancellation(reference, label, own)):
                adopted.append(label)
        if reference.kind == "step":
            self._compare_updates(reference, event, values, owner)
        for label in adopted:
            self.framework.overwrite(tensors[label], reference.values[label])
        return values

    def _note_lost_gradient(self, reference: Event, event: Event, label: str, wanted: bool) -> None:
        # In torch a view made under no_grad still claims to require a gradient.
        if self.framework.api.is_grad_enabled() and not label.endswith(GRADIENT):
            text = f"{label.replace(watches.HELD, '.')} has requires_grad={not wanted} where torch has {wanted}"
            self._blame.lost_gradient = Suspect(reference.site, event.site, text)

    def _compare_updates(self, reference: Event, event: Event, values: dict[str, Any], optimizer: Any) -> None:
        """A step moves a parameter very little, so a wrong step shows only in the move itself."""
        tolerances = Tolerances(self._tolerances.rtol, {"": 0.0, **self._tolerances.atol})
        for label, before in self._before_step.items():
            pair: tuple[Any, Any] = reference.values.get(label), values.get(label)
            if not all(isinstance(each, Snapshot) and each.whole and each.shape == before.shape for each in pair):
                continue
            with np.errstate(all="ignore"):
                moves = [dataclasses.replace(each, cells=each.cells - before.cells) for each in pair]
                rounding = 4 * spacing(before.dtype) * np.nan_to_num(np.abs(before.cells))
            if (difference := compare_tensors(moves[0], moves[1], tolerances, rounding).difference) is not None:
                difference.text = f"in the change that the step makes, {difference.text}"
                self._fail_on(reference, event, values, optimizer, label, difference)

    def exchange(self, event: Event, owner: Any, own_labels: list[str]) -> None:
        if (reference := self._take(event)) is None:
            if event.optional:
                return
            instead = self._reference.peek()
            if instead is None:
                self.session.run.rerun["trace_ending"] = "broken"
                self.session.stop("stopped")
            finding = path_finding(None if instead.kind == "over" else instead, event)
            forked = self._blame.fork or self._last_branch
            self._fail(finding, self._blame.wrong_class(owner, instead) or forked)
        self._compare(reference, event, owner)
        if event.kind == "state":
            self._before_step = {label: each for label, each in reference.values.items() if isinstance(each, Snapshot)}
        elif event.kind in ("loss", "step"):
            # A step that evaluates the loss again, as LBFGS does, is too long a computation to judge so finely.
            self._before_step = {}
        if event.kind != "call":
            self._blame.added_line = self._blame.fork = self._last_branch = None

    def _is_deleted(self, site: Site | None) -> bool:
        if site is None:
            return False
        if site.file not in self._origins:
            self._origins[site.file] = set(self.session.project.file(site.file)["origins"])
        return site.line not in self._origins[site.file]

    def _pass_deleted(self, activation: Activation) -> None:
        """Judge the original's statements that the converted file lacks, at the point where they would have run."""
        while (ahead := self._reference.peek()) is not None and ahead.kind in ("statement", "probe"):
            if ahead.kind == "probe":
                self._reference.pop()
                continue
            here = ahead.site is not None and ahead.site.file == activation.file
            if (
                not here
                or ahead.details["function"] != activation.frame.f_code.co_name
                or not self._is_deleted(ahead.site)
            ):
                return
            following = self.session.project.original(activation.site)
            if following is None or ahead.site is None or following.line == ahead.site.line:
                return
            event = Event("statement", ahead.name, ahead.key, ahead.step, None, True)
            self.read_watches(event, ahead.details["watch"])
            self._blame.note(ahead, self._compare(self._reference.pop(), event, strict=False), None, {})

    def starting(self, activation: Activation) -> None:
        if self.session.project.file(activation.file)["edited"]:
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

    def exchange_statement(self, event: Event, activation: Activation) -> None:
        if (reference := self._take(event)) is None:
            statement = activation.statement
            if ":+" in event.name and statement is not None and self.session.project.file(activation.file)["edited"]:
                self._blame.added_line = event.site
                for chain in (*statement.writes, *statement.binds):
                    found = watches.read(self.framework, activation.frame, chain.removesuffix(".data"))
                    for tensor in self.tensors_in(found).values():
                        self._blame.added_writes.set(tensor, activation.site)
            self._blame.fork = self._blame.fork or self._last_branch
            return
        self.read_watches(event, reference.details["watch"])
        self._require_results(reference, event)
        values = self._compare(reference, event, strict=False)
        self._blame.note(reference, values, self._blame.added_line or event.site, self._makers(activation, values))
        if reference.snapshots():
            self._statements += 1
            self.tracer.uses_tensors.add(activation.frame.f_code)
        if reference.details["results"]:
            self._blame.added_line = self._blame.fork = None
        self._last_branch = None
        if reference.details["branches"]:
            branch = Suspect(reference.site, event.site, "the two sides take different branches here")
            self._last_branch = self._blame.by_place.get(reference.name) or branch
        if self.probing:
            self.exchange_probe(self.statement_probe(event), event.values, activation.operands, None)

    def _makers(self, activation: Activation, values: dict[str, Any]) -> dict[str, Site]:
        """Where each option was set: when its object was made, unless this statement acts on the object."""
        if activation.statement is None or activation.statement.acts:
            return {}
        owners = {label: label.partition(watches.SETTING)[0] for label in values if watches.SETTING in label}
        made = {
            chain: self.session.modules.created.get(watches.resolve(self.framework, activation.frame, chain)[1])
            for chain in set(owners.values())
        }
        return {label: site for label, chain in owners.items() if (site := made[chain]) is not None}

    def _require_results(self, reference: Event, event: Event) -> None:
        """A tuple in place of a tensor has no label in common with it. A renamed variable has no label at all."""
        for label in (label for label in reference.details["results"] if label not in event.values):
            others = [each for each in event.values if each.startswith(label + "[") or label.startswith(each + "[")]
            if others:
                difference = Difference("structure", f"there is {others[0]} where torch has {label}")
                self._fail(value_finding(reference, event.site, label, difference), None)

    def exchange_arguments(self, event: Event, activation: Activation) -> None:
        if (reference := self._take(event)) is not None:
            if reference.snapshots():
                self.tracer.uses_tensors.add(activation.frame.f_code)
            defaults = event.details["defaults"].items()
            lines = {
                name: Site(activation.file, line) for name, line in defaults if name in reference.details["defaults"]
            }
            self._blame.note(reference, self._compare(reference, event, strict=False), event.site, lines)

    def exchange_operands(self, event: Event) -> None:
        """A difference here is left for the end of the statement, which can name the variable."""
        if (reference := self._take(event)) is not None:
            values = {label: self.framework.snapshot(tensor) for label, tensor in event.values.items()}
            for label, outcome in compare_events(reference, values, self._tolerances):
                if outcome is not None and outcome.close and 0 < outcome.ratio <= 1 and reference.values[label].whole:
                    self.framework.overwrite(event.values[label], reference.values[label])

    def exchange_clock(self, event: Event, now: float) -> float:
        reference = self._take(event)
        then = reference and reference.values.get("now")
        return then if type(then) is type(now) and math.isfinite(then) else now  # type: ignore[arg-type, return-value]

    def exchange_probe(self, event: Event, outputs: dict[str, Any], inputs: dict[str, Any], owner: Any) -> None:
        if (reference := self._take(event)) is not None:
            labels = [label.removesuffix(GRADIENT) for label in reference.values]
            # An input that has already lost its gradient is the fault of an outer or earlier line.
            sources = {label: inputs[label] for label in labels if label in inputs and inputs[label].requires_grad}
            event.values = probe(
                self.framework, [outputs.get(label) for label in reference.details["outputs"]], sources
            )
            self._compare(reference, event, owner, strict=False)

    def finish(self, ending: str) -> None:
        origins = {place: dataclasses.asdict(suspect) for place, suspect in self._blame.by_place.items()}
        self.session.run.rerun.update(statements=self._statements, origins=origins)

    def close(self) -> None:
        super().close()
        self._file.close()
