import torch
import torch_scatter

from support import grads, ints, rand

DTYPES = (torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.int32, torch.int64)
REDUCTIONS = ("sum", "mean", "min", "max")


def values(dtype, *shape):
    return (rand(*shape) * 4).to(dtype)


def case_scatter():
    for name in (*REDUCTIONS, "mul"):
        function = getattr(torch_scatter, f"scatter_{name}")
        for dtype in DTYPES:
            x, index = values(dtype, 3, 10, 4), ints(5, 10)
            yield f"{name} {dtype}", lambda: grads(lambda x: function(x, index, dim=1, dim_size=6), x)
        x, index = rand(6, 5), ints(3, 6, 5)
        yield f"{name}, an index for each", lambda: grads(lambda x: function(x.t(), index.t()), x)
        yield f"{name}, into out", lambda: grads(lambda x: function(x, index, 0, out=torch.ones(3, 5)), x)
        yield f"{name}, empty", lambda: function(x[:0], index[:0], 0, dim_size=2)


def case_segments():
    index = torch.tensor([0, 0, 1, 1, 1, 3, 3, 4])
    pointers = torch.tensor([0, 2, 5, 5, 7, 8])
    for layout, where in (("coo", index), ("csr", pointers)):
        for name in REDUCTIONS:
            function = getattr(torch_scatter, f"segment_{name}_{layout}")
            for dtype in DTYPES:
                x = values(dtype, 8, 3)
                yield f"{name} {layout} {dtype}", lambda: grads(lambda x: function(x, where), x)
            x = rand(2, 8, 3)
            yield f"{name} {layout}, batched", lambda: grads(lambda x: function(x, where.expand(2, -1)), x)
            yield f"{name} {layout}, into out", lambda: grads(lambda x: function(x[0], where, torch.ones(5, 3)), x)
        x = rand(5, 3)
        yield f"gather {layout}", lambda: grads(lambda x: getattr(torch_scatter, f"gather_{layout}")(x, where), x)


def case_composites():
    x, index = rand(12, 3), ints(4, 12)
    for name in ("std", "logsumexp", "softmax", "log_softmax"):
        yield name, lambda: grads(lambda x: getattr(torch_scatter, f"scatter_{name}")(x, index, dim=0), x)
