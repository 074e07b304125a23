"""The same seed gives torch's numbers, and leaves the stream where torch leaves it."""

import copy
import pickle

import numpy as np
import torch

from support import exported, grads, raises, rand

REALS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
INTEGERS = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool)


def seeded(draw):
    """The draw, then integers that differ unless it used exactly torch's share of the stream."""

    def run():
        torch.manual_seed(7)
        return draw(), torch.randint(10**6, (2,)), torch.randn(1)

    return run


def case_factories():
    for dtype in (*REALS, torch.complex64, torch.complex128):
        for shape in ((), (0,), (3,), (15,), (16,), (17,), (4, 8), (5, 3, 50)):
            yield f"rand {dtype} {shape}", seeded(lambda: torch.rand(shape, dtype=dtype))
            yield f"randn {dtype} {shape}", seeded(lambda: torch.randn(shape, dtype=dtype))
    yield "varargs", seeded(lambda: (torch.rand(2, 3), torch.randn(size=[2], requires_grad=True, device="cpu")))
    yield "out", seeded(lambda: torch.randn(20, out=torch.empty(20, dtype=torch.float64)))
    yield "python dtype", seeded(lambda: torch.rand(3, dtype=float))


def case_uniform_is_bit_exact():
    return torch.empty(3000).uniform_(-0.37, 0.91).numpy().view(np.int32), torch.rand(700).numpy().view(np.int32)


def case_integers():
    for low, high in ((0, 1), (0, 10), (-5, 5), (0, 2**28 - 1), (0, 2**28), (3, 2**40), (-(2**63), 2**63 - 1)):
        yield f"{low} {high}", seeded(lambda: torch.randint(low, high, (2, 3)))
    yield "high", seeded(lambda: (torch.randint(9, (3,)), torch.randint(9, size=(3,)), torch.randint(high=9, size=[])))
    yield "keywords", seeded(lambda: (torch.randint(low=2, high=9, size=(3,)), torch.randint(2, high=9, size=(3,))))
    yield "tensor bound", seeded(lambda: torch.randint(0, torch.tensor(9), (3,)))
    for dtype in INTEGERS + REALS:
        yield f"randint {dtype}", seeded(lambda: torch.randint(2, (9,), dtype=dtype))
        yield f"random_ {dtype}", seeded(lambda: torch.empty(9, dtype=dtype).random_())
        yield f"random_ to {dtype}", seeded(lambda: torch.empty(9, dtype=dtype).random_(2))
        yield f"random_ from {dtype}", seeded(lambda: torch.empty(9, dtype=dtype).random_(0, None))
    yield "all 64 bits", seeded(lambda: torch.empty(4, dtype=torch.int64).random_(-(2**63), None))
    yield "random_ range", seeded(lambda: torch.empty(4).random_(3, 9))
    for count in (0, 1, 2, 700):
        yield f"randperm {count}", seeded(lambda: torch.randperm(count))
    yield "randperm dtype", seeded(lambda: torch.randperm(9, dtype=torch.int32))


FILLS = {
    "uniform": lambda x: x.uniform_(-2, 3),
    "unit": lambda x: x.uniform_(),
    "normal": lambda x: x.normal_(1, 0.5),
    "bernoulli": lambda x: x.bernoulli_(0.3),
    "bernoulli each": lambda x: x.bernoulli_(torch.linspace(0, 1, x.shape[-1])),
    "random": lambda x: x.random_(5, 90),
    "exponential": lambda x: x.exponential_(2),
    "geometric": lambda x: x.geometric_(0.2),
    "log_normal": lambda x: x.log_normal_(0, 0.5),
    "cauchy": lambda x: x.cauchy_(1, 2),
}
VIEWS = {
    "whole": lambda x: x,
    "permuted": lambda x: x.permute(2, 0, 1),
    "sliced": lambda x: x[:, 1:4, ::2],
    "row": lambda x: x[1],
    "transposed slice": lambda x: x[:, :, 1:].transpose(0, 2),
}


def filled(fill, view, dtype):
    base = torch.zeros(3, 5, 6, dtype=dtype)
    fill(view(base))
    return base


def case_fills():
    for name, fill in FILLS.items():
        for dtype in REALS:
            yield f"{name} {dtype}", seeded(lambda: filled(fill, VIEWS["whole"], dtype))
        for layout, view in VIEWS.items():
            yield f"{name} {layout}", seeded(lambda: filled(fill, view, torch.float32))
    for dtype in INTEGERS:
        yield f"bernoulli {dtype}", seeded(lambda: torch.empty(20, dtype=dtype).bernoulli_(0.6))
    yield "parameter", seeded(lambda: torch.zeros(20, requires_grad=True).data.normal_(std=0.02))
    yield "tensor bounds", seeded(lambda: torch.empty(3).uniform_(torch.tensor(-1.0), torch.tensor(2.0)))


