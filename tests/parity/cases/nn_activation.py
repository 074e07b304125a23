"""Activations, dropout and attention."""

import torch
import torch.nn.functional as F
from torch import nn

from support import each_frozen, grads, ints, raises, rand, second_order

DOUBLE = torch.float64

LAYERS = [
    nn.ReLU(), nn.ReLU6(), nn.Hardtanh(), nn.Hardtanh(-0.5, 3), nn.Hardsigmoid(), nn.Hardswish(), nn.LeakyReLU(0.2),
    nn.ELU(), nn.ELU(0.3), nn.CELU(0.5), nn.SELU(), nn.SiLU(), nn.Mish(), nn.GELU(), nn.GELU("tanh"), nn.Softplus(),
    nn.Softplus(2, 1), nn.LogSigmoid(), nn.Softsign(), nn.Tanhshrink(), nn.Hardshrink(), nn.Softshrink(), nn.Sigmoid(),
    nn.Tanh(), nn.Threshold(0.5, -2.0), nn.RReLU().eval(), nn.Softmax(0), nn.Softmin(-1), nn.LogSoftmax(0),
]  # fmt: skip
CORNERS = [-200.0, -100, -20, -6, -3, -1, -0.5, 0, 0.5, 1, 3, 6, 20, 100, 200]


def case_values_and_gradients():
    for layer in LAYERS:
        yield f"{layer} corners", lambda: grads(layer, torch.tensor(CORNERS))
        yield f"{layer} float64", lambda: grads(lambda x: layer(x.T), rand(4, 6, dtype=DOUBLE) * 3)
        yield f"{layer} without gradients", lambda: layer(rand(8) * 3)
        yield f"{layer} nan", lambda: layer(torch.tensor([float("nan"), 1.0]))
        yield f"{layer} scalar", lambda: grads(layer, torch.tensor(-0.7))
        yield f"{layer} empty", lambda: grads(layer, rand(0, 3))


def case_second_order():
    for layer in LAYERS:
        # torch has no second derivative of hardsigmoid.
        if not isinstance(layer, nn.Hardsigmoid):
            yield str(layer), lambda: second_order(layer, rand(12, dtype=DOUBLE) * 2)


def case_third_order():
    def curvature(layer, x):
        (slope,) = torch.autograd.grad(layer(x).sum(), x, create_graph=True)
        return torch.autograd.grad(slope.sum(), x, create_graph=True)

    for layer in (nn.GELU(), nn.SiLU(), nn.Softplus(), nn.Mish(), nn.Tanh()):
        yield str(layer), lambda: grads(lambda x: curvature(layer, x), rand(6, dtype=DOUBLE))


def case_small_tails_keep_their_precision():
    x = torch.tensor([18.0, 30.0])
    return F.softplus(-x).log(), (-F.logsigmoid(x)).log()


def case_in_place():
    def run(function, x):
        hidden = x * 2
        result = function(hidden[1:], inplace=True)
        return hidden, result

    for name in [
        "relu",
        "relu6",
        "hardtanh",
        "hardsigmoid",
        "hardswish",
        "leaky_relu",
        "elu",
        "celu",
        "selu",
        "silu",
        "mish",
        "dropout",
        "dropout2d",
        "rrelu",
    ]:
        function = getattr(F, name)
        yield name, lambda: [grads(lambda x: run(function, x), rand(3, 2, 2, 2)), run(function, rand(3, 2, 2, 2))]
        yield f"{name} whole", lambda: grads(lambda x: function(x * 2, inplace=True), rand(3, 2, 2, 2))
    for function in (
        F.relu_,
        F.hardtanh_,
        F.leaky_relu_,
        F.elu_,
        F.celu_,
        F.selu_,
        F.rrelu_,
        lambda x: F.threshold_(x, 0, 3),
    ):
        x = rand(5)
        yield function.__name__, lambda: (function(x) is x, x)


