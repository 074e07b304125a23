"""Pooling of every kind."""

import random

import torch
import torch.nn.functional as F
from torch import nn

from support import grads, ints, or_refusal, raises, rand, reversed_memory, second_order

DOUBLE = torch.float64


def random_windows(rng):
    rank = rng.choice([1, 2, 2, 3])
    kernel = [rng.randint(1, 4) for _ in range(rank)]
    options = {
        "kernel_size": kernel,
        "stride": [rng.randint(1, 3) for _ in range(rank)],
        "padding": [rng.randint(0, size // 2) for size in kernel],
        "ceil_mode": rng.random() < 0.5,
    }
    shape = [*rng.choice([[], [2]]), 2, *(rng.randint(4, 9) for _ in range(rank))]
    return rank, rand(*shape, dtype=rng.choice([torch.float32, DOUBLE])), options


def case_max_pool():
    rng = random.Random(2)
    for _ in range(120):
        rank, x, options = random_windows(rng)
        options.update(dilation=rng.choice([1, 1, 2]), return_indices=rng.random() < 0.6)
        pool = getattr(F, f"max_pool{rank}d")
        # Rounding makes ties, which decide the indices and where the gradient goes.
        yield (
            f"{list(x.shape)} {options}",
            lambda: or_refusal(lambda: [grads(lambda x: pool(x, **options), x.round()), pool(x, **options)]),
        )


def case_avg_pool():
    rng = random.Random(3)
    for _ in range(120):
        rank, x, options = random_windows(rng)
        options["count_include_pad"] = rng.random() < 0.5
        if rank > 1 and rng.random() < 0.3:
            options["divisor_override"] = 5
        yield f"{list(x.shape)} {options}", lambda: grads(lambda x: getattr(F, f"avg_pool{rank}d")(x, **options), x)


def case_lp_pool():
    rng = random.Random(4)
    for power in [1, 2, 3, 1.5, float("inf")] * 3:
        rank, x, options = random_windows(rng)
        del options["padding"]
        if rank == 1:
            options["kernel_size"] = options["kernel_size"][0]
        yield (
            (power, str(options)),
            lambda: grads(lambda x: getattr(F, f"lp_pool{rank}d")(x, power, **options), x.abs()),
        )
    yield "zeros", lambda: grads(lambda x: F.lp_pool2d(x, 2, 2), torch.zeros(1, 2, 2))


def case_adaptive_pool():
    rng = random.Random(5)
    for _ in range(40):
        rank, x, _ = random_windows(rng)
        size = [rng.choice([1, 2, 3, 5, 11] + [None] * (rank > 1)) for _ in range(rank)]
        average, largest = getattr(F, f"adaptive_avg_pool{rank}d"), getattr(F, f"adaptive_max_pool{rank}d")
        yield f"avg {list(x.shape)} {size}", lambda: grads(lambda x: average(x, size), x)
        yield f"max {list(x.shape)} {size}", lambda: grads(lambda x: largest(x, size, True), x.round())
    yield "global", lambda: grads(lambda x: F.adaptive_avg_pool2d(x, 1), rand(2, 3, 4, 5))


def case_special_values():
    x = rand(1, 2, 4, 6)
    x[0, 0, :2, :2] = float("-inf")
    x[0, 0, 2:, 2:4] = torch.finfo(torch.float32).min
    with_nan = x.clone()
    with_nan[0, 1, 0, :2] = float("nan")
    for name, values in (("-inf", x), ("nan", with_nan), ("empty", x[:0])):
        yield name, lambda: grads(lambda x: F.max_pool2d(x, 2, return_indices=True), values)
        yield f"adaptive {name}", lambda: grads(lambda x: F.adaptive_max_pool2d(x, (2, 3), True), values)
    yield "integers", lambda: F.max_pool2d(ints(50, 1, 2, 5, 5), 3, 2, 1)
    yield (
        "empty average",
        lambda: grads(lambda x: [F.avg_pool2d(x, 2), F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, 3)], x[:0]),
    )
    yield (
        "window beyond the input",
        lambda: [pool(rand(1, 1, 2, 2), 3, 2, ceil_mode=True) for pool in (F.max_pool2d, F.avg_pool2d)],
    )
    for pool in (F.max_pool2d, F.avg_pool2d, F.adaptive_avg_pool2d, F.adaptive_max_pool2d):
        yield f"{pool.__name__} strided", lambda: grads(lambda x: pool(reversed_memory(x), 2), rand(2, 3, 4, 5))
        yield f"{pool.__name__} second order", lambda: second_order(lambda x: pool(x, 2), rand(2, 3, 4, 5))


def case_unpool():
    for rank in (1, 2, 3):
        for window in [(2, 2, 0), (3, 1, 1), (3, 2, 0)]:
            x = rand(2, 2, *[5] * rank)
            pooled, indices = getattr(F, f"max_pool{rank}d")(x, *window, return_indices=True)
            layer = getattr(nn, f"MaxUnpool{rank}d")(*window)
            yield (rank, window), lambda: grads(lambda values: layer(values, indices, x.shape), pooled)
            yield (rank, window, "unbatched"), lambda: or_refusal(lambda: layer(pooled[0], indices[0]))


def case_fractional_pool():
    yield "2d", lambda: grads(nn.FractionalMaxPool2d((2, 3), (4, 5), return_indices=True), rand(2, 3, 9, 11))
    yield "ratio", lambda: grads(nn.FractionalMaxPool2d(2, output_ratio=0.5), rand(3, 9, 11))
    yield "3d", lambda: grads(nn.FractionalMaxPool3d(2, (3, 1, 4), return_indices=True), rand(2, 2, 7, 5, 8))


def case_refusals():
    x = rand(1, 1, 4, 4)
    return [
        raises(lambda: F.max_pool2d(x, 5)),
        raises(lambda: F.max_pool2d(x, 2, padding=2)),
        raises(lambda: F.avg_pool2d(x, 2, stride=0)),
        raises(lambda: F.avg_pool2d(x, 2, divisor_override=0)),
        raises(lambda: F.adaptive_avg_pool2d(x[0, 0], 2)),
        raises(lambda: F.max_unpool2d(x, torch.full((1, 1, 4, 4), 64), 2)),
    ]
