"""Writes reach every view, with and without autograd."""

import copy
import pickle
import random

import numpy as np
import torch

from support import grads, raises, rand

VIEWS = [
    lambda x: x[1:] if x.dim() and len(x) > 1 else x,
    lambda x: x[0] if x.dim() else x,
    lambda x: x.transpose(0, -1),
    lambda x: x.unsqueeze(0),
    lambda x: x[..., ::2] if x.dim() else x,
    lambda x: x.view(-1) if x.is_contiguous() else x,
    lambda x: x.chunk(2, -1)[0] if x.dim() else x,
    lambda x: x.unbind(-1)[-1] if x.dim() else x,
    lambda x: x.diagonal() if x.dim() > 1 else x,
]


def add_assign(target, value):
    target += value


def assign_picked(target, value):
    if target.dim():
        target[torch.tensor([0])] = value


def assign_masked(target, value):
    target[target > 0] = value


WRITES = [
    add_assign,
    assign_picked,
    assign_masked,
    lambda target, value: target.copy_(value),
    lambda target, value: target.mul_(1.5),
    lambda target, value: target.sub_(value, alpha=2),
    lambda target, value: target.zero_(),
    lambda target, value: target.neg_(),
]


def random_program(seed, x, value):
    """Views and writes in a random order; every view made on the way is a result."""
    rng = random.Random(seed)
    tensors = [x * 1]
    for _ in range(8):
        source = rng.choice(tensors)
        if rng.random() < 0.6:
            view = rng.choice(VIEWS[:6] + VIEWS[8:] if x.requires_grad or value.requires_grad else VIEWS)(source)
            tensors.append(view)
        else:
            rng.choice(WRITES)(source, value)
    return tensors


def case_random_programs():
    for seed in range(60):
        yield f"plain {seed}", lambda: random_program(seed, rand(3, 4, 2), rand())
        yield f"recorded {seed}", lambda: grads(lambda x, value: random_program(seed, x, value), rand(3, 4, 2), rand())


def case_writing_a_tracked_value_into_a_plain_tensor():
    def fill(value):
        table = torch.zeros(3, 4)
        column = table[:, 1]
        for row in range(3):
            table[row][row : row + 2] = value * row
        table.t()[3].add_(value[0])
        return table, column

    return grads(fill, rand(2))


def case_writing_to_a_saved_output():
    for name, function in {
        "div": lambda x: x / (x + 5),
        "var": lambda x: x.var(0),
        "max": lambda x: x.max(0)[0],
    }.items():
        yield name, lambda: grads(lambda x: function(x).add_(x[0]).relu_(), rand(3, 4))
    yield "self product", lambda: grads(lambda x, w: (x * 2).mul_(w).div_(w + 4), rand(3), rand(3))


def case_expanded_views_follow_their_base():
    x = rand(3, 1)
    wide, windows = x.expand(3, 2), x.view(3).unfold(0, 2, 1)
    owned = wide.contiguous()
    x.add_(1)
    first = wide.clone(), windows.clone()
    wide[0, 1] = 7
    owned.zero_()
    return first, x, wide, windows, owned


def case_detached_and_data():
    p, q = rand(3).requires_grad_(), rand(3).requires_grad_()
    snapshot = p.detach()
    p.data.mul_(0.5).add_(q, alpha=0.5).mul_(q)
    p.data -= 1
    h = q * 2
    follower = h.detach()[1:]
    h.add_(1)
    kept = p.data
    p.data = torch.ones(2, dtype=torch.float64)
    return p, snapshot, kept, follower, raises(lambda: q.add_(1)), raises(lambda: q[0].zero_())


def case_detached_tensor_gains_history():
    source, w = rand(3), rand(3).requires_grad_()
    alias = source.detach()
    alias *= w
    alias.sum().backward()
    return source, alias, w.grad


def case_stale_saved_values_are_caught():
    x, w = rand(3), rand(3).requires_grad_()
    loss = (x * w).sum()
    x.add_(1)
    through_data = (w * w).sum()
    w.data.add_(1)
    through_data.backward()
    return raises(loss.backward), w.grad


def case_numpy_shares_memory():
    array = np.zeros((2, 3), np.float32)
    shared, copied, turned = torch.from_numpy(array), torch.tensor(array), torch.as_tensor(array.T)
    array[0, 1] = 1
    shared[1] += 2
    x = torch.zeros(2, 3)
    seen = x[:, 1:].numpy()
    seen += 1
    x[0] *= 5
    return array, shared, copied, turned, x, seen, raises(lambda: rand(1).requires_grad_().numpy())


def case_augmented_assignment():
    weights = [rand(2).requires_grad_() for _ in range(2)]
    with torch.no_grad():
        for weight in weights:
            weight -= 0.1 * weight
    flags = torch.tensor([True, False])
    same = flags
    flags |= ~flags
    total = 0
    total += weights[0]
    return weights, same, total


def case_layout_changes_in_place():
    x = rand(2, 3)
    row, alias = x[0], x.detach()
    x.unsqueeze_(0).transpose_(1, 2)
    x[0, 0, 0] = 9
    recorded = grads(lambda w: (w * 2).unsqueeze_(1).squeeze_(0), rand(1, 3))
    return x, row, alias, recorded, rand(2, 3).resize_(4), torch.zeros(3, 2).fill_diagonal_(1)


def case_overlapping_copy():
    x = torch.arange(6.0)
    x[1:] = x[:-1].clone()
    y = torch.arange(4.0).view(2, 2)
    y[[0, 1]] = y[[1, 0]]
    return x, y, torch.zeros(2, 3, dtype=torch.float64).copy_(torch.arange(3))


def case_copies():
    x = rand(4).requires_grad_()
    x.sum().backward()
    x.note = ["kept"]
    twin, loaded = copy.deepcopy(x), pickle.loads(pickle.dumps(x))
    base = rand(4)
    whole, part = copy.deepcopy([base, base[1:]])
    whole.zero_()
    return twin, twin.grad, twin.note, loaded, loaded.note, part, base, pickle.loads(pickle.dumps(rand(2).bfloat16()))
