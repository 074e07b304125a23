"""Factories, views and rearrangements."""

import numpy as np
import torch

from support import grads, ints, raises, rand

REARRANGEMENTS = {
    "view": lambda x: x.view(-1, 6),
    "reshape": lambda x: x.permute(2, 0, 1).reshape(4, -1),
    "flatten": lambda x: (x.flatten(), x.flatten(1), x.transpose(0, 1).flatten(0, 1), x.ravel()),
    "unflatten": lambda x: x.unflatten(-1, (2, -1)),
    "squeeze": lambda x: (x[:1, :, :1].squeeze(), x[:1].squeeze(1), x[:1, :1].squeeze((0, 1)), x[:1].squeeze(())),
    "unsqueeze": lambda x: (x.unsqueeze(-1), x.unsqueeze(1), x.sum().unsqueeze(0)),
    "transposes": lambda x: (x.mT, x[0].T, x[0].t(), x.movedim(0, -1), x.movedim((0, 1), (2, 0)), x.swapaxes(0, 2)),
    "expand": lambda x: (x[:, :1].expand(2, -1, 3, -1), x[0, 0].expand_as(x), x.sum().expand(2)),
    "split": lambda x: (x.split(3, -1), x.split([1, 2], dim=1), x.chunk(2, 1), x.chunk(3, 2), x.tensor_split(3, 2)),
    "unbind": lambda x: (x.unbind(1)[1], list(x), x.narrow(2, -3, 2), x.select(1, -1), x.hsplit(3)),
    "diagonal": lambda x: (x.diagonal(1, 1, 2), x[0].diag(), x[0, 0].diag(-1), x.diag_embed(1, 0, 2)),
    "unfold": lambda x: (x.unfold(2, 3, 1), x.unfold(1, 2, 2), x.as_strided((2, 3), (1, 2), 1)),
    "cat": lambda x: (
        torch.cat([x, x[:, :1]], 1),
        torch.cat([torch.tensor([]), x]),
        torch.cat([x[:0], x]),
        torch.stack([x, x], -1),
    ),
    "stacks": lambda x: (torch.hstack([x, x]), torch.vstack([x[0, 0], x[0]]), torch.dstack([x[0], x[1]])),
    "repeat": lambda x: (
        x.repeat(2, 1, 1, 2),
        x.tile(2),
        x.repeat_interleave(2, 1),
        x.repeat_interleave(torch.tensor([0, 3]), 0),
    ),
    "flip": lambda x: (x.flip(0, 2), x.roll(1), x.roll((1, -5), (1, 2)), x.rot90(1, (1, 2)), x.rot90(3), x.fliplr()),
    "triangles": lambda x: (x.tril(), x.triu(1), torch.block_diag(x[0], x[0, 0]), x.diff(dim=1)),
    "grids": lambda x: (torch.meshgrid(x[0, 0], x[1, :, 0], indexing="xy"), torch.cartesian_prod(x[0, 0], x[1, 1])),
    "empty": lambda x: (
        x[:0].reshape(0, 12),
        x[:, :0].flatten(1),
        x[:0].view(0, 4, 3),
        x[:0].transpose(0, 1),
        x[:0].repeat(2, 1, 1),
    ),
    "high rank": lambda x: (
        x.view(1, 2, 1, 3, 1, 2, 2, 1).permute(7, 6, 5, 4, 3, 2, 1, 0)[:, 1:] * x[0, 0, :2].view(2, 1)
    ),
}


def case_rearrangements():
    for name, function in REARRANGEMENTS.items():
        yield name, lambda: grads(function, rand(2, 3, 4))
        for place, dtype in enumerate((torch.bool, torch.uint8, torch.int64, torch.bfloat16)):
            yield f"{name} {place}", lambda: name == "high rank" or function(ints(3, 2, 3, 4).to(dtype))


def case_complex_views():
    yield "pairs", lambda: grads(lambda x: torch.view_as_real(torch.view_as_complex(x) * 1j), rand(3, 2))
    yield "strided", lambda: grads(lambda x: torch.view_as_complex(x.transpose(0, 1)).real, rand(3, 4, 2))
    yield "parts", lambda: grads(lambda x: (torch.complex(x, x * 2).imag, torch.complex(x, x).conj().angle()), rand(3))
    yield "bits", lambda: rand(3).view(torch.int32)


