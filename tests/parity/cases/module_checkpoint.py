"""Activation checkpointing, reentrant or not."""

import itertools

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint, checkpoint_sequential

from support import backward, grads, raises, rand


def block():
    return nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.ReLU(inplace=True), nn.Dropout(0.3), nn.Linear(4, 4))


def outcome(net, function, *inputs):
    result = grads(function, *inputs)
    return result, [parameter.grad for parameter in net.parameters()], list(net.buffers()), torch.rand(1)


def case_blocks():
    for reentrant in (True, False):
        net = block()

        def twice(x):
            return checkpoint(net, checkpoint(net, x, use_reentrant=reentrant), use_reentrant=reentrant)

        yield reentrant, lambda: outcome(net, twice, rand(5, 4))


def case_layers_that_save_views():
    layers = {
        "transformer": (lambda: nn.TransformerEncoderLayer(4, 2, 6, batch_first=True), (2, 3, 4)),
        "conv": (
            lambda: nn.Sequential(nn.Conv2d(2, 4, 2), nn.GroupNorm(2, 4), nn.SiLU(), nn.MaxPool2d(2)),
            (2, 2, 5, 5),
        ),
        "lstm": (lambda: nn.LSTM(4, 3, batch_first=True), (2, 3, 4)),
    }
    for label, (make, shape) in layers.items():
        net = make()
        yield label, lambda: outcome(net, lambda x: checkpoint(net, x, use_reentrant=False), rand(*shape))

    def strided(x):
        return (x.t()[1:] * x[:, ::2].sum()).exp() @ x[:, 1:3].sin() * x[0, :2].expand(3, 2)

    yield "strided", lambda: grads(lambda x: checkpoint(strided, x, use_reentrant=False), rand(4, 4))


def case_mixed_arguments_and_outputs():
    def function(x, scale, mask, nothing, y):
        return (x * y * scale).masked_fill(mask, 0).tanh(), None, x.argmax(), y.exp()

    for reentrant in (True, False):
        yield (
            reentrant,
            lambda: grads(
                lambda x, y: checkpoint(function, x, 2.0, rand(3) > 0, None, y, use_reentrant=reentrant),
                rand(3),
                rand(3),
            ),
        )


def case_keywords_nests_and_closures():
    def run(x, y):
        captured = y.sin()

        def function(pair, *, power):
            return {"a": [pair[0] ** power * captured], "b": (pair[1].tanh(), "text")}

        return checkpoint(function, [x, x * y], power=2, use_reentrant=False)

    return grads(run, rand(3), rand(3))


def case_input_without_gradient():
    net = nn.Linear(4, 4)
    yield "reentrant", lambda: checkpoint(net, rand(2, 4), use_reentrant=True)
    yield "not reentrant", lambda: (backward(checkpoint(net, rand(2, 4), use_reentrant=False)), net.weight.grad)


def case_nested():
    for outer, inner in itertools.product((True, False), repeat=2):
        net = nn.Linear(4, 4)

        def body(x):
            return F.dropout(checkpoint(lambda h: net(h).tanh(), x.sin(), use_reentrant=inner), 0.3).exp()

        yield (outer, inner), lambda: outcome(net, lambda x: checkpoint(body, x, use_reentrant=outer), rand(2, 4))


def case_autograd_grad_and_retained_graph():
    x = rand(3).requires_grad_()
    loss = checkpoint(lambda x: (x * x * x).tanh(), x, use_reentrant=False).sum()
    first, again = (torch.autograd.grad(loss, x, retain_graph=True) for _ in range(2))
    (slope,) = torch.autograd.grad(loss, x, create_graph=True)
    return first, again, torch.autograd.grad(slope.sum(), x)


def case_gradient_taken_inside():
    def function(x):
        return torch.autograd.grad(x.sin().sum(), x, create_graph=True)[0] * x

    return grads(lambda x: checkpoint(function, x, use_reentrant=False), rand(3))


def case_writes_inside():
    def function(x):
        filled = torch.zeros(3)
        filled[1:] = x[:2]
        return filled.mul_(x).sin()

    return grads(lambda x: checkpoint(function, x, use_reentrant=False), rand(3))


def case_custom_function_inside():
    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x**3

        @staticmethod
        def backward(ctx, grad):
            return grad * 3 * ctx.saved_tensors[0] ** 2

    return grads(lambda x: checkpoint(lambda h: Cube.apply(h.sin()).cos(), x, use_reentrant=False), rand(3))


def case_sequential():
    for reentrant, segments in itertools.product((True, False), (1, 2, 3)):
        net = nn.Sequential(*(module for _ in range(3) for module in (nn.Linear(4, 4), nn.Dropout(0.2))), nn.Tanh())
        yield (
            (reentrant, segments),
            lambda: outcome(net, lambda x: checkpoint_sequential(net, segments, x, reentrant), rand(2, 4)),
        )


def case_refusals():
    sizes, x = iter((3, 2)), rand(3).requires_grad_()
    changing = checkpoint(lambda x: x[: next(sizes)].sin(), x, use_reentrant=False)
    return raises(changing.sum().backward), raises(lambda: checkpoint(torch.sum, x, dim=0, use_reentrant=True))
