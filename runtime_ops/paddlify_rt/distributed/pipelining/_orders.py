"""The order in which one rank works, for each schedule.

Stages on a rank share its random stream, and gradients add up in this order, so it must be torch's to give torch's
numbers. A zero-bubble schedule's whole backward pass runs where torch runs the half that gives the inputs' gradients.
"""

from __future__ import annotations

import collections
from collections.abc import Sequence
from typing import NamedTuple

FORWARD, BACKWARD = "F", "B"


class Action(NamedTuple):
    kind: str
    stage: int
    microbatch: int


def _numbered(passes: Sequence[tuple[str, int]], microbatches: int) -> list[Action]:
    """Each pass of a stage takes its next micro-batch, for as long as there is one."""
    done: collections.Counter[tuple[str, int]] = collections.Counter()
    actions = []
    for each in passes:
        if done[each] < microbatches:
            actions.append(Action(*each, done[each]))
        done[each] += 1
    return actions


def _alternating(forwards: list[int], backwards: list[int], lead: int) -> list[tuple[str, int]]:
    """`lead` forward passes, then one of each in turn, then the backward passes that are left."""
    passes = [(FORWARD, stage) for stage in forwards[:lead]]
    for place, stage in enumerate(backwards, lead):
        passes += [(FORWARD, ahead) for ahead in forwards[place : place + 1]] + [(BACKWARD, stage)]
    return passes


def gpipe(rank: int, microbatches: int) -> list[Action]:
    return _numbered(_alternating([rank] * microbatches, [rank] * microbatches, microbatches), microbatches)


def one_forward_one_backward(rank: int, ranks: int, microbatches: int) -> list[Action]:
    return _numbered(_alternating([rank] * microbatches, [rank] * microbatches, ranks - 1 - rank), microbatches)


def breadth_first(stages: Sequence[int], microbatches: int) -> list[Action]:
    forwards = [Action(FORWARD, stage, index) for stage in stages for index in range(microbatches)]
    return forwards + [action._replace(kind=BACKWARD) for action in reversed(forwards)]


def interleaved(stages: Sequence[int], ranks: int, microbatches: int, lead_per_rank: int) -> list[Action]:
    rounds = max(1, microbatches // ranks)
    if microbatches % rounds:
        raise ValueError(f"{microbatches} micro-batches do not divide into the {rounds} rounds that {ranks} ranks need")
    per_round = microbatches // rounds
    forwards = [stage for stage in stages for _ in range(per_round)] * rounds
    lead = (len(stages) - 1) * per_round + lead_per_rank * (ranks - 1 - stages[0])
    return _numbered(_alternating(forwards, forwards[::-1], lead), microbatches)


def _v_order(rank: int, ranks: int, microbatches: int, phases: Sequence[tuple[str, int]]) -> list[Action]:
    """Each phase repeats some passes. Small letters are the rank's early stage, capitals its late one."""
    letters = "".join(passes * repeats for passes, repeats in phases)
    passes = [(letter.upper(), rank if letter.islower() else 2 * ranks - 1 - rank) for letter in letters]
    return _numbered(passes, microbatches)


def zero_bubble_v(rank: int, ranks: int, microbatches: int) -> list[Action]:
    rest, steady = ranks - rank, max(2 * ranks - 1, microbatches) - ranks
    phases = ("f", 2 * rest - 1), ("Ff", rank), ("FB", rest), ("fbFB", steady), ("bB", rank), ("b", rest)
    return _v_order(rank, ranks, microbatches, phases)


def dual_pipe_v(rank: int, ranks: int, microbatches: int) -> list[Action]:
    after, upto = ranks - 1 - rank, rank + 1
    filling = ("f", 2 * after), ("fF", upto), ("BF", after)
    draining = ("BFb", after), ("Bb", upto), ("b", after)
    return _v_order(rank, ranks, microbatches, (*filling, ("fBFb", microbatches - 2 * ranks + upto), *draining))
