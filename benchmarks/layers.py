"""Normalisation and SiLU, at sizes from convolutional networks and transformers."""

import sys
from functools import partial

import torch
import torch.nn.functional as F

MAPS = ((16, 512, 7, 7), (8, 256, 28, 28), (2, 320, 64, 64))
TOKENS = ((8, 197, 192), (8, 128, 768), (2, 1024, 2048))
ON_TORCH = type(torch.zeros(1)).__module__.startswith("torch")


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


def torch_norm_backward(x, weight, bias, grad, layout):
    aten = sys.modules["torch"].ops.aten
    channels, cells, groups = layout
    if cells == 1:
        _, *statistics = aten.native_layer_norm(x, [channels], weight, bias, 1e-5)
        return partial(
            aten.native_layer_norm_backward.default, grad, x, [channels], *statistics, weight, bias, [True] * 3
        )
    _, *statistics = aten.native_group_norm(x, weight, bias, len(x), *layout, 1e-5)
    return partial(aten.native_group_norm_backward.default, grad, x, *statistics, weight, len(x), *layout, [True] * 3)


def own_norm_backward(x, weight, bias, grad, layout):
    kernels = sys.modules["paddlify_rt.nn.functional._fused_norm"]
    _, statistics = kernels.forward(x, weight, bias, layout, 1e-5)
    return partial(kernels.backward, grad, x, weight, layout, statistics, [x.shape, weight.shape, bias.shape])


def norm_backward_alone(cases, layout_of):
    """Each side's backward kernel, without its autograd engine."""
    prepare = torch_norm_backward if ON_TORCH else own_norm_backward
    for size, call in cases:
        x = call.args[0]
        yield size, prepare(*call.args, torch.randn_like(x), layout_of(*x.shape))


def bench_group_norm():
    return forward(MAPS, lambda x, weight, bias: F.group_norm(x, 32, weight, bias), 1)


def bench_group_norm_with_backward():
    return with_backward(bench_group_norm())


def bench_group_norm_backward_alone():
    return norm_backward_alone(bench_group_norm(), lambda _, channels, height, width: (channels, height * width, 32))


def bench_layer_norm():
    return forward(TOKENS, lambda x, weight, bias: F.layer_norm(x, weight.shape, weight, bias), -1)


def bench_layer_norm_with_backward():
    return with_backward(bench_layer_norm())


def bench_layer_norm_backward_alone():
    return norm_backward_alone(bench_layer_norm(), lambda *shape: (shape[-1], 1, 1))


def bench_gelu_with_backward():
    return with_backward(forward(TOKENS, F.gelu))


def bench_softmax_with_backward():
    return with_backward(forward(TOKENS, partial(F.softmax, dim=-1)))


def bench_silu():
    return forward(MAPS, F.silu)


def bench_silu_with_backward():
    return with_backward(bench_silu())


def bench_silu_backward_alone():
    if ON_TORCH:
        backward = sys.modules["torch"].ops.aten.silu_backward.default
    else:
        backward = partial(sys.modules["paddlify_rt.nn.functional._activation"]._by_kernel, "silu_backward")
    for size, call in bench_silu():
        yield size, partial(backward, *call.args, torch.randn_like(*call.args))
