"""A line search for a step that meets the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6)."""

from __future__ import annotations

import math
from typing import Any, Callable, NamedTuple

import numpy as np

_SUFFICIENT_DECREASE = 1e-4
_CURVATURE = 0.9
_NARROWEST_BRACKET = 1e-9


class Probe(NamedTuple):
    """The objective at one step length along the search direction."""

    step: float
    loss: float
    grad: Any
    slope: float


def _cubic_minimum(a: Probe, b: Probe, lowest: float, highest: float) -> float:
    """Where the cubic through two probes is least, kept within bounds."""
    left, right = (a, b) if a.step <= b.step else (b, a)
    width = np.float64(right.step - left.step)
    # A diverged loss must flow through as inf or NaN instead of raising.
    with np.errstate(all="ignore"):
        bend = left.slope + right.slope - 3 * (right.loss - left.loss) / width
        discriminant = bend * bend - left.slope * right.slope
        if not discriminant >= 0:
            return (lowest + highest) / 2
        radical = math.sqrt(discriminant)
        best = right.step - width * (right.slope + radical - bend) / np.float64(right.slope - left.slope + 2 * radical)
    return min(max(float(best), lowest), highest)


class WolfeSearch:
    def __init__(self, probe: Callable[[float], Probe], origin: Probe, reach: float, budget: int) -> None:
        """`reach` is the largest element of the direction; `budget` counts the probes allowed after the first."""
        self._probe, self._origin, self._reach, self._budget = probe, origin, reach, budget
        self.evaluations = 0

    def run(self, step: float) -> Probe:
        previous, current = self._origin, self._evaluate(step)
        while self.evaluations <= self._budget:
            if self._too_high(current) or (self.evaluations > 2 and current.loss >= previous.loss):
                return self._zoom(previous, current)
            if self._flat_enough(current):
                return current
            if current.slope >= 0:
                return self._zoom(previous, current)
            nearest = current.step + 0.01 * (current.step - previous.step)
            previous, current = current, self._evaluate(_cubic_minimum(previous, current, nearest, current.step * 10))
        return self._origin if self._origin.loss <= current.loss else current

    def _evaluate(self, step: float) -> Probe:
        self.evaluations += 1
        return self._probe(step)

    def _too_high(self, probe: Probe) -> bool:
        return probe.loss > self._origin.loss + _SUFFICIENT_DECREASE * probe.step * self._origin.slope

    def _flat_enough(self, probe: Probe) -> bool:
        return abs(probe.slope) <= -_CURVATURE * self._origin.slope

    def _zoom(self, first: Probe, second: Probe) -> Probe:
        """Narrow a bracket that is known to hold an acceptable step."""
        best, other = (first, second) if first.loss <= second.loss else (second, first)
        hugged_edge = False
        while self.evaluations <= self._budget:
            start, end = sorted((best.step, other.step))
            if (end - start) * self._reach < _NARROWEST_BRACKET:
                break
            step = _cubic_minimum(best, other, start, end)
            margin = 0.1 * (end - start)
            near_edge = min(end - step, step - start) < margin
            if near_edge and (hugged_edge or not start < step < end):
                step = end - margin if abs(step - end) < abs(step - start) else start + margin
                near_edge = False
            hugged_edge = near_edge
            trial = self._evaluate(step)
            if self._too_high(trial) or trial.loss >= best.loss:
                best, other = (best, trial) if best.loss <= trial.loss else (trial, best)
            elif self._flat_enough(trial):
                return trial
            else:
                best, other = trial, (best if trial.slope * (other.step - best.step) >= 0 else other)
        return best
