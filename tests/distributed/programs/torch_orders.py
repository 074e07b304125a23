"""Print the order of forward and backward passes in torch's schedules of several stages a rank, for many sizes."""

import itertools
import json
from types import SimpleNamespace

from torch import nn
from torch.distributed.pipelining.schedules import get_schedule_class

# torch's letters. "I" is the half of a backward pass that gives the inputs' gradients.
KINDS = {"F": "F", "B": "B", "I": "B"}
NAMES = ("Interleaved1F1B", "LoopedBFS", "InterleavedZeroBubble", "ZBVZeroBubble", "DualPipeV")

rows = []
for name, ranks, per_rank, count in itertools.product(NAMES, range(1, 5), (2, 3), (1, 2, 3, 4, 5, 8, 9)):
    stage = SimpleNamespace(num_stages=ranks * per_rank, group_size=ranks, group_rank=0, submod=nn.Tanh())
    try:
        order = get_schedule_class(name)([stage] * per_rank, count, loss_fn=print).pipeline_order
    except ValueError:
        rows.append([name, ranks, per_rank, count, None])
        continue
    parts = [
        [part for action in filter(None, order[rank]) for part in action.sub_actions or [action]] for rank in order
    ]
    passes = [
        [[KINDS[kind.value], index, batch] for index, kind, batch, _ in actions if kind.value in KINDS]
        for actions in parts
    ]
    rows.append([name, ranks, per_rank, count, passes])
print("orders:", json.dumps(rows))
