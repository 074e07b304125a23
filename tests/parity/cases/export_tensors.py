"""Tensor operations survive paddle.jit.save with a dynamic batch."""

import math

import torch
import torch.nn.functional as F
from torch import nn

from support import exported, ints, rand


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


class SmallGPT(nn.Module):
    """Written the usual way: sizes unpacked from tensors, a mask buffer, tied weights."""

    def __init__(self, vocabulary=11, width=16, heads=2, length=8):
        super().__init__()
        self.heads = heads
        self.tokens, self.positions = nn.Embedding(vocabulary, width), nn.Embedding(length, width)
        self.blocks = nn.ModuleList(
            nn.ModuleDict(
                {
                    "norm": nn.LayerNorm(width),
                    "qkv": nn.Linear(width, 3 * width),
                    "out": nn.Linear(width, width),
                    "mlp": nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Dropout(0.1)),
                }
            )
            for _ in range(2)
        )
        self.head = nn.Linear(width, vocabulary, bias=False)
        self.head.weight = self.tokens.weight
        self.register_buffer("causal", torch.tril(torch.ones(length, length)).view(1, 1, length, length))

    def attend(self, block, x, fused):
        B, T, C = x.size()
        q, k, v = block["qkv"](block["norm"](x)).split(C, dim=2)
        q, k, v = (part.view(B, T, self.heads, -1).transpose(1, 2) for part in (q, k, v))
        if fused:
            y = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        else:
            scores = (q @ k.transpose(-2, -1)) * (1.0 / math.sqrt(k.size(-1)))
            y = F.softmax(scores.masked_fill(self.causal[:, :, :T, :T] == 0, float("-inf")), dim=-1) @ v
        return block["out"](y.transpose(1, 2).contiguous().view(B, T, C))

    def forward(self, idx):
        b, t = idx.shape
        assert t <= 8, f"{t} tokens are too many"
        x = self.tokens(idx) + self.positions(torch.arange(0, t, dtype=torch.long, device=idx.device))
        for layer, block in enumerate(self.blocks):
            x = x + self.attend(block, x, fused=layer == 1)
            x += block["mlp"](x.clone())
        return self.head(x), self.head(x[:, [-1], :])


def case_small_gpt():
    return exported(SmallGPT(), ints(11, 3, 6))


OFFSETS = torch.tensor([1.0, 2.0, 3.0, 4.0])


def case_module_level_tensor():
    return exported(Wrapped(lambda x: x + OFFSETS), rand(2, 4))
