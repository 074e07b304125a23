"""Subscripts, gathers and scatters."""

import random

import numpy as np
import torch

from support import grads, ints, raises, rand


def random_subscript(rng, shape):
    items = []
    for size in shape:
        choices = [
            rng.randrange(-size, size),
            slice(None),
            slice(
                rng.randrange(-size - 1, size + 1),
                rng.choice([None, rng.randrange(-size, size + 2)]),
                rng.choice([1, 2]),
            ),
            torch.tensor([rng.randrange(-size, 0), 0][: 2 if size > 1 else 1]).flip(0) % size,
            [size - 1],
        ]
        items.append(rng.choice(choices))
        if rng.random() < 0.15:
            items.append(None)
    cut = rng.randrange(len(items) + 1)
    return tuple(items[:cut]) if rng.random() < 0.3 else tuple(items)


def written(x, value, index):
    y = x * 1
    y[index] = value
    return y


def case_random_subscripts():
    rng = random.Random(0)
    for turn in range(150):
        shape = [rng.randrange(2, 5) for _ in range(rng.randrange(1, 5))]
        index = random_subscript(rng, shape)
        x = rand(*shape)
        yield f"read {turn}", lambda: grads(lambda x: x[index], x)
        cells = torch.arange(x.numel()).view(shape)[index]
        if cells.unique().numel() == cells.numel():
            value = rand(*cells.shape)
            yield (
                f"write {turn}",
                lambda: (written(x, value, index), grads(lambda x, v: written(x, v, index), x, value)),
            )


def case_reads():
    x, mask, i = rand(3, 4, 5), rand(3, 4) > 0, torch.tensor([[0, 2], [1, 1]])
    subscripts = [
        mask,
        (mask, 1),
        (..., rand(5) > 0),
        (i, None, i),
        (None, ..., None, 1),
        (i, slice(None), i[0]),
        np.array([1, 1]),
        [0, 2],
        [],
        True,
        (0, False),
        torch.tensor(1),
        (slice(torch.tensor(1), None),),
        mask.byte(),
        i.int(),
        range(2),
        [True, False, True],
        np.int64(1),
        (mask & False,),
        (),
        (slice(None), [[0], [1]], [1, 2]),
    ]
    for place, index in enumerate(subscripts):
        yield place, lambda: grads(lambda x: x[index], x)
    bad = [3, (0, 0, 0, 0), torch.tensor([3]), torch.tensor([-4]), rand(2), mask[:2], 1.0, "a", ([0, 1], [0, 1, 2])]
    yield "refused", lambda: [raises(lambda: x[index]) for index in bad]


def case_writes():
    mask = rand(3, 4) > 0
    writes = [
        (mask, 0),
        (mask, rand(int(mask.sum()))),
        (mask[:, 0], rand(4)),
        (0, rand(1, 1, 4)),
        ((0, 1), rand(1)),
        (..., True),
    ]
    for place, (index, value) in enumerate(writes):
        yield (
            place,
            lambda: (written(rand(3, 4), value, index), grads(lambda x, v: written(x, v, index), rand(3, 4), value)),
        )
    yield "large integer", lambda: written(ints(3, 2), 2**60 + 1, 0)
    yield "cast", lambda: written(ints(3, 2, 2), torch.tensor([1.7, -2.7]), 1)
    yield "refused", lambda: [raises(lambda: written(rand(3), 0, index)) for index in (3, torch.tensor([5]))]


def case_gather_and_scatter():
    for dim in (0, 1, -1):
        index = ints(3, 2, 3, 2)
        distinct = rand(3, 3, 3).argsort(dim)[:2, :, :2]
        yield f"gather {dim}", lambda: grads(lambda x: x.gather(dim, index), rand(3, 4, 3))
        yield f"scatter {dim}", lambda: grads(lambda x, s: x.scatter(dim, distinct, s), rand(3, 4, 3), rand(2, 3, 2))
        yield (
            f"scatter_add {dim}",
            lambda: grads(lambda x, s: x.scatter_add(dim, index, s), rand(3, 4, 3), rand(2, 3, 2)),
        )
        for reduce in ("sum", "prod", "mean", "amax", "amin"):
            for own in (True, False):
                yield (
                    f"{reduce} {dim} {own}",
                    lambda: grads(
                        lambda x, s: x.scatter_reduce(dim, index, s, reduce, include_self=own),
                        ints(3, 3, 4, 3).float(),
                        ints(3, 2, 3, 2).float(),
                    ),
                )
        rows = torch.tensor([2, 0])
        yield (
            f"index ops {dim}",
            lambda: grads(
                lambda x: (
                    x.index_select(dim, rows),
                    x.index_add(dim, torch.tensor([1, 1]), x.index_select(dim, rows), alpha=2),
                    x.index_copy(dim, rows, x.narrow(dim, 0, 2)),
                    x.index_fill(dim, rows, -1),
                    x.take_along_dim(index[:1, :1, :1], dim),
                ),
                rand(3, 3, 3),
            ),
        )
    mask = rand(3, 4) > 0
    yield (
        "masks",
        lambda: grads(
            lambda x, s: (x.masked_select(mask[0]), x.masked_scatter(mask, s), x.take(ints(12, 2, 2))),
            rand(3, 4),
            rand(12),
        ),
    )
    yield (
        "index_put",
        lambda: grads(lambda x, v: x.index_put((ints(2, 5), ints(2, 5)), v, accumulate=True), rand(3, 4), rand(5)),
    )
    yield (
        "nonzero",
        lambda: (mask.nonzero(), mask.nonzero(as_tuple=True), torch.zeros(2).nonzero(), torch.tensor(1).nonzero()),
    )
    yield (
        "one hot",
        lambda: [torch.zeros(2, 3, dtype=dtype).scatter_(1, ints(3, 2, 1), 1) for dtype in (torch.bool, torch.uint8)],
    )
    yield (
        "parts",
        lambda: grads(
            lambda x, s: (x.diagonal_scatter(s), x.select_scatter(s, 1, 2), x.slice_scatter(s[None], 0, 1, 2)),
            rand(3, 3),
            rand(3),
        ),
    )
    yield "out of range", lambda: [raises(lambda: rand(2, 2).gather(1, torch.tensor([[at]]))) for at in (2, -1)]
