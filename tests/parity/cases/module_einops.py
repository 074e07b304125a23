"""einops' functions and layers."""

import copy

import einops
import torch
from einops import pack, rearrange, reduce, repeat, unpack
from einops.layers.torch import EinMix, Rearrange, Reduce
from torch import nn

from support import exported, grads, ints, module_grads, rand


def case_functions():
    calls = {
        "split": lambda x: rearrange(x, "b (h d) n -> (b h) n d", h=2),
        "list": lambda x: rearrange([x, x * 2], "s b c n -> b (s c) n"),
        "repeat": lambda x: repeat(x, "b c n -> r b (c k) n 2", r=2, k=3),
        "scalar": lambda x: repeat(x.sum(), "-> a b", a=2, b=1),
        "einsum": lambda x: einops.einsum(x, x, "b i n, b j n -> b i j"),
        "pack": lambda x: pack([x, x[:, 0]], "b * n"),
        "unpack": lambda x: unpack(x, [[], [-1], [1, 1]], "b * n"),
    }
    for label, call in calls.items():
        yield label, lambda: grads(call, rand(2, 4, 3))
    yield "shape", lambda: einops.parse_shape(rand(2, 3), "a b")


def case_reductions():
    for pattern in ("a b c -> b", "a b c -> ", "a (b 2) c -> c b ()"):
        for name in ("max", "min", "sum", "mean", "prod"):
            # Few distinct values, so that extremes tie and products meet zeros.
            yield (pattern, name), lambda: grads(lambda x: reduce(x, pattern, name), ints(3, 2, 4, 3).float())
        for name in ("any", "all", "sum", "max"):
            yield (pattern, name, "bool"), lambda: reduce(ints(2, 2, 4, 3).bool(), pattern, name)


def layers():
    return nn.Sequential(
        Rearrange("b c (h p) w -> b (h w) (p c)", p=2),
        EinMix("b n (p c) -> b n (p d)", weight_shape="c d", bias_shape="d", p=2, c=3, d=2),
        Reduce("b n d -> b d", "max"),
    )


def case_layers():
    net = layers()
    return module_grads(copy.deepcopy(net), rand(2, 3, 4, 2)), repr(net)


class Tokens(nn.Module):
    def __init__(self):
        super().__init__()
        self.token, self.norm = nn.Parameter(rand(4)), nn.LayerNorm(4)

    def forward(self, x):
        x, shapes = pack([repeat(self.token, "d -> b d", b=x.shape[0]), x], "b * d")
        heads = rearrange(x, "b n (h d) -> (b h) n d", h=2)
        rows, batch = pack([rearrange(heads.tanh(), "(b h) n d -> b n (h d)", h=2)], "* d")
        (x,) = unpack(self.norm(rows), batch, "* d")
        first, rest = unpack(x, shapes, "b * d")
        return first, reduce(rest, "b h w d -> b d", "mean")


def case_export():
    yield "layers", lambda: exported(layers(), rand(2, 3, 4, 2))
    yield "functions", lambda: exported(Tokens(), rand(3, 2, 2, 4))
    yield "again", lambda: exported(Tokens(), torch.ones(1, 2, 2, 4))
