"""Reductions, order statistics and products."""

import torch

from support import grads, ints, raises, rand

NAN = float("nan")


def case_over_dims():
    for name in ["sum", "mean", "nansum", "nanmean", "amax", "amin", "logsumexp", "var", "std"]:
        for shape, dim in (((2, 3, 4), 1), ((2, 3, 4), (0, -1)), ((2, 3, 4), (0, 1, 2)), ((5,), 0), ((), 0)):
            for keepdim in (False, True):
                if shape or name not in ("var", "std"):
                    function = getattr(torch, name)
                    yield (
                        f"{name} {shape} {dim} {keepdim}",
                        lambda: grads(lambda x: function(x, dim=dim, keepdim=keepdim), rand(*shape)),
                    )


def case_whole_tensor():
    for name in [
        "sum",
        "mean",
        "prod",
        "max",
        "min",
        "median",
        "nanmedian",
        "std",
        "var",
        "argmax",
        "argmin",
        "any",
        "all",
        "count_nonzero",
        "norm",
    ]:
        yield name, lambda: grads(getattr(torch, name), rand(3, 4))
        yield f"{name} transposed", lambda: grads(lambda x: getattr(torch, name)(x.t()), rand(3, 4))
    yield "empty", lambda: [getattr(torch, name)(rand(0, 3)) for name in ("sum", "mean", "prod", "any", "all")]
    yield (
        "empty max",
        lambda: (raises(lambda: rand(0).max()), rand(0, 3).max(1), rand(0, 3).sum(0), rand(0, 3).argmax(1)),
    )
    ties = torch.tensor([[1.0, 3.0, 3.0], [1.0, 2.0, 1.0]])
    yield "ties", lambda: grads(lambda x: (x.max(), x.min(), x.amax(1), x.max(1), x.min(dim=1), x.median()), ties)
    holes = torch.tensor([[1.0, NAN, 3.0], [1.0, 2.0, 0.0]])
    yield (
        "nan",
        lambda: (holes.max(), holes.max(1), holes.min(1), holes.amin(0), holes.argmax(), holes.sort(), holes.topk(2)),
    )
    yield (
        "nan medians",
        lambda: (holes.median(1), holes.nanmedian(1), holes.nanquantile(0.5, 1), holes.quantile(0.5, 1)),
    )


def case_dtypes():
    for place, dtype in enumerate((torch.bool, torch.uint8, torch.int32, torch.float16)):
        x = (ints(2, 3, 4) * 200).to(dtype)
        yield (
            f"{place}",
            lambda: (x.sum(), x.sum(0), x.cumsum(1), x.max(), x.max(1), x.any(0), x.all(), x.sort(stable=True)),
        )
    yield "asked", lambda: (rand(3).sum(dtype=torch.float64), ints(4, 3).mean(dtype=torch.float32), ints(4, 3).prod())
    yield "integer mean", lambda: raises(lambda: ints(4, 3).mean())
    yield "numpy keywords", lambda: rand(2, 3).sum(axis=1, keepdims=True)
    yield "positional", lambda: (rand(2, 3).sum(1, True), rand(2, 3).std(1, False, True), rand(4).var(False))


def case_gradients_at_awkward_points():
    zeros = torch.tensor([[2.0, 0.0, 3.0], [0.0, 0.0, 1.0], [1.0, 2.0, 4.0]])
    yield "prod", lambda: grads(lambda x: (x.prod(), x.prod(1), x.cumprod(1)), zeros)
    yield "flat std", lambda: grads(lambda x: x.std(1), torch.full((2, 3), 0.1))
    yield "zero norm", lambda: grads(lambda x: x.norm(dim=1), torch.zeros(2, 3))
    yield "moments", lambda: grads(lambda x: (torch.var_mean(x, 1, correction=0), torch.std_mean(x)), rand(3, 4))
    yield "logsumexp", lambda: torch.tensor([[-float("inf")] * 2, [float("inf"), 0.0]]).logsumexp(1)
    yield "renorm", lambda: grads(lambda x: x.renorm(2, 0, 1.0), rand(3, 4))
    yield "running", lambda: grads(lambda x: (x.cumsum(0), x.logcumsumexp(1), x.cummax(1), x.cummin(0)), rand(3, 4))
    yield (
        "trapezoid",
        lambda: (torch.trapezoid(rand(3, 4), rand(4)), torch.cumulative_trapezoid(rand(3, 4), dx=2, dim=0)),
    )


