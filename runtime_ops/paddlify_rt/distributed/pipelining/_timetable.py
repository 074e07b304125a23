"""When each rank sends and receives.

A send may block until its receive is posted, so two neighbours that both send would wait for ever. Every rank therefore
plays the whole pipeline through on paper and arrives at one common order of all messages. The earliest message that is
still due then always has both of its ranks waiting for it.
"""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence

from ._orders import BACKWARD, FORWARD, Action

COMPUTE, SEND, RECEIVE = "compute", "send", "receive"
Timetable = list[tuple[str, Action]]

# The closer these are to the real times, the less a rank waits. Any values are safe.
_DURATION = {FORWARD: 1, BACKWARD: 2}


def consumer_of(action: Action) -> Action:
    """The action that needs this one's result. Its stage does not exist at either end of the pipeline."""
    return action._replace(stage=action.stage + (1 if action.kind == FORWARD else -1))


def _needed_by(action: Action, last_stage: int) -> Action:
    if action.kind == FORWARD:
        return action._replace(stage=action.stage - 1)
    return action._replace(kind=FORWARD) if action.stage == last_stage else action._replace(stage=action.stage + 1)


def _end_times(orders: Sequence[Sequence[Action]], last_stage: int) -> dict[Action, int]:
    ends: dict[Action, int] = {}
    queues, clocks = [collections.deque(order) for order in orders], [0] * len(orders)
    while any(queues):
        before = len(ends)
        for rank, queue in enumerate(queues):
            while queue and ((needed := _needed_by(queue[0], last_stage)) in ends or needed.stage < 0):
                action = queue.popleft()
                ends[action] = clocks[rank] = max(clocks[rank], ends.get(needed, 0)) + _DURATION[action.kind]
        if len(ends) == before:
            raise ValueError(f"the schedule cannot finish: it is stuck at {[queue[0] for queue in queues if queue]}")
    return ends


def timetable(orders: Sequence[Sequence[Action]], rank_of: Mapping[int, int], rank: int) -> Timetable:
    """What `rank` does, in order. A message goes by the name of the action that made it."""
    entries = []
    for action, end in _end_times(orders, len(rank_of) - 1).items():
        here, there = rank_of[action.stage], rank_of.get(consumer_of(action).stage)
        if here == rank:
            entries.append((end - _DURATION[action.kind], 1, action, COMPUTE))
        if there not in (None, here) and rank in (here, there):
            entries.append((end, 0, action, SEND if here == rank else RECEIVE))
    return [(what, action) for _, _, action, what in sorted(entries)]
