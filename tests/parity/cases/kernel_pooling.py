"""Max and LP pooling through the kernels, and through the compositions that exported graphs hold."""

import math
import random

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

from support import exported, grads, ints, or_refusal, raises, rand, reversed_memory, second_order


def _shape(rank):
    leading = [random.randint(1, 3) for _ in range(random.randint(1, 2))]
    return [*leading, *(random.randint(4, 6) for _ in range(rank - 1)), random.randint(4, 45)]


def case_random_maxima():
    for trial in range(90):
        rank = trial % 3 + 1
        x = ints(6, *_shape(rank)).to(random.choice([torch.float32, torch.float64]))
        x[x < 4 * (trial % 4 == 1)] = -math.inf
        x[x == (5 if trial % 4 == 2 else 9)] = math.nan
        kernel = [random.randint(1, 3) for _ in range(rank - 1)] + [random.choice([1, 2, 3, 4, 9])]
        stride = [random.randint(1, 5) for _ in kernel]
        padding = [random.randint(0, size // 2) for size in kernel]
        settings = kernel, stride, padding, [random.randint(1, 2) for _ in kernel], random.random() < 0.5
        pool = getattr(F, f"max_pool{rank}d")
        yield f"{x.shape} {settings}", lambda: or_refusal(lambda: grads(lambda x: pool(x, *settings, True), x))


def case_random_power_means():
    for trial in range(84):
        rank, power = trial % 3 + 1, [1, 2, 3, 4, 1.5, 0.5, -2][trial % 7]
        x = rand(*_shape(rank), dtype=random.choice([torch.float32, torch.float64]))
        x = [x, x.relu(), x.abs() + 0.1, x.abs() + 0.1][trial % 4]
        settings = power, random.randint(1, 4), random.choice([None, 1, 2, 5]), random.random() < 0.5
        pool = getattr(F, f"lp_pool{rank}d")
        yield f"{x.shape} {settings}", lambda: grads(lambda x: pool(x, *settings), x)


POOLS = {
    "max": lambda x: F.max_pool2d(x, 3, 2, 1, 2, True),
    "lp": lambda x: F.lp_pool2d(x, 3, (2, 3), 2, True),
}


def case_layouts_and_derivatives():
    x = rand(2, 3, 7, 9, dtype=torch.float64, low=0.1, high=1)
    for name, pool in POOLS.items():
        yield f"{name} reversed", lambda: grads(lambda x: pool(reversed_memory(x)).mT, x)
        yield f"{name} sliced", lambda: grads(lambda x: pool(x[1:]), x)
        yield f"{name} expanded", lambda: grads(lambda x: pool(x[:1].expand(2, -1, -1, -1)).sum(), x)
        yield f"{name} empty", lambda: grads(pool, x[:0])
        yield f"{name} written to", lambda: grads(lambda x: pool(x).mul_(2), x)
        yield f"{name} second order", lambda: second_order(pool, x)
        yield f"{name} forward mode", lambda: torch.func.jvp(pool, (x,), (x.cos(),))
        yield f"{name} checkpointed", lambda: grads(lambda x: checkpoint(pool, x * 2, use_reentrant=False), x)
        yield f"{name} too few axes", lambda: raises(lambda: pool(x[0, 0]))


def case_on_two_threads():
    torch.set_num_threads(2)
    x = rand(4, 8, 40, 50, low=0.1, high=1)
    results = [grads(pool, x) for pool in POOLS.values()]
    torch.set_num_threads(1)
    return results


class Pools(nn.Module):
    def __init__(self):
        super().__init__()
        self.pools = nn.ModuleList(
            [
                nn.MaxPool3d(2, 2, 1, 2, return_indices=True, ceil_mode=True),
                nn.LPPool3d(3, 2, ceil_mode=True),
                nn.MaxPool2d(3, 2, 1, 2, ceil_mode=True),
                nn.LPPool2d(2, 3, 2),
            ]
        )

    def forward(self, x):
        (maxima, indices), means = self.pools[0](x), self.pools[1](x)
        rows = x[:, 0, 0]
        flat = F.max_pool1d(rows, 2, dilation=2), F.lp_pool1d(rows, 1.5, 2)
        return maxima, indices, means, self.pools[2](x[:, 0]), self.pools[3](x[:, 0]), *flat


def case_exported():
    return exported(Pools(), rand(2, 2, 5, 6, 7, low=0.1, high=1))
