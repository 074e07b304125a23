"""The compiled kernels of a training step, and the routes around them: optimizers, cross entropy and suppression."""

import importlib
import importlib.util
import itertools

import torch
import torch.nn.functional as F
from torch import nn, optim

from support import backward, exported, grads, ints, raises, rand, reversed_memory, second_order

# torch gets the operator from torchvision. The runtime has its own.
if importlib.util.find_spec("torchvision"):
    importlib.import_module("torchvision")

OPTIMIZERS = {
    "SGD": lambda params: optim.SGD(params, 0.1),
    "SGD with momentum": lambda params: optim.SGD(params, 0.1, 0.9, weight_decay=0.1, nesterov=True),
    "Adam": lambda params: optim.Adam(params, 0.1, weight_decay=0.1, amsgrad=True),
    "AdamW": lambda params: optim.AdamW(params, 0.1, (0.9, 0.99999)),
}


def stepped(make, *params, steps=3):
    optimizer = make(params)
    for _ in range(steps):
        for param in params:
            param.grad = rand(*param.shape, dtype=param.dtype)
        optimizer.step()
    return params, optimizer.state_dict()["state"]


def case_optimizers_on_any_layout():
    for name, make in OPTIMIZERS.items():
        tensors = [rand(37, 3), rand(0, 2), reversed_memory(rand(3, 4)), rand(*[2] * 7), rand(5).double()]
        yield name, lambda: stepped(make, *map(nn.Parameter, tensors))


def case_optimizers_write_through_views():
    def run(make):
        flat = rand(12)
        param = flat[2:8].view(2, 3).requires_grad_()
        plain = nn.Parameter(rand(3))
        spread, alias = plain.expand(2, 3), plain.data
        return stepped(make, param, plain), flat, alias, spread.tolist()

    for name, make in OPTIMIZERS.items():
        yield name, lambda: run(make)


def case_a_step_makes_saved_parameters_stale():
    def run(make):
        param = nn.Parameter(rand(4))
        loss = param.sin().sum()
        stepped(make, param, steps=1)
        return raises(loss.backward)

    return {name: run(make) for name, make in OPTIMIZERS.items()}


def case_optimizers_with_replaced_state():
    def run(name, key):
        param = nn.Parameter(rand(3, 4))
        optimizer = OPTIMIZERS[name]([param])
        param.grad = reversed_memory(rand(3, 4))
        optimizer.step()
        optimizer.state[param][key] = reversed_memory(rand(3, 4))
        optimizer.step()
        return param, optimizer.state[param]

    return run("SGD with momentum", "momentum_buffer"), run("AdamW", "exp_avg")


def case_cross_entropy():
    shapes = [(6, 37), (2, 5, 3, 7), (2, 3, 1, 1, 2, 1, 2)]
    for shape, reduction, smoothing in itertools.product(shapes, ("none", "mean", "sum"), (0.0, 0.3)):
        dtype = torch.float64 if reduction == "sum" else torch.float32
        x, target = rand(*shape, dtype=dtype) * 4, ints(shape[1], shape[0], *shape[2:])
        weight = rand(shape[1], low=0.1, dtype=dtype) if (reduction == "none") == (smoothing == 0) else None

        def loss(x):
            return F.cross_entropy(x, target, weight, ignore_index=1, reduction=reduction, label_smoothing=smoothing)

        yield f"{shape} {reduction} {smoothing}", lambda: grads(loss, x)
        if len(shape) < 7:
            yield f"{shape} {reduction} {smoothing} twice", lambda: second_order(lambda x: loss(x) / 50, x)


def case_cross_entropy_corners():
    x, target, ignored = rand(4, 5), torch.tensor([0, 2, 4, -100]), torch.full((4,), -100)
    masked = x.masked_fill(torch.arange(5) == 1, -torch.inf)
    yield "masked", lambda: grads(lambda x: F.cross_entropy(x, target), masked)
    yield "all ignored", lambda: grads(lambda x: F.cross_entropy(x, ignored, label_smoothing=0.1), x)
    yield "strided", lambda: grads(lambda x: F.cross_entropy(x.t(), ints(4, 10)[::2], rand(8, low=0.1)[::2]), x)
    yield "forward mode", lambda: torch.func.jvp(lambda x: F.cross_entropy(x, target), (x,), (rand(4, 5),))
    yield "per sample", lambda: torch.vmap(torch.func.grad(F.cross_entropy))(rand(3, 4, 5), ints(5, 3, 4))

    def under_autocast(x):
        with torch.autocast("cpu"):
            return F.cross_entropy(x.bfloat16(), target)

    yield "autocast", lambda: under_autocast(x)

    def twice_backward():
        leaf = x.clone().requires_grad_()
        loss = F.cross_entropy(leaf, target)
        loss.backward(retain_graph=True)
        backward(loss)
        return leaf.grad

    yield "twice backward", twice_backward


def case_cross_entropy_refusals():
    x, target = rand(2, 3).requires_grad_(), torch.tensor([0, 1])
    try:
        F.cross_entropy(x, torch.tensor([-100, 7]))
    except IndexError as error:
        message = str(error)
    loss = F.cross_entropy(x, target)
    target.add_(1)
    wrong = [{"weight": rand(4)}, {"weight": rand(3).double()}, {"reduction": "most"}]
    return message, raises(loss.backward), [raises(lambda: F.cross_entropy(x, target, **bad)) for bad in wrong]


def case_cross_entropy_exported():
    class Loss(nn.Module):
        def forward(self, x):
            return F.cross_entropy(x, x.argmin(1), reduction="none")

    return exported(Loss(), rand(4, 5))


def case_nms():
    corners = rand(150, 2, low=0, high=40).round()
    boxes, scores = torch.cat([corners, corners + ints(20, 150, 2)], 1), ints(30, 150).float()
    nms = torch.ops.torchvision.nms
    yield "ties", lambda: [nms(boxes, scores, threshold) for threshold in (0, 0.25, 0.7)]
    yield "strided", lambda: nms(reversed_memory(boxes.double())[::2], scores.double()[::2], 0.5)
    yield "written to", lambda: nms(boxes, scores, 0.5).add_(1)[1:]

    def under_autocast():
        with torch.autocast("cpu"):
            return nms(boxes.bfloat16(), scores.bfloat16(), 0.5), nms(boxes, scores.bfloat16(), 0.5)

    yield "autocast", under_autocast