def case_like():
    for layout, view in {**VIEWS, "expanded": lambda x: x[:1].expand(4, 5, 6)}.items():
        x = view(torch.zeros(3, 5, 6))
        yield f"rand {layout}", seeded(lambda: torch.rand_like(x))
        yield f"randn {layout}", seeded(lambda: torch.randn_like(x))
        yield f"randint {layout}", seeded(lambda: (torch.randint_like(x, 9), torch.randint_like(x, 2, 9)))
        yield f"contiguous {layout}", seeded(lambda: torch.randn_like(x, memory_format=torch.contiguous_format))
        yield (
            f"bernoulli {layout}",
            seeded(lambda: (torch.bernoulli(x, 0.5), torch.bernoulli(view(rand(3, 5, 6, low=0))))),
        )
        yield f"normal {layout}", seeded(lambda: torch.normal(x, 2.0))
    yield "channels last", seeded(lambda: torch.randn_like(torch.zeros(2, 3, 2, 2), memory_format=torch.channels_last))
    yield "dtype", seeded(lambda: torch.rand_like(torch.zeros(3, dtype=torch.long), dtype=torch.float64))


def case_tensor_parameters():
    for dtype in (torch.float32, torch.float64):
        mean, std, p = rand(4, 6, dtype=dtype), rand(6, low=0.1, dtype=dtype), rand(4, 60, low=0, dtype=dtype)
        yield f"normal {dtype}", seeded(lambda: grads(torch.normal, mean, std))
        yield f"normal mean {dtype}", seeded(lambda: (torch.normal(mean, 0.3), torch.normal(mean=mean)))
        yield f"normal std {dtype}", seeded(lambda: torch.normal(2.0, std))
        yield f"normal size {dtype}", seeded(lambda: torch.normal(2, 3, size=(3, 7), dtype=dtype))
        yield f"bernoulli {dtype}", seeded(lambda: (grads(torch.bernoulli, p), p.bernoulli()))
        for scale in (0, 1, 9, 30, 5000):
            yield f"poisson {scale} {dtype}", seeded(lambda: grads(torch.poisson, p * scale))
            yield f"binomial {scale} {dtype}", seeded(lambda: torch.binomial(torch.full_like(p, scale), p))
            yield f"gamma {scale} {dtype}", seeded(lambda: torch._standard_gamma(p * scale))
            yield f"dirichlet {scale} {dtype}", seeded(lambda: torch._sample_dirichlet(p * scale + 0.01))
        for count, replacement in ((1, False), (1, True), (7, False), (60, False), (200, True)):
            label = f"multinomial {count} {replacement} {dtype}"
            yield label, seeded(lambda: torch.multinomial(p, count, replacement))
            yield f"{label} row", seeded(lambda: p[1].multinomial(num_samples=count, replacement=replacement))
        yield f"multinomial transposed {dtype}", seeded(lambda: torch.multinomial(p.t(), 2))
    yield "zero weights", seeded(lambda: torch.multinomial(torch.tensor([0.0, 3, 0, 1, 0]), 30, True))


def case_generators():
    own = torch.Generator()
    results = [own.initial_seed(), torch.rand(2, generator=own), own.manual_seed(-3).initial_seed()]
    results += [torch.randn(3, generator=own), torch.randperm(5, generator=own), own.get_state()]
    for twin in (copy.deepcopy(own), pickle.loads(pickle.dumps(own)), own.clone_state()):
        results.append(torch.empty(3).normal_(generator=twin))
    return results, str(own.device), torch.rand(2), torch.manual_seed(2**40 + 1).initial_seed(), torch.initial_seed()


def case_state():
    results = []
    for count in (0, 1, 623, 1, 700):
        torch.rand(count)
        state = torch.get_rng_state()
        first = torch.rand(3)
        torch.set_rng_state(state)
        with torch.random.fork_rng(devices=[]):
            results += [state, first, torch.rand(3)]
    return results, torch.rand(1, generator=torch.default_generator)


def case_refusals():
    calls = {
        "negative size": lambda: torch.rand(-1),
        "integer rand": lambda: torch.rand(2, dtype=torch.long),
        "empty range": lambda: torch.randint(3, 3, (1,)),
        "range beyond dtype": lambda: torch.randint(300, (1,), dtype=torch.uint8),
        "negative permutation": lambda: torch.randperm(-1),
        "reversed bounds": lambda: torch.empty(2).uniform_(1, 0),
        "negative std": lambda: torch.normal(torch.zeros(2), -torch.ones(2)),
        "probability": lambda: torch.bernoulli(torch.tensor([1.5])),
        "negative rate": lambda: torch.poisson(torch.tensor([-1.0])),
        "too many": lambda: torch.multinomial(torch.ones(2), 3),
        "nan weights": lambda: torch.multinomial(torch.tensor([1.0, float("nan")]), 1),
        "zero weights": lambda: torch.multinomial(torch.zeros(2), 2, True),
        "short state": lambda: torch.set_rng_state(torch.zeros(5, dtype=torch.uint8)),
        "leaf": lambda: torch.zeros(2, requires_grad=True).normal_(),
    }
    return {name: raises(call) for name, call in calls.items()}


class Noisy(torch.nn.Module):
    """Only properties of the draws are returned, since an exported graph has Paddle's generator."""

    def forward(self, x):
        unit, index = torch.rand_like(x), torch.randint(3, 5, (x.size(0), 2))
        ones = torch.bernoulli(torch.ones_like(x)) + torch.normal(x, 0.0) + 0 * torch.randn(x.size(0), 1)
        inside = (unit >= 0) & (unit < 1) & (torch.empty_like(x).uniform_(2, 3) >= 2)
        return ones, inside.float(), ((index >= 3) & (index < 5)).float(), torch.randperm(x.size(0)).sum()


def case_export():
    return exported(Noisy(), rand(3, 4))
