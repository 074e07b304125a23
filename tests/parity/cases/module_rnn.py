"""Recurrent layers, cells and packed sequences."""

import itertools
import random

import torch
from torch import nn
from torch.nn.utils import rnn

from support import backward, grads, ints, module_grads, raises, rand


def random_layer(chooser):
    kind = chooser.choice(["LSTM", "LSTM", "GRU", "RNN"])
    options = {name: chooser.random() < 0.5 for name in ("bias", "batch_first", "bidirectional")}
    options.update(num_layers=chooser.randint(1, 3), dtype=chooser.choice([torch.float32, torch.float64]))
    if options["num_layers"] > 1:
        options["dropout"] = chooser.choice([0, 0.4])
    if kind == "LSTM":
        options["proj_size"] = chooser.choice([0, 0, 2])
    if kind == "RNN":
        options["nonlinearity"] = chooser.choice(["tanh", "relu"])
    return getattr(nn, kind)(3, 4, **options).train(chooser.random() < 0.7), options["dtype"]


def random_state(layer, batch, dtype):
    count = layer.num_layers * (1 + layer.bidirectional)
    widths = [layer.proj_size or 4, 4] if isinstance(layer, nn.LSTM) else [4]
    return [rand(count, *batch, width, dtype=dtype) for width in widths]


def as_hx(state):
    return None if not state else state[0] if len(state) == 1 else state


def with_parameter_grads(layer, function, *inputs):
    return grads(function, *inputs), [parameter.grad for parameter in layer.parameters()], torch.rand(1)


def case_random_layers():
    chooser = random.Random(0)
    for trial in range(50):
        layer, dtype = random_layer(chooser)
        batch, steps = chooser.choice([(), (1,), (3,)]), chooser.choice([1, 4])
        x = rand(*((*batch, steps) if layer.batch_first else (steps, *batch)), 3, dtype=dtype)
        state = random_state(layer, batch, dtype) if chooser.random() < 0.6 else []
        yield (trial, layer), lambda: with_parameter_grads(layer, lambda x, *hx: layer(x, as_hx(hx)), x, *state)


def case_random_packed_input():
    chooser = random.Random(1)
    for trial in range(40):
        layer, dtype = random_layer(chooser)
        lengths, in_order = [chooser.randint(1, 5) for _ in range(4)], chooser.random() < 0.3
        lengths = sorted(lengths, reverse=True) if in_order else lengths
        state = random_state(layer, (4,), dtype) if chooser.random() < 0.6 else []

        def run(x, *hx):
            output, final = layer(rnn.pack_padded_sequence(x, lengths, enforce_sorted=in_order), as_hx(hx))
            return tuple(output), final, rnn.pad_packed_sequence(output, batch_first=True)

        yield (trial, layer), lambda: with_parameter_grads(layer, run, rand(5, 4, 3, dtype=dtype), *state)


def case_partial_gradients():
    for kind, frozen, used in itertools.product(("LSTM", "GRU", "RNN"), ("", "weight_hh", "l0"), (0, 1)):
        layer = getattr(nn, kind)(3, 4, 2, bidirectional=True)
        for name, parameter in layer.named_parameters():
            parameter.requires_grad_(not frozen or frozen not in name)

        def run():
            output = layer(rand(4, 2, 3))[used]
            backward(output[-1])
            return [parameter.grad for parameter in layer.parameters()]

        yield (kind, frozen, used), run


def case_backward_twice_and_without_gradients():
    for kind in ("LSTM", "GRU", "RNN"):
        layer, x = getattr(nn, kind)(3, 4), rand(4, 2, 3).requires_grad_()
        loss = layer(x)[0].pow(2).sum()
        yield kind, lambda: [torch.autograd.grad(loss, [x, layer.weight_hh_l0], retain_graph=True) for _ in range(2)]
        with torch.no_grad():
            yield (kind, "no grad"), lambda: layer(x)


