"""Comparing two recordings, in one pass and in bounded memory."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from ..recording.events import Event
from ..recording.folder import Recording
from ..recording.snapshots import is_tensor
from .alignment import Alignment
from .events import compare_events
from .findings import Finding, layer_of, path_finding, value_finding
from .printed import PrintedComparison, compare_printed
from .tolerances import Tolerances
from .values import Outcome

_MOST_COLUMNS = 128
_MOST_POINTS = 2048


@dataclass
class Coverage:
    """What was compared."""

    steps: int = 0
    module_calls: int = 0
    tensors: int = 0
    cells: int = 0
    sampled_tensors: int = 0
    first_sampled_step: int | None = None
    unreadable_tensors: int = 0
    differing_values: int = 0
    printed_numbers: int = 0
    tests: int = 0


@dataclass
class ErrorGrid:
    """For each layer, the worst error over tolerance in each run of `steps_per_column` steps."""

    steps_per_column: int = 1
    layers: dict[str, dict[int, float]] = field(default_factory=dict)
    _placed: set[str] = field(default_factory=set)

    def place_last(self, layer: str) -> None:
        """Called as each module returns, so that the rows come in the order of the computation."""
        if layer in self.layers and layer not in self._placed:
            self._placed.add(layer)
            self.layers[layer] = self.layers.pop(layer)

    def add(self, layer: str, step: int, ratio: float) -> None:
        while step // self.steps_per_column >= _MOST_COLUMNS:
            self.steps_per_column *= 2
            for name, row in self.layers.items():
                self.layers[name] = {at // 2: max(row.get(at & ~1, 0), row.get(at | 1, 0)) for at in row}
        row, column = self.layers.setdefault(layer, {}), step // self.steps_per_column
        row[column] = max(row.get(column, 0), ratio)


@dataclass
class Curve:
    """(step, value) for the scalar that one line calls backward on. A long one keeps every `stride`-th point."""

    points: list[tuple[int, float]] = field(default_factory=list)
    stride: int = 1
    seen: int = 0

    def add(self, step: int, value: float) -> None:
        if self.seen % self.stride == 0:
            self.points.append((step, value))
        self.seen += 1
        if len(self.points) > _MOST_POINTS:
            self.points, self.stride = self.points[::2], self.stride * 2


@dataclass
class Comparison:
    first: Finding | None = None
    coverage: Coverage = field(default_factory=Coverage)
    grid: ErrorGrid = field(default_factory=ErrorGrid)
    curves: tuple[dict[str, Curve], dict[str, Curve]] = field(default_factory=lambda: ({}, {}))
    printed: PrintedComparison = field(default_factory=PrintedComparison)

    def earliest(self) -> Finding | None:
        """A tensor's difference, unless a printed number differs in an earlier step."""
        printed = printed_finding(self.printed)
        return printed if printed and (self.first is None or printed.step < self.first.step) else self.first


def printed_finding(printed: PrintedComparison) -> Finding | None:
    if (line := printed.first) is None:
        return None
    event = line.expected or line.actual
    assert event is not None
    sites = [each.site if each else None for each in (line.expected, line.actual)]
    return Finding("printed", event.step, "the printed output", line.difference, "", sites[0], sites[1])


def _noting_losses(events: Iterator[Event], curves: dict[str, Curve]) -> Iterator[Event]:
    for event in events:
        losses = event.snapshots() if event.kind == "loss" else []
        if losses and losses[0].size == 1:
            curves.setdefault(event.name, Curve()).add(event.step, float(losses[0].cells[0].real))
        yield event


def _count(result: Comparison, reference: Event, label: str, outcome: Outcome | None) -> None:
    coverage = result.coverage
    if outcome is None:
        coverage.unreadable_tensors += 1
        return
    coverage.differing_values += outcome.difference is not None
    if is_tensor(reference.values.get(label)):
        coverage.tensors += 1
        coverage.cells += outcome.cells
        result.grid.add(layer_of(reference, label), reference.step, outcome.ratio)
    if not outcome.whole:
        coverage.sampled_tensors += 1
        if coverage.first_sampled_step is None:
            coverage.first_sampled_step = reference.step


def _compare_streams(
    result: Comparison, expected: Recording, actual: Recording, tolerances: Tolerances, only_first: bool
) -> None:
    wanted = _noting_losses(expected.read("events"), result.curves[0])
    alignment, lost_step = Alignment(wanted), -1
    for event in _noting_losses(actual.read("events"), result.curves[1]):
        if only_first and result.first:
            return
        if event.step == lost_step:
            continue
        if lost_step >= 0:
            alignment.skip_to_step(event.step)
        reference = alignment.take(event.key, event.optional)
        if reference is None:
            instead = alignment.peek()
            if not event.optional and (instead or expected.run.ending not in ("full", "stopped")):
                result.first, lost_step = result.first or path_finding(instead, event), event.step
            continue
        result.coverage.module_calls += event.kind == "return"
        result.coverage.tests += event.kind == "test"
        for label, outcome in compare_events(reference, event.values, tolerances):
            _count(result, reference, label, outcome)
            if outcome and outcome.difference and result.first is None:
                result.first = value_finding(reference, event.site, label, outcome.difference)
        if event.kind == "return":
            result.grid.place_last(event.name)
    for _ in wanted if not only_first else ():  # The rest of the loss curve.
        pass


def compare_recordings(
    expected: Recording,
    actual: Recording,
    tolerances: Tolerances,
    ignored: Sequence[re.Pattern[str]] = (),
    volatile: Collection[str] = (),
    only_first: bool = False,
) -> Comparison:
    result = Comparison()
    _compare_streams(result, expected, actual, tolerances, only_first)
    result.coverage.steps = min(expected.run.steps, actual.run.steps)
    result.printed = compare_printed_of(expected, actual, tolerances, ignored, volatile)
    result.coverage.printed_numbers = result.printed.compared
    return result


def compare_printed_of(
    expected: Recording,
    actual: Recording,
    tolerances: Tolerances,
    ignored: Sequence[re.Pattern[str]],
    volatile: Collection[str],
) -> PrintedComparison:
    """A run that was cut short cannot be blamed for the lines that it did not reach."""
    cut_at = [each.run.steps for each in (expected, actual) if each.run.ending != "finished"]
    streams = expected.read("printed"), actual.read("printed")
    return compare_printed(*streams, tolerances, ignored, volatile, min(cut_at, default=math.inf))
