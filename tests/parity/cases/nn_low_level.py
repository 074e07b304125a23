"""The functions under torch's layers, and the rarer layers."""

import torch
from torch import nn
from torch.nn.attention import flex_attention as flex
from torch.nn.utils.rnn import pack_padded_sequence

from support import grads, ints, module_grads, raises, rand


def case_recurrent_functions():
    x, h = rand(3, 2, 4), rand(4, 2, 5)
    packed = pack_padded_sequence(x, [3, 1])
    kinds = [(torch.lstm, nn.LSTM), (torch.gru, nn.GRU), (torch.rnn_tanh, nn.RNN), (torch.rnn_relu, nn.RNN)]
    for function, kind in kinds:
        weights, hx = list(kind(4, 5, 2, bidirectional=True).parameters()), (h, -h) if kind is nn.LSTM else h
        yield "padded", lambda: grads(lambda x, *w: function(x, hx, w, True, 2, 0.0, True, True, False), x, *weights)
        yield "packed", lambda: function(packed.data, packed.batch_sizes, hx, weights, True, 2, 0.5, False, True)
        yield "too few weights", lambda: raises(lambda: function(x, hx, weights[:8], True, 2, 0.0, True, True, False))
    cells = [(torch.lstm_cell, 4), (torch.gru_cell, 3), (torch.rnn_tanh_cell, 1), (torch.rnn_relu_cell, 1)]
    for function, gates in cells:
        hx, weights = (h[0], h[1]) if gates == 4 else h[0], [rand(5 * gates, 4), rand(5 * gates, 5), rand(5 * gates)]
        yield "cell", lambda: grads(lambda x, *w: function(x, hx, *w, w[2]), x[0], *weights)


def case_statistics():
    x, mean, variance = rand(3, 4, 2), rand(4), rand(4, low=0.5)
    yield "update", lambda: [torch.batch_norm_update_stats(x, mean, variance, 0.3), mean, variance]
    yield "norms", lambda: [torch.norm_except_dim(v, p, dim) for v in (x, mean) for p in (1, 2) for dim in (0, -1)]
    yield "weight norm", lambda: grads(torch._weight_norm, x, rand(3, 1, 1))


def case_dropouts():
    x = rand(3, 4, 2)
    yield (
        "native",
        lambda: [grads(torch.native_dropout, x, p, train) for p in (0.3, 1.0) for train in (None, False, True)],
    )
    for function in (torch.feature_dropout_, torch.feature_alpha_dropout_):
        yield "features", lambda: [function(y := x.clone(), 0.4, True) is y, y]


def case_bags():
    table, rows, starts = rand(5, 2), torch.tensor([0, 1, 4, 2, 2]), torch.tensor([0, 2, 2])
    yield "sum", lambda: grads(lambda w: torch.embedding_bag(w, rows, starts, True)[0], table)
    for mode in (1, 2):
        yield "records", lambda: grads(torch.embedding_bag, table, rows, starts, False, mode, False, None, False, 1)
    yield "renorm", lambda: torch.embedding_renorm_(table, torch.tensor([0, -1]), 0.1, 1.0)


def case_fake_quantization():
    x, scales = torch.cat([rand(3, 4) * 2, torch.arange(4.0)[None] / 4], 0), rand(4, low=0.1, high=0.5)
    zeros = torch.tensor([0, 1, -2, 3], dtype=torch.int32)
    yield "numbers", lambda: grads(torch.fake_quantize_per_tensor_affine, x, 0.5, 1, -2, 4)
    yield "tensors", lambda: torch.fake_quantize_per_tensor_affine(x, scales[0], zeros[1], -8, 7)
    for points in (zeros, zeros * 0.7):
        yield (
            "channels",
            lambda: grads(lambda x: torch.fake_quantize_per_channel_affine(x, scales, points, 1, -4, 3), x),
        )
    yield "zero point", lambda: raises(lambda: torch.fake_quantize_per_tensor_affine(x, 0.5, 9, -2, 4))


