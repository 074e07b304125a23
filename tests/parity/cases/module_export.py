"""Modules under paddle.jit.save and Paddle Inference, with a dynamic batch."""

import copy
import functools

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from support import exported, rand

GLOBAL_TABLE = torch.arange(4.0)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = nn.ParameterList([rand(4), rand(4)])
        self.keyed = nn.ParameterDict({"scale": rand(4)})
        self.register_buffer("kept", rand(4))
        self.register_buffer("temporary", rand(4), persistent=False)
        self.register_buffer("cache", None)
        self.plain, self.listed = rand(4), [rand(4), rand(4)]

    def forward(self, x):
        for weight in self.weights:
            x = x * weight
        if self.cache is None:
            self.cache = self.kept * 2
        self.last = x + self.plain + self.listed[1] + GLOBAL_TABLE
        return self.last * self.keyed["scale"] + self.cache + self.temporary


class Branching(nn.Module):
    """A branch on a tensor's value exports only if Paddle transforms this forward."""

    def forward(self, x):
        if x.sum() > 0:  # noqa: SIM108
            x = x * 2
        else:
            x = x - 1
        return x


class Loops(nn.Module):
    def __init__(self):
        super().__init__()
        self.pairs = nn.ModuleList(nn.ModuleList([nn.Linear(4, 4), Branching()]) for _ in range(2))
        self.heads = nn.ModuleDict({"a": nn.Linear(4, 2), "b": nn.Sequential(Branching(), nn.Linear(4, 1))})
        self.backward = nn.Linear(4, 4)

    def forward(self, x):
        for linear, branch in self.pairs:
            x = checkpoint(branch, linear(x), use_reentrant=False)
        for index, pair in enumerate(self.pairs[1:]):
            x = pair[0](x) + index
        return [head(self.backward(x)) for _, head in self.heads.items()]


def case_state():
    net, x = nn.Sequential(Stateful(), Stateful()), rand(3, 4)
    return exported(net, x), exported(net, x[:1]), net(x), exported(Stateful(), x)


def case_copied_and_tied_weights():
    first = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
    second, third = copy.deepcopy(first), copy.deepcopy(first)
    second[0].weight.data.mul_(2)
    second[1].running_mean.add_(1)
    third[0].weight = first[0].weight
    third[1].running_var = first[1].running_var.clone().mul_(3)
    return exported(nn.Sequential(first, second, third, first), rand(3, 4))


def case_containers():
    for sign in (1, -1):
        yield ("root", sign), lambda: exported(nn.Sequential(nn.Sequential(Branching())), rand(3, 4).abs() * sign)
    yield "loops", lambda: exported(Loops(), rand(3, 4))


def case_hooks_and_reparametrizations():
    utils = nn.utils
    wrappers = utils.weight_norm, utils.spectral_norm, utils.parametrizations.weight_norm, nn.DataParallel
    net, x = nn.Sequential(*(wrap(nn.Linear(4, 4)) for wrap in wrappers)), rand(3, 4)
    net[0].register_forward_hook(lambda module, args, kwargs, output: output + args[0], with_kwargs=True)
    net.register_forward_pre_hook(lambda module, args: args[0] * 2)
    net.register_forward_hook(lambda module, args, output: output.tanh())
    return exported(net, x), net(x), net[0].weight


class Attending(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, padding):
        if isinstance(self.layer, nn.MultiheadAttention):
            return self.layer(x, x, x, key_padding_mask=padding)
        if isinstance(self.layer, nn.TransformerEncoder):
            return self.layer(x, src_key_padding_mask=padding)
        causal = nn.Transformer.generate_square_subsequent_mask(3)
        return self.layer(x, x, tgt_mask=causal, memory_key_padding_mask=padding)


