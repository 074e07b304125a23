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
_FIXED_LABELS = ("call", "return", "result", "export")
_MASK_VALUE = 9_000


def _gradient_noise(event: Event) -> float:
    """A gradient that is zero in theory, like that of a bias before BatchNorm, is its neighbours' rounding error."""
    gradients = [value for label, value in event.values.items() if label.endswith(GRADIENT)]
    return max((64 * spacing(each.dtype) * peak(each) for each in gradients if isinstance(each, Snapshot)), default=0)


def _usual_size(snapshot: Snapshot) -> float:
    """The root mean square of some of the cells, without the huge constants that masks are made of."""
    sizes = np.abs(snapshot.cells[:: len(snapshot.cells) // 4096 | 1]).astype(float)
    sizes = sizes[sizes < _MASK_VALUE]
    return math.sqrt(np.square(sizes).mean()) if len(sizes) else 0.0


def _reduction_noise(event: Event, result: Snapshot) -> float:
    """A sum that cancels is as inexact as its terms, and a loss near zero is the logarithm of a sum near one."""
    noise = [100 * spacing(result.dtype)] if event.kind in ("return", "loss") and result.shape == () else [0.0]
    for operand in event.snapshots() if event.kind == "statement" else ():
        if operand.size > result.size > 0:
            noise.append(4 * spacing(operand.dtype) * _usual_size(operand) * math.sqrt(operand.size / result.size))
    return max(noise)


def is_cancellation(reference: Event, label: str, actual: Snapshot) -> bool:
    """Whether a small result is off by no more than the last bits of what it was computed from."""
    expected = reference.values[label]
    if not (expected.whole and spacing(expected.dtype)):
        return False
    noise = max(4 * spacing(each.dtype) * peak(each) for each in reference.snapshots())
    with np.errstate(invalid="ignore"):
        error = np.nanmax(np.abs(expected.cells - actual.cells))
    return bool(error <= max(noise, _reduction_noise(reference, expected)))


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
    noise = _gradient_noise(reference) if label.endswith(GRADIENT) else _reduction_noise(reference, expected)
    return compare_values(expected, actual, tolerances, noise) if noise else outcome


def compare_events(
    reference: Event, values: dict[str, Any], tolerances: Tolerances
) -> Iterator[tuple[str, Outcome | None]]:
    """Each label with its outcome, which is None for a tensor that cannot be read."""
    if reference.kind == "export" and (failure := reference.values.get("failure") or values.get("failure")):
        side = "on torch the model fails in eval mode" if reference.values.get("failure") else "it cannot be exported"
        yield "output", Outcome(math.inf, Difference("structure", f"{side}: {failure}"))
        return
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
