"""MultiheadAttention and the Transformer classes."""

import itertools
import random

import torch
from torch import nn
from torch.nn import functional as F

from support import grads, module_grads, raises, rand


def random_mask(chooser, *shape):
    mask = rand(*shape)
    mask[..., 0] = 0  # No row is wholly masked.
    return chooser.choice([None, mask, mask > 0.5])


def case_random_attention():
    chooser = random.Random(0)
    for trial in range(60):
        options = {name: chooser.random() < 0.4 for name in ("add_bias_kv", "add_zero_attn", "batch_first")}
        options.update(bias=chooser.random() < 0.7, dropout=chooser.choice([0, 0.3]))
        key_size, value_size = chooser.choice([(6, 6), (6, 6), (4, 5)])
        layer = nn.MultiheadAttention(6, 2, kdim=key_size, vdim=value_size, **options)
        batch = chooser.choice([(), (3,), (3,)])
        itself = key_size == 6 and chooser.random() < 0.5
        sources = 4 if itself else 5

        def sequence(length, size):
            return rand(*((*batch, length) if layer.batch_first else (length, *batch)), size)

        inputs = [sequence(4, 6)] if itself else [sequence(4, 6), sequence(5, key_size), sequence(5, value_size)]
        arguments = {
            "key_padding_mask": random_mask(chooser, *batch, sources),
            "attn_mask": random_mask(chooser, *chooser.choice([(), (6 if batch else 2,)]), 4, sources),
            "need_weights": chooser.random() < 0.5,
            "average_attn_weights": chooser.random() < 0.5,
        }
        yield (
            (trial, options),
            lambda: (
                grads(lambda *x: layer(*(x * 3)[:3], **arguments), *inputs),
                {name: parameter.grad for name, parameter in layer.named_parameters()},
                torch.rand(1),
            ),
        )


def case_causal_hint_and_masked_rows():
    layer, x = nn.modules.activation.MultiheadAttention(4, 2), rand(3, 2, 4)
    causal = nn.Transformer.generate_square_subsequent_mask(3)
    padding = torch.tensor([[False, False, True], [True, True, True]])
    for need_weights in (True, False):
        yield need_weights, lambda: layer(x, x, x, need_weights=need_weights, attn_mask=causal, is_causal=True)
        yield (need_weights, "all masked"), lambda: layer(x, x, x, padding, need_weights)


def case_functional_with_static_keys():
    x, weights = rand(3, 2, 4), (rand(12, 4), rand(12), None, None, False, 0.0, rand(4, 4), None)
    return grads(
        lambda x, k, v: F.multi_head_attention_forward(x, x, x, 4, 2, *weights, static_k=k, static_v=v),
        x,
        rand(4, 5, 2),
        rand(4, 5, 2),
    )


def case_refusals():
    layer, x = nn.MultiheadAttention(4, 2), rand(3, 2, 4)
    calls = [
        lambda: nn.MultiheadAttention(5, 2),
        lambda: layer(x, x, x, is_causal=True),
        lambda: layer(x, x, x, attn_mask=rand(1, 3)),
        lambda: layer(x, x, x, attn_mask=rand(2, 3, 3)),
        lambda: layer(x, x, x, attn_mask=torch.zeros(3, 3, dtype=torch.int64)),
        lambda: layer(x, x, x, key_padding_mask=rand(3, 2)),
        lambda: layer(x, x[:, :1], x[:, :1]),
        lambda: layer(x, x, x[:2]),
    ]
    return [raises(call) for call in calls]


def case_transformer_with_dropout():
    for batch_first, norm_first in itertools.product((False, True), repeat=2):
        activation = "gelu" if norm_first else nn.Tanh()
        net = nn.Transformer(4, 2, 2, 1, 6, 0.2, activation, batch_first=batch_first, norm_first=norm_first).double()
        source, target = (rand(*((2, n) if batch_first else (n, 2)), 4, dtype=torch.float64) for n in (5, 3))
        causal = net.generate_square_subsequent_mask(3, dtype=torch.float64)
        padding = torch.arange(5) >= torch.tensor([[5], [3]])
        masks = None, causal, None, padding, None, padding
        yield (batch_first, norm_first), lambda: (module_grads(net, source, target, *masks), repr(net))


def case_seeded_training():
    for batch_first in (False, True):
        net = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 12, batch_first=batch_first), 2)
        optimizer, x, y = torch.optim.SGD(net.parameters(), lr=0.1), rand(3, 4, 8), rand(3, 4, 8)

        def step():
            optimizer.zero_grad()
            loss = F.mse_loss(net(x), y)
            loss.backward()
            optimizer.step()
            return loss

        yield batch_first, lambda: [step() for _ in range(5)]


def case_inference_zeroes_trailing_padding():
    layer = nn.TransformerEncoderLayer(4, 2, 6, batch_first=True)
    net, x = nn.TransformerEncoder(layer, 2, nn.LayerNorm(4)).eval(), rand(2, 3, 4)
    masks = {
        "trailing": [[False, False, True], [False, True, True]],
        "inner": [[False, True, False], [False, False, True]],
    }
    for (label, mask), grad in itertools.product(masks.items(), (True, False)):
        with torch.set_grad_enabled(grad):
            yield (label, grad), lambda: net(x, src_key_padding_mask=torch.tensor(mask))