def case_attention():
    layers = [
        nn.MultiheadAttention(4, 2, batch_first=True, add_bias_kv=True, add_zero_attn=True),
        nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 6, batch_first=True), 1),
        nn.Transformer(4, 2, 1, 1, 6, batch_first=True),
    ]
    padding = torch.tensor([[False, False, True], [False, False, False]])
    for layer in layers:
        yield type(layer).__name__, lambda: exported(Attending(layer), rand(2, 3, 4), padding)


def case_recurrent():
    layers = [
        nn.LSTM(4, 3, 2, batch_first=True, bidirectional=True),
        nn.LSTM(4, 3, batch_first=True, proj_size=2),
        nn.GRU(4, 3, bias=False),
        nn.RNN(4, 3, batch_first=True),
    ]
    for layer in layers:
        yield layer, lambda: exported(nn.Sequential(layer), rand(2, 3, 4))
    yield "cell", lambda: exported(nn.Sequential(nn.LSTMCell(4, 3)), rand(2, 4))


class _Applies(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.linear, self.function = torch.nn.Linear(6, 6), function

    def forward(self, x):
        return self.function(self.linear(x))


def case_a_value_that_is_read_again_survives_inference():
    functions = {
        "gelu": lambda y: 0.5 * y * (1 + torch.tanh(0.8 * (y + 0.044715 * y**3))),
        "through a view": lambda y: y + y.unsqueeze(0).sin()[0],
        "binary": lambda y: y + y / (y * y + 1) + (y - y.cos()) * y.clamp(0, 1),
        "an index": lambda y: y + y[0, 0][(torch.arange(6.0) - 3).long()],
        "leaky": lambda y: torch.nn.functional.leaky_relu(y, 0.2),
        "padded": lambda y: torch.nn.functional.pad(y[None], [0, 1, 2, 0]),
        "a product that is broadcast": lambda y: y[:, :1] @ torch.eye(6) + y,
        "no bias": lambda y: torch.nn.functional.conv2d(y[:, None], torch.ones(6, 1, 1, 1)) + torch.arange(6.0),
        "computed twice": lambda y: (y * 2).sin() + (y * 2).cos() * (y * 2),
        "integers": lambda y: ((y.argmax(1) * 3)[:, None], (y.argmin(1) - 2).abs(), y.argmax(2).T[None] + 1),
        "float64": lambda y: ((y.double() * 2).relu() @ torch.eye(6).double() + 1).float(),
        "joined": lambda y: torch.cat([y[:, :0], y, y.view(-1, 5, 2, 3).transpose(2, 3).reshape(-1, 5, 6)], 1),
        "mixed heads": lambda y: (
            torch.conv2d(y[:, None, :, :5], torch.ones(8, 1, 1, 1)) @ y.repeat(1, 8, 1).view(-1, 8, 6, 5).mT
        ),
        "an output": lambda y: (y, y.erf()),
    }
    for label, function in functions.items():
        yield label, lambda: exported(_Applies(function), rand(3, 5, 6))


def _doubled(forward):
    factor = 2

    @functools.wraps(forward)
    def wrapper(*args):
        return forward(*args) * factor

    return wrapper


class _Wrapped(torch.nn.Module):
    def forward(self, x):
        # A branch on a dynamic size, in code that the source transform cannot rewrite.
        return x.view(x.shape[0], -1).sum(1) + len(x[0]) if x.shape[0] > 0 else None

    forward = _doubled(forward)


def case_wrappers_and_branches_on_sizes():
    return exported(torch.nn.Sequential(torch.nn.Linear(6, 6), _Wrapped()), rand(3, 5, 6))


def case_attention_over_heads_merged_into_the_batch():
    def attend(y, batch):
        rows = y.reshape(batch, 5, -1)
        return torch.nn.functional.scaled_dot_product_attention(rows, rows.sin(), rows.cos())

    # The second leaves the width of a head unknown until the graph runs.
    for label, count in (("product", lambda y: y.size(0) * 2), ("sum", lambda y: y.size(0) + y.size(0))):
        yield label, lambda: exported(_Applies(lambda y: attend(y, count(y))), rand(3, 5, 6))