def case_other_activations():
    for shape, slopes in [((4,), 1), ((2, 3), 3), ((2, 3, 4, 2), 3), ((), 1)]:
        yield ("prelu", shape), lambda: each_frozen(F.prelu, rand(*shape).round(), rand(slopes))
    yield "glu", lambda: grads(nn.GLU(1), rand(2, 6, 3))
    yield "rrelu", lambda: (grads(nn.RReLU(), rand(4, 5)), torch.rand(2))
    yield "softmax2d", lambda: grads(nn.Softmax2d(), rand(2, 3, 2, 2))
    yield "implicit axis", lambda: [F.softmax(rand(*[2] * rank)) for rank in range(1, 5)]
    yield "softmax dtype", lambda: F.log_softmax(rand(2, 3), 1, dtype=DOUBLE)
    yield "integers", lambda: [F.relu6(ints(9, 5)), F.threshold(ints(9, 5), 4, 1)]
    for hard in (False, True):
        yield ("gumbel", hard), lambda: grads(lambda x: F.gumbel_softmax(x, 0.7, hard, dim=1), rand(3, 4, 2))


def case_dropout_masks():
    layers = {
        nn.Dropout: (1, 4),
        nn.Dropout1d: (2, 3),
        nn.Dropout2d: (3, 4),
        nn.Dropout3d: (4, 5),
        nn.AlphaDropout: (2,),
        nn.FeatureAlphaDropout: (4,),
    }
    for kind, ranks in layers.items():
        for rank in ranks:
            for p in (0, 0.3, 1):
                yield (kind.__name__, rank, p), lambda: (grads(kind(p), rand(*[3] * rank)), torch.rand(1))
        yield (kind.__name__, "eval"), lambda: kind().eval()(rand(*[2] * ranks[0]))
    yield "permuted", lambda: grads(lambda x: F.dropout(x.permute(2, 0, 1)), rand(2, 3, 4))
    yield "sliced", lambda: grads(lambda x: F.dropout(x.transpose(0, 1)[:, :, ::2]), rand(2, 3, 4))
    yield "top level", lambda: torch.dropout(rand(9, dtype=DOUBLE), 0.2, True)
    yield "bad probability", lambda: [raises(lambda: F.dropout(rand(2), 1.5)), raises(lambda: nn.Dropout(-1))]


def case_attention():
    attend = F.scaled_dot_product_attention
    query, key, value = rand(2, 4, 3, 8), rand(2, 4, 5, 8), rand(2, 4, 5, 6)
    visible = rand(2, 1, 3, 5) > -0.5
    visible[0, 0, 1] = False
    bias = rand(2, 1, 3, 5).masked_fill(~visible, float("-inf"))
    for options in [
        {},
        {"is_causal": True},
        {"scale": 0.2},
        {"dropout_p": 0.4},
        {"attn_mask": visible},
        {"attn_mask": visible[1, 0], "dropout_p": 0.2},
    ]:
        yield str(list(options)), lambda: grads(lambda *inputs: attend(*inputs, **options), query, key, value)
    yield "float mask", lambda: each_frozen(attend, query, key, value, bias)
    yield "lowest finite mask", lambda: attend(query, key, value, bias.clamp(min=torch.finfo(torch.float32).min))
    yield "grouped", lambda: grads(lambda *inputs: attend(*inputs, enable_gqa=True), query, key[:, :2], value[:, :2])
    yield "shared head", lambda: grads(attend, query, key[:, :1], value[:, :1])
    yield "unbatched", lambda: grads(attend, query[0, 0].double(), key[0, 0].double(), value[0, 0].double())
    yield "shared query", lambda: grads(attend, query[0], key, value)
    yield "empty", lambda: grads(attend, query[:0], key[:0], value[:0])
    heads = rand(2, 3, 4, 8).transpose(1, 2)
    yield "heads merge by a view", lambda: attend(heads, heads, heads).transpose(1, 2).view(2, 3, 32)
    yield "bad mask", lambda: [raises(lambda: attend(query, key, value, mask)) for mask in (visible.long(), rand(4, 5))]
    with nn.attention.sdpa_kernel([nn.attention.SDPBackend.MATH]):
        yield "second order", lambda: second_order(attend, query, key, value)
