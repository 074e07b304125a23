"""Normalisation and SiLU, at sizes from convolutional networks and transformers."""

from functools import partial

import torch
import torch.nn.functional as F

MAPS = ((16, 512, 7, 7), (8, 256, 28, 28), (2, 320, 64, 64))
TOKENS = ((8, 197, 192), (8, 128, 768), (2, 1024, 2048))


def forward(shapes, function, axis=None):
    for shape in shapes:
        parameters = [] if axis is None else [torch.randn(shape[axis]), torch.randn(shape[axis])]
        yield " x ".join(map(str, shape)), partial(function, torch.randn(shape), *parameters)


def gradients(call, seed):
    return torch.autograd.grad(call(), call.args, seed)


def with_backward(cases):
    for size, call in cases:
        for operand in call.args:
            operand.requires_grad_()
        yield size, partial(gradients, call, torch.randn_like(call.args[0]))


def bench_group_norm():
    return forward(MAPS, lambda x, weight, bias: F.group_norm(x, 32, weight, bias), 1)


def bench_group_norm_with_backward():
    return with_backward(bench_group_norm())


def bench_layer_norm():
    return forward(TOKENS, lambda x, weight, bias: F.layer_norm(x, weight.shape, weight, bias), -1)


def bench_layer_norm_with_backward():
    return with_backward(bench_layer_norm())


def bench_silu():
    return forward(MAPS, F.silu)


def bench_silu_with_backward():
    return with_backward(bench_silu())