def case_second_derivative_with_cudnn_off():
    layer, x = nn.GRU(3, 4), rand(3, 2, 3).requires_grad_()
    with torch.backends.cudnn.flags(enabled=False):
        (slope,) = torch.autograd.grad(layer(x)[0].sum(), x, create_graph=True)
    slope.pow(2).sum().backward()
    return slope, [parameter.grad for parameter in layer.parameters()]


def case_dropout_after_batch_first_output():
    return nn.Dropout(0.5)(nn.LSTM(3, 4, batch_first=True)(rand(2, 5, 3))[0])


def case_weight_dropout():
    layer = nn.LSTM(3, 4)
    raw = layer._parameters.pop("weight_hh_l0")
    layer.weight_hh_l0 = nn.functional.dropout(raw, 0.5)
    layer.flatten_parameters()
    return module_grads(layer, rand(3, 2, 3)), raw.grad, layer.all_weights


def case_cells():
    for kind, bias, batch, given in itertools.product(
        ("RNNCell", "LSTMCell", "GRUCell"), (True, False), ((), (2,)), (0, 1)
    ):
        cell = getattr(nn, kind)(3, 4, bias)
        state = [rand(*batch, 4) for _ in range(given * (1 + (kind == "LSTMCell")))]
        run = lambda x, *hx: cell(x, as_hx(hx))  # noqa: E731
        yield (cell, batch, given), lambda: with_parameter_grads(cell, run, rand(*batch, 3), *state)
    yield "relu", lambda: module_grads(nn.RNNCell(3, 4, nonlinearity="relu"), rand(2, 3))


def case_padding_and_packing():
    sequences = [rand(length, 2) for length in (2, 4, 1, 4)]
    for batch_first, side in itertools.product((True, False), ("left", "right")):
        yield (batch_first, side), lambda: grads(lambda *s: rnn.pad_sequence(s, batch_first, -1.5, side), *sequences)
    yield "integers", lambda: rnn.pad_sequence([ints(9, length) for length in (3, 0, 1)], padding_value=-100)
    yield "bools", lambda: rnn.pad_sequence([ints(2, length).bool() for length in (1, 3)], padding_value=True)
    packed = rnn.pack_sequence(sequences, enforce_sorted=False)
    yield "packed", lambda: (tuple(packed), tuple(packed.double()), rnn.unpack_sequence(packed))
    yield "total length", lambda: rnn.pad_packed_sequence(packed, padding_value=7, total_length=6)
    yield "rebuilt", lambda: rnn.pad_packed_sequence(rnn.PackedSequence(packed.data * 2, packed.batch_sizes))
    yield "tokens", lambda: tuple(rnn.pack_padded_sequence(ints(9, 2, 3), torch.tensor([3, 1]), batch_first=True))
    yield "many ties", lambda: tuple(rnn.pack_padded_sequence(rand(3, 40), ints(3, 40) + 1, enforce_sorted=False))
    yield "unpad", lambda: rnn.unpad_sequence(rand(2, 3, 2), torch.tensor([1, 3]), batch_first=True)


def case_refusals():
    layer, x = nn.LSTM(3, 4), rand(5, 2, 3)
    calls = [
        lambda: layer(rand(5, 2, 2)),
        lambda: layer(x.double()),
        lambda: layer(x, (rand(1, 1, 4), rand(1, 2, 4))),
        lambda: layer(x[0, 0]),
        lambda: nn.GRU(3, 4, proj_size=2),
        lambda: nn.GRUCell(3, 4)(x[0], rand(3, 4)),
        lambda: rnn.pack_padded_sequence(x, [1, 2]),
        lambda: rnn.pack_padded_sequence(x, [2, 0]),
        lambda: rnn.pad_sequence([]),
        lambda: rnn.pad_packed_sequence(rnn.pack_padded_sequence(x, [5, 2]), total_length=3),
    ]
    return [raises(call) for call in calls]