def case_refusals():
    x = rand(2, 3)
    attempts = [
        lambda: x.view(4, 2),
        lambda: x.reshape(-1, -1),
        lambda: x.expand(3, 3),
        lambda: x.permute(0, 0),
        lambda: x.split([1, 1], 1),
        lambda: torch.cat([x, x.t()]),
        lambda: torch.stack([]),
        lambda: x.narrow(1, 2, 2),
        lambda: x.unsqueeze(3),
        lambda: x + rand(2),
        lambda: torch.zeros(-1),
        lambda: bool(x),
    ]
    return [raises(attempt) for attempt in attempts]


def case_factories():
    yield (
        "constant",
        lambda: (torch.zeros(2, 3), torch.ones((2,), dtype=torch.bool), torch.zeros(size=(1,)), torch.ones(())),
    )
    yield "full", lambda: [torch.full((2,), value) for value in (1, 1.5, True, 2**60 + 1, torch.tensor(2.0))]
    yield (
        "like",
        lambda: (
            torch.full_like(ints(3, 2), 2.7),
            torch.ones_like(rand(2), requires_grad=True),
            rand(1).new_zeros(2, 1),
        ),
    )
    yield (
        "arange",
        lambda: (
            torch.arange(5),
            torch.arange(1, 2, 0.1),
            torch.arange(5, 0, -2.0),
            torch.arange(torch.tensor(3)),
            torch.arange(0),
        ),
    )
    yield (
        "arange dtype",
        lambda: (
            torch.arange(0, 3.5, 1.5, dtype=torch.int64),
            torch.arange(3, dtype=torch.float64),
            torch.arange(end=2),
        ),
    )
    yield (
        "spaced",
        lambda: (
            torch.linspace(0, 1, 7),
            torch.linspace(0, 10, 4, dtype=torch.long),
            torch.logspace(0, 2, 3),
            torch.linspace(2, 3, 1),
        ),
    )
    yield (
        "eye",
        lambda: (
            torch.eye(2, 3),
            torch.eye(2, dtype=torch.bool),
            torch.tril_indices(3, 3),
            torch.triu_indices(2, 4, 1),
        ),
    )
    data = (
        1,
        2.5,
        [],
        [[1, 2], [3, 4]],
        [1, 2.0],
        [True, False],
        np.ones(2),
        [np.ones(2), np.ones(2)],
        np.float32(2),
        range(3),
    )
    yield (
        "tensor",
        lambda: [torch.tensor(item) for item in (*data, [np.float64(1), 2], [rand(), rand()], [rand(1), rand(1)])],
    )
    yield "bad data", lambda: [raises(lambda: torch.tensor(item)) for item in (None, "a", [[1], [1, 2]], [None])]
    yield (
        "old",
        lambda: (
            torch.FloatTensor([1, 2]),
            torch.LongTensor([[1]]),
            torch.Tensor(2, 3).zero_(),
            torch.Tensor([1]),
            torch.Tensor(),
        ),
    )
    yield (
        "new",
        lambda: (
            rand(1).new(2, 2).fill_(3),
            ints(3, 1).new([1, 2]),
            rand(1).new_tensor([1]),
            torch.ByteTensor(torch.Size([2])).zero_(),
        ),
    )
    yield (
        "limits",
        lambda: [
            [getattr(torch.finfo(dtype), name) for name in ("eps", "max", "tiny", "resolution")]
            for dtype in (torch.half, torch.bfloat16, torch.double)
        ],
    )


def case_default_dtype():
    torch.set_default_dtype(torch.float64)
    try:
        return torch.ones(1), torch.tensor(1.0), ints(3, 2) / 2, torch.Tensor([1]), ints(3, 2).sqrt()
    finally:
        torch.set_default_dtype(torch.float32)


def case_empty_operands_that_are_frozen():
    """As when a detector finds no box: the other operand still gets its gradient."""
    none = torch.zeros(0, 3)
    yield "stack", lambda: grads(lambda x: torch.stack([none, x], 1), rand(0, 3))
    yield "cat", lambda: grads(lambda x: torch.cat([x, torch.ones(2, 3)]), rand(0))
    yield "matmul", lambda: grads(lambda w: (none @ w, none.t() @ w[:0], none[None] @ w[:, 0]), rand(3, 2))
    yield "einsum", lambda: grads(lambda w: torch.einsum("ij,kj->ik", none, w), rand(2, 3))
    yield "linear", lambda: grads(lambda w: torch.nn.functional.linear(none, w), rand(2, 3))