def case_convolution_gradients():
    functions = [
        (torch.conv1d, nn.grad.conv1d_input, nn.grad.conv1d_weight),
        (torch.conv2d, nn.grad.conv2d_input, nn.grad.conv2d_weight),
        (torch.conv3d, nn.grad.conv3d_input, nn.grad.conv3d_weight),
    ]
    for rank, (conv, of_input, of_weight) in enumerate(functions, 1):
        x, weight = rand(2, 4, *[4] * rank), rand(2, 2, *[2] * rank)
        grad = rand(*conv(x, weight, None, 2, 1, 2, 2).shape)
        yield "input", lambda: grads(lambda w, g: of_input(x.shape, w, g, 2, 1, 2, 2), weight, grad)
        yield "weight", lambda: grads(lambda x, g: of_weight(x, weight.shape, g, 2, 1, 2, 2), x, grad)


def case_rare_layers():
    for size in (2, 3, 4, 5):
        yield f"cross map {size}", lambda: module_grads(nn.CrossMapLRN2d(size, 1.0), rand(2, 6, 2, 2))
    options = nn.LinearCrossEntropyOptions(batch_chunk_size=2)
    loss = nn.LinearCrossEntropyLoss(3, 4, bias=True, options=options)
    yield "chunked loss", lambda: [module_grads(loss, rand(5, 3), ints(4, 5)), repr(nn.LinearCrossEntropyLoss(3, 4))]
    yield "bad options", lambda: raises(lambda: nn.LinearCrossEntropyOptions(chunking_method="other"))
    yield "container", lambda: dict(nn.Container(first=nn.Linear(2, 2)).state_dict())
    yield "factory", lambda: sorted(nn.factory_kwargs({"device": 1, "factory_kwargs": {"dtype": 2}}).items())
    for wrong in ({"size": 1}, {"dtype": 1, "factory_kwargs": {"dtype": 2}}):
        yield "bad factory", lambda: raises(lambda: nn.factory_kwargs(wrong))
    plane = nn.utils.convert_conv2d_weight_memory_format(nn.Conv2d(2, 2, 2), torch.channels_last)
    volume = nn.utils.convert_conv3d_weight_memory_format(nn.Conv3d(2, 2, 2), torch.channels_last_3d)
    yield "memory formats", lambda: [plane(rand(1, 2, 3, 3)), volume(rand(1, 2, 3, 3, 3))]


def case_grouped_products():
    ends, product = torch.tensor([4, 4, 12], dtype=torch.int32), nn.functional.grouped_mm
    for left, right in [((12, 8), (3, 8, 4)), ((3, 4, 8), (8, 12)), ((4, 12), (12, 8))]:
        yield f"{left} {right}", lambda: grads(lambda a, b: product(a, b, offs=ends), rand(*left), rand(*right))
    yield "batches", lambda: torch._grouped_mm(rand(2, 4, 4), rand(2, 4, 8))
    yield "no ends", lambda: raises(lambda: product(rand(4, 4), rand(2, 4, 8)))


def case_flex_attention():
    q, k, v, bias, documents = rand(2, 4, 5, 4), rand(2, 2, 5, 4), rand(2, 2, 5, 3), rand(4, 5), ints(2, 2, 5)

    def score(value, b, h, i, j):
        return torch.where(i > j, value.tanh() + bias[h, j], value)

    rule = flex.and_masks(
        flex.noop_mask, flex.or_masks(lambda b, h, i, j: i > j), lambda b, h, i, j: documents[b, i] == documents[b, j]
    )
    mask = flex.create_block_mask(rule, 2, None, 5, 5, "cpu", 2).to("cpu")
    nothing = flex.AuxRequest(), flex.AuxOutput()
    yield "masks", lambda: [flex.create_mask(each, 2, 4, 5, 5, "cpu") for each in (rule, score)]
    yield "blocks", lambda: [isinstance(mask, flex.BlockMask), mask.shape, mask.numel(), mask.to_dense(), nothing]
    yield "attention", lambda: flex.flex_attention(q, k, v, score, mask, enable_gqa=True)
    yield "other lengths", lambda: raises(lambda: flex.flex_attention(q[:, :, :3], q, q, block_mask=mask))


def case_roots_of_infinity():
    x = torch.tensor([float("inf"), 4.0] * 8)
    return x.sqrt(), x**0.5, x.expand(2, -1).norm(dim=0)
