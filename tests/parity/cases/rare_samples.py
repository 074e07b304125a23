"""Faults that torch's own samples found, kept here because CI replays only a slice of those."""

import torch
from torch import nn

from support import grads, rand


def twice(function, *inputs):
    def slopes(*leaves):
        wanted = [leaf for leaf in leaves if leaf.requires_grad]
        result = function(*leaves)
        return torch.autograd.grad((result * result).real.sum(), wanted, create_graph=True)

    return grads(slopes, *inputs)


def case_complex_parts():
    yield "polar at zero", lambda: grads(torch.polar, torch.tensor([0.0, 2.0]), rand(2))
    for function in (torch.polar, torch.complex):
        yield f"{function.__name__} twice", lambda: twice(function, rand(2, 3).abs().double(), rand(3).double())
    yield "cast twice", lambda: twice(lambda x: x.cdouble() * 1j + x, rand(3).double())
    yield "imag twice", lambda: twice(lambda z: z.imag * z.real, torch.complex(rand(3), rand(3)))
    for function in (lambda z: torch.acos(z), torch.sinc):
        yield "slope twice", lambda: twice(function, torch.complex(rand(3).double(), rand(3).double()))


def case_empty_operands():
    yield "cdist", lambda: twice(lambda a: torch.cdist(a, a.new_zeros(0, 5), 2.5), rand(4, 5).double())
    yield "no channels", lambda: grads(torch.conv1d, rand(2, 0, 4), rand(5, 0, 3), rand(5))
    attention, nothing = nn.MultiheadAttention(3, 3, add_zero_attn=True), torch.zeros(0, 3)
    yield "attention", lambda: attention(nothing, nothing, nothing, key_padding_mask=torch.zeros(0, dtype=torch.bool))


def case_many_dimensions():
    return grads(torch.linalg.inv, rand(1, 2, 1, 1, 1, 2, 3, 3).double())


def case_statistics():
    yield "flat group", lambda: nn.GroupNorm(1, 1, 1e-3, False)(torch.full((1, 1, 5), 80.3)).abs() < 1e-3
    yield "edges", lambda: [edge.requires_grad for edge in torch.histogramdd(rand(4, 2).requires_grad_(), (1, 2))[1]]
