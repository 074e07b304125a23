"""Tensor operations survive paddle.jit.save with a dynamic batch."""

import torch
from torch import nn

from support import exported, rand


class Wrapped(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.gain = nn.Parameter(torch.full((4,), 1.5))

    def forward(self, x):
        return self.function(x * self.gain)


def methods(x):
    y = x * 1
    y.add_(x).mul_(0.5)
    y.masked_fill_(y > 1, 0)
    y.clamp_(min=-1)
    y.relu_()
    return y


def augmented(x):
    y = x + 1
    alias = y
    for _ in range(3):
        alias += x
    return y


def through_views(x):
    y = x + 1
    earlier = y.transpose(1, 2)
    y[:, 1][:, 2] = 5
    y[..., :2] *= 2
    y.view(x.size(0), -1)[:, 0].zero_()
    return y, earlier


def assignments(x):
    out = torch.zeros(x.shape[0], 3, 4)
    out[:, 0] = x[:, 1]
    out[:, :, torch.tensor([0, 3])] = x[:, :, :2]
    out[x > 1] = -1
    out[:, 2].copy_(x[:, 0])
    torch.add(out, 1, out=out)
    return out


def shapes(x):
    batch, rows, columns = x.size()
    heads = x.view(batch, rows, 2, columns // 2).permute(0, 2, 1, 3).contiguous()
    regrouped = x.reshape(x.shape[:-1] + (2, 2)).flatten(1)
    wide = x[:, :1].expand(-1, rows, -1).repeat(1, 1, 2)
    return (
        heads.view(batch, -1),
        regrouped,
        wide,
        torch.cat(x.chunk(2, -1)[::-1], -1),
        x.split(2, 2)[1],
        x.unflatten(2, (2, -1)),
    )


def reductions(x):
    best, at = x.max(dim=1)
    return (
        best,
        at,
        x.mean(0),
        x.var(-1),
        x.softmax(1),
        x.sort(-1).values,
        x.topk(2)[1],
        x.norm(dim=1),
        (x > 0).cumsum(1),
        x.sum() / x.numel(),
    )


def mixed(x):
    mask = torch.arange(x.size(1))[None, :, None] < 2
    steps = torch.arange(x.size(0), device=x.device).view(-1, 1, 1)
    picked = x[torch.arange(x.size(0)), x.sum(2).argmax(1)]
    return (
        x * mask + steps,
        picked,
        x.gather(2, x.argsort(2)),
        torch.where(mask, x, 0.0).type_as(x),
        torch.tril(x @ x.mT),
    )


def case_exports():
    for function in (methods, augmented, through_views, assignments, shapes, reductions, mixed):
        yield function.__name__, lambda: exported(Wrapped(function), rand(5, 3, 4))


class WritesInput(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.ones(1))

    def forward(self, x):
        x.mul_(2)
        x += 1
        x[:, 0] = 0
        return x * self.gain


def case_write_to_the_input():
    return exported(WritesInput(), rand(2, 3))