def case_order():
    for dim in (0, -1):
        yield f"sort {dim}", lambda: grads(lambda x: (x.sort(dim), x.sort(dim, True), x.argsort(dim)), rand(4, 5))
        yield (
            f"topk {dim}",
            lambda: grads(lambda x: (x.topk(2, dim), x.topk(3, dim, largest=False), x.topk(0, dim)), rand(4, 5)),
        )
        yield f"middle {dim}", lambda: grads(lambda x: (x.median(dim), x.kthvalue(2, dim, True)), rand(4, 5))
        for way in ("linear", "lower", "higher", "midpoint", "nearest"):
            yield (
                f"quantile {dim} {way}",
                lambda: grads(lambda x: x.quantile(torch.tensor([0.3, 0.9]), dim, interpolation=way), rand(4, 5)),
            )
    for size in (7, 40, 300):
        tied = ints(4, 3, size)
        yield f"ties {size}", lambda: (tied.sort(stable=True), tied.sort(descending=True, stable=True), tied.median(1))
        yield (
            f"topk ties {size}",
            lambda: (
                tied.float().topk(3),
                tied.argmax(1),
                tied.mode(1),
                tied.sort(),
                tied.float().argsort(descending=True),
            ),
        )
        yield f"kthvalue ties {size}", lambda: [tied.kthvalue(k, 1) for k in (1, 3, size // 2, size)]
    yield "long ties", lambda: [ints(3, size).argsort() for size in (32767, 32768)]
    edges = torch.tensor([1.0, 2.0, 2.0, 5.0])
    yield "search", lambda: (torch.searchsorted(edges, ints(7, 2, 3)), torch.bucketize(ints(7, 5), edges, right=True))
    yield "batched search", lambda: torch.searchsorted(rand(2, 5).sort().values, rand(2, 3), side="right")


def case_counting():
    x = ints(3, 4, 2)
    for dim in (None, 0, -1):
        yield f"unique {dim}", lambda: x.unique(return_inverse=True, return_counts=True, dim=dim)
        yield (
            f"consecutive {dim}",
            lambda: torch.unique_consecutive(x, return_inverse=True, return_counts=True, dim=dim),
        )
    yield "empty", lambda: torch.unique(ints(3, 0))
    yield "in the graph", lambda: rand(3).requires_grad_().unique()
    yield "no derivative", lambda: raises(lambda: rand(3).requires_grad_().unique().sum().backward())
    yield "bincount", lambda: (ints(5, 9).bincount(minlength=7), torch.bincount(ints(5, 9), rand(9)))
    yield (
        "histc",
        lambda: (torch.histc(rand(50), 5), torch.histc(ints(5, 50).float(), 5, 0, 4), torch.histogram(rand(50), 4)),
    )


def case_products():
    for left, right in (
        ((3,), (3,)),
        ((2, 3), (3,)),
        ((3,), (2, 3, 4)),
        ((2, 1, 2, 3), (4, 3, 2)),
        ((2, 2, 3), (3, 4)),
        ((0, 3), (3, 2)),
        ((2, 0), (0, 2)),
    ):
        yield f"matmul {left} {right}", lambda: grads(torch.matmul, rand(*left), rand(*right))
    yield "transposed", lambda: grads(lambda a, b: a.transpose(1, 2) @ b.mT, rand(2, 3, 4), rand(2, 5, 3))
    yield "integers", lambda: (ints(5, 2, 3) @ ints(5, 3, 2), raises(lambda: rand(2, 2) @ ints(3, 2, 2)))
    yield "addmm", lambda: grads(lambda *xs: torch.addmm(*xs, beta=0.5, alpha=2), rand(4), rand(2, 3), rand(3, 4))
    yield "old addmm_", lambda: rand(2, 2).addmm_(1, -2, rand(2, 3), rand(3, 2))
    yield "baddbmm", lambda: torch.baddbmm(torch.full((2, 2, 2), NAN), rand(2, 2, 3), rand(2, 3, 2), beta=0)
    yield (
        "vectors",
        lambda: grads(lambda a, b: (a.dot(b), torch.outer(a, b), torch.inner(a, b), a.dist(b, 3)), rand(3), rand(3)),
    )
    yield "trace", lambda: grads(torch.trace, rand(3, 4))


def case_long_sums():
    x = rand(600_000, 2).abs() + 100
    yield "down", lambda: (x.sum(0), x.mean(0), x.var(0), torch.mean(x, 0), x.softmax(0)[:2] * len(x))
    yield "along", lambda: x.t().contiguous().mean(1, keepdim=True)
