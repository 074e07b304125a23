"""Comparing the values of two events with the same key."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..recording.events import Event
from ..recording.snapshots import Snapshot, is_tensor
from .tolerances import Tolerances, spacing
from .values import Difference, Outcome, compare_values, peak

GRADIENT = ".grad"
# In these the two sides list the same things. Elsewhere they list what happens to be alive or in scope.
_FIXED_LABELS = ("call", "return", "result")


def _gradient_noise(event: Event) -> float:
    """A gradient that is zero in theory, like that of a bias before BatchNorm, is its neighbours' rounding error."""
    gradients = [value for label, value in event.values.items() if label.endswith(GRADIENT)]
    return max((64 * spacing(each.dtype) * peak(each) for each in gradients if isinstance(each, Snapshot)), default=0)


def _operand_noise(event: Event) -> float:
    """A sum that cancels is as inexact as its terms."""
    return max((8 * spacing(each.dtype) * peak(each) * math.sqrt(each.size) for each in event.snapshots()), default=0)


def is_cancellation(reference: Event, label: str, actual: Snapshot) -> bool:
    """Whether a tiny result is off by no more than the last bits of what it was computed from."""
    expected = reference.values[label]
    if not (expected.whole and spacing(expected.dtype)):
        return False
    noise = max(4 * spacing(each.dtype) * peak(each) for each in reference.snapshots())
    return bool(np.nanmax(np.abs(expected.cells - actual.cells)) <= noise)


def _zeros_for_none(value: Any, other: Any) -> Any:
    """No gradient is a gradient of zero."""
    if value is None and isinstance(other, Snapshot):
        return dataclasses.replace(other, cells=np.zeros_like(other.cells))
    return value


def _compare_label(reference: Event, label: str, actual: Any, tolerances: Tolerances) -> Outcome | None:
    expected = reference.values[label]
    if label.endswith(GRADIENT):
        expected, actual = _zeros_for_none(expected, actual), _zeros_for_none(actual, expected)
    outcome = compare_values(expected, actual, tolerances)
    if outcome is None or outcome.difference is None or not math.isfinite(outcome.ratio):
        return outcome
    if label.endswith(GRADIENT):
        return compare_values(expected, actual, tolerances, _gradient_noise(reference))
    # Only a reduction can cancel so much, and its result is smaller than an operand.
    if reference.kind == "statement" and any(each.size > expected.size for each in reference.snapshots()):
        return compare_values(expected, actual, tolerances, _operand_noise(reference))
    return outcome


def compare_events(
    reference: Event, values: dict[str, Any], tolerances: Tolerances
) -> Iterator[tuple[str, Outcome | None]]:
    """Each label with its outcome, which is None for a tensor that cannot be read."""
    if reference.kind in _FIXED_LABELS and not reference.optional and reference.values.keys() != values.keys():
        text = f"has {', '.join(values) or 'no values'} where torch has {', '.join(reference.values) or 'none'}"
        yield "", Outcome(math.inf, Difference("structure", text))
    for label, expected in reference.values.items():
        if label not in values:
            if reference.kind == "parameters":
                yield label, Outcome(math.inf, Difference("structure", "the converted module has no such tensor"))
            continue
        # Inside torch's own layers the runtime is free to pass other things around.
        if reference.optional and reference.kind in _FIXED_LABELS:
            shapes = [getattr(each, "shape", None) for each in (expected, values[label])]
            if not is_tensor(expected) or shapes[0] != shapes[1]:
                continue
        yield label, _compare_label(reference, label, values[label], tolerances)
