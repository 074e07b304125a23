"""Compares what Paddle has with what torch had. It ends the run at the first difference, or takes torch's values."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np

from ...compare.events import GRADIENT, compare_events, is_cancellation
from ...compare.findings import Finding, value_finding
from ...compare.tolerances import Tolerances, spacing
from ...compare.values import Difference, Outcome, compare_tensors, peak
from ...recording.events import Event
from ...recording.snapshots import Snapshot, is_tensor
from ..frameworks import Paddle
from ..session import Session
from .blame import Blame, Suspect
from .capture import Capture
from .watches import HELD, SETTING


class Judge:
    def __init__(self, session: Session, blame: Blame, capture: Capture | None) -> None:
        assert isinstance(session.framework, Paddle)
        self._session, self._framework = session, session.framework
        self._blame, self._capture = blame, capture
        self._tolerances = session.plan.tolerances
        # The parameters before the optimizer step that is under way.
        self.before_step: dict[str, Snapshot] = {}

    def fail(self, finding: Finding, suspect: Suspect | None = None) -> NoReturn:
        if not finding.module and self._session.calls:
            finding.module = self._session.calls[-1][1].name
        self._blame.settle(finding, suspect)
        self._session.run.rerun["finding"] = dataclasses.asdict(finding)
        self._session.stop("stopped")

    def _snapshots(self, event: Event) -> dict[str, Any]:
        framework = self._framework
        return {label: framework.snapshot(x) if framework.is_tensor(x) else x for label, x in event.values.items()}

    def _fail_on(self, reference: Event, event: Event, owner: Any, label: str, difference: Difference) -> NoReturn:
        session, values = self._session, self._snapshots(event)
        finding = value_finding(reference, event.site, label, difference)
        finding.what = finding.what.replace(HELD, "'s ")
        if reference.kind in ("statement", "enter"):
            tensor = event.values.get(label.removesuffix(GRADIENT))
            known = (name for name, each in session.modules.state("_parameters").items() if each is tensor)
            finding.what += next((f" ({name})" for name in known), "")
        is_layer = owner is not None and reference.kind != "call"
        if is_layer and reference.kind == "probe":
            finding.module = reference.name
        if is_layer and self._framework.owns(type(owner)):
            finding.api = f"torch.{'nn' if self._framework.is_module(owner) else 'optim'}.{type(owner).__name__}"
        place = reference.name if is_layer else session.project.place(event.site)
        session.run.rerun["capture"] = f"step {label}" if reference.kind == "step" else place
        if self._capture is not None:
            before = self.before_step.get(label)
            session.run.rerun["obstacle"] = self._capture.write(finding, reference, values, owner, before)
        if reference.kind == "parameters":
            self.fail(finding, self._blame.made(session.modules.find(finding.module), "this line makes the module"))
        lost = self._blame.lost_gradient if reference.kind in ("gradients", "before step") else None
        self.fail(finding, lost or self._blame.suspect(reference, values, owner, event.values.get(label)))

    def _tolerances_for(self, reference: Event) -> Tolerances:
        slack = self._session.plan.gradient_slack
        if reference.kind == "probe":
            # A loss near zero has a noisy gradient of its own. A lost one may be as small, but is wrong by far more.
            largest = max(map(peak, reference.snapshots()), default=0)
            slack = min(slack, max(1, largest / 100 / (self._tolerances.of("float32")[1] or 1)))
        return self._tolerances.with_atol_times(slack) if reference.kind in ("gradients", "probe") else self._tolerances

    def _outcomes(self, reference: Event, values: dict[str, Any], strict: bool) -> Iterator[tuple[str, Outcome | None]]:
        def counted(found: dict[str, Any]) -> dict[str, Any]:
            return {
                label: value
                for label, value in found.items()
                if is_tensor(reference.values.get(label))
                or is_tensor(values.get(label))
                or (strict and not label.startswith(SETTING))
            }

        expected = dataclasses.replace(reference, values=counted(reference.values))
        return compare_events(expected, counted(values), self._tolerances_for(reference))

    def agrees(self, reference: Event, event: Event) -> bool:
        outcomes = self._outcomes(reference, self._snapshots(event), strict=False)
        return not any(outcome and outcome.difference for _, outcome in outcomes)

    def compare(self, reference: Event, event: Event, owner: Any = None, strict: bool = False) -> dict[str, Any]:
        """Python values count only if `strict`. Returns Paddle's values as they are recorded."""
        values, adopted = self._snapshots(event), []
        for label, outcome in self._outcomes(reference, values, strict):
            if outcome is not None and outcome.difference is not None:
                self._fail_on(reference, event, owner, label, outcome.difference)
            wanted, own = reference.values[label], values[label]
            if outcome is None or not isinstance(wanted, Snapshot) or not isinstance(own, Snapshot):
                continue
            if wanted.requires_grad != own.requires_grad:
                self._note_lost_gradient(reference, event, label, wanted.requires_grad)
            # A value that is merely tiny is left as it is: if it is wrong, a later statement will magnify it.
            trusted = outcome.close or label.endswith(GRADIENT) or reference.kind in ("state", "step")
            is_offered = outcome.ratio and wanted.whole and label in reference.details["adopt"]
            if is_offered and (trusted or is_cancellation(reference, label, own)):
                adopted.append(label)
        if reference.kind == "step":
            self._compare_updates(reference, event, values, owner)
        for label in adopted:
            self._framework.overwrite(event.values[label], reference.values[label])
        return values

    def adopt_if_close(self, reference: Event, event: Event) -> None:
        """A difference is left for the end of the statement, which can name the variable."""
        for label, outcome in compare_events(reference, self._snapshots(event), self._tolerances):
            if outcome is not None and outcome.close and 0 < outcome.ratio <= 1 and reference.values[label].whole:
                self._framework.overwrite(event.values[label], reference.values[label])

    def _note_lost_gradient(self, reference: Event, event: Event, label: str, wanted: bool) -> None:
        # In torch a view made under no_grad still claims to require a gradient.
        if self._framework.api.is_grad_enabled() and not label.endswith(GRADIENT):
            text = f"{label.replace(HELD, '.')} has requires_grad={not wanted} where torch has {wanted}"
            self._blame.lost_gradient = self._blame.lost_gradient or Suspect(reference.site, event.site, text)

    def _compare_updates(self, reference: Event, event: Event, values: dict[str, Any], optimizer: Any) -> None:
        """A step moves a parameter very little, so a wrong step shows only in the move itself."""
        tolerances = Tolerances(self._tolerances.rtol, {"": 0.0, **self._tolerances.atol})
        for label, before in self.before_step.items():
            pair: tuple[Any, Any] = reference.values.get(label), values.get(label)
            if not all(isinstance(each, Snapshot) and each.whole and each.shape == before.shape for each in pair):
                continue
            with np.errstate(all="ignore"):
                moves = [dataclasses.replace(each, cells=each.cells - before.cells) for each in pair]
                rounding = 4 * spacing(before.dtype) * np.nan_to_num(np.abs(before.cells))
            if (difference := compare_tensors(moves[0], moves[1], tolerances, rounding).difference) is not None:
                difference.text = f"in the change that the step makes, {difference.text}"
                self._fail_on(reference, event, optimizer, label, difference)

    def compare_structure(self, reference: Event, event: Event) -> None:
        """What equal cells do not show: a tuple for a tensor, a layer with other tensors, two parameters for one."""
        for label in (label for label in reference.details["results"] if label not in event.values):
            # A renamed variable has no label at all, and is no fault.
            for other in event.values:
                if other.startswith(label + "[") or label.startswith(other + "["):
                    difference = Difference("structure", f"there is {other} where torch has {label}")
                    self.fail(value_finding(reference, event.site, label, difference))
        for label in (label for label in reference.values if HELD in label and label not in event.values):
            owner, _, name = label.partition(HELD)
            if f"{owner}{SETTING}class" in event.values and not name.endswith(GRADIENT):
                difference = Difference("structure", f"there is no {name}, which torch has")
                self.fail(value_finding(reference, event.site, owner, difference))
        for label, twin in reference.details.get("shared", ()):
            pair: list[Any] = [event.values.get(label), event.values.get(twin)]
            are_leaves = all(self._framework.is_tensor(each) and self._framework.is_leaf(each) for each in pair)
            if are_leaves and pair[0].data_ptr() != pair[1].data_ptr():
                difference = Difference("structure", f"a tensor of its own, where in torch it is {twin} itself")
                self.fail(value_finding(reference, event.site, label, difference))
