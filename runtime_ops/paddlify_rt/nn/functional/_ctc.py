"""Connectionist temporal classification, by the forward-backward recursion in float64 on the host."""

from __future__ import annotations

from typing import Any

import numpy as np

from paddlify_rt._core import Tensor, UnsupportedError, autocast, cast, exporting, from_array, is_tensor, to_array
from paddlify_rt._core.gradients import building_higher_order, with_gradient

from ._precision import rounded_once
from ._reduce import reduce_loss

__all__ = ["ctc_loss"]


def _path_scores(emissions: Any, states: Any) -> Any:
    """[time, state] log-probability of all paths that reach each state, its own emission included."""
    # A path may skip the blank between two labels that differ.
    skip = np.where(states[2:] != states[:-2], 0.0, -np.inf)
    scores = np.full(emissions.shape, -np.inf)
    scores[0, :2] = emissions[0, :2]
    for time in range(1, len(scores)):
        before, now = scores[time - 1], scores[time]
        now[:] = before
        now[1:] = np.logaddexp(now[1:], before[:-1])
        now[2:] = np.logaddexp(now[2:], before[:-2] + skip)
        now += emissions[time]
    return scores


class _Alignment:
    """All the ways to read one label sequence out of one sequence of [time, class] log-probabilities."""

    def __init__(self, log_probs: Any, labels: Any, blank: int) -> None:
        self.log_probs = log_probs
        self.states = np.full(2 * len(labels) + 1, blank)
        self.states[1::2] = labels
        self.emissions = log_probs[:, self.states]
        if len(log_probs):
            self.ahead = _path_scores(self.emissions, self.states)
            self.loss = -np.logaddexp.reduce(self.ahead[-1, -2:])
        else:
            self.loss = np.inf if len(labels) else 0.0

    def gradient(self) -> Any:
        """torch's gradient, which takes the input to be the output of log_softmax."""
        gradient = np.exp(self.log_probs)
        if len(gradient):
            behind = _path_scores(self.emissions[::-1, ::-1], self.states[::-1])[::-1, ::-1]
            with np.errstate(invalid="ignore"):
                occupancy = np.exp(self.ahead + behind - self.emissions + self.loss)
            np.subtract.at(gradient.T, self.states, occupancy.T)
        return gradient if np.isfinite(self.loss) else gradient * np.nan


def _lengths(lengths: Any, batch: int, name: str) -> Any:
    values = np.reshape(to_array(lengths) if is_tensor(lengths) else [int(n) for n in np.atleast_1d(lengths)], -1)
    if len(values) != batch or values.dtype.kind not in "iu" or (values < 0).any():
        raise RuntimeError(f"{name} must hold {batch} non-negative integers")
    return values.astype(np.int64)


def _label_sequences(targets: Any, lengths: Any, classes: int) -> list[Any]:
    if targets.ndim == 1 and len(targets) == lengths.sum():
        sequences = np.split(targets, lengths.cumsum()[:-1])
    elif targets.ndim == 2 and len(targets) == len(lengths) and targets.shape[1] >= lengths.max():
        sequences = [row[:length] for row, length in zip(targets, lengths)]
    else:
        raise RuntimeError(f"targets of size {list(targets.shape)} do not fit target_lengths")
    if any(((labels < 0) | (labels >= classes)).any() for labels in sequences):
        raise RuntimeError(f"targets must be in [0, {classes})")
    return sequences


@autocast.full_precision
@rounded_once
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    if exporting():
        raise UnsupportedError("ctc_loss cannot be exported")
    batched = log_probs if log_probs.ndim == 3 else log_probs.unsqueeze(1)
    steps, batch, classes = batched.shape
    durations = _lengths(input_lengths, batch, "input_lengths")
    label_counts = _lengths(target_lengths, batch, "target_lengths")
    if not 0 <= blank < classes or durations.max() > steps:
        raise RuntimeError(f"blank must be below {classes}, and input_lengths at most {steps}")
    values = to_array(batched).astype(np.float64)
    sequences = _label_sequences(to_array(targets).astype(np.int64), label_counts, classes)
    alignments = [_Alignment(values[: durations[row], row], labels, blank) for row, labels in enumerate(sequences)]
    dropped = [zero_infinity and alignment.loss == np.inf for alignment in alignments]

    def to_tensor(array: Any) -> Tensor:
        return cast(from_array(array, like=log_probs), log_probs.dtype)

    def backward(grad: Tensor, _: Tensor) -> Tensor:
        if building_higher_order():
            raise UnsupportedError("ctc_loss has no second derivative")
        gradient = np.zeros_like(values)
        for row, alignment in enumerate(alignments):
            if not dropped[row]:
                gradient[: durations[row], row] = alignment.gradient()
        return to_tensor(gradient) * grad.unsqueeze(1)

    totals = np.where(dropped, 0.0, [alignment.loss for alignment in alignments])
    losses = with_gradient(lambda _: to_tensor(totals), backward, batched)
    if reduction == "mean":
        losses = losses / to_tensor(np.maximum(label_counts, 1))
    return reduce_loss(losses if log_probs.ndim == 3 else losses.squeeze(0), reduction)
