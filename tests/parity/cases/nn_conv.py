"""Linear maps and convolutions."""

import random

import torch
import torch.nn.functional as F
from torch import nn

from support import each_frozen, grads, ints, module_grads, or_refusal, raises, rand, reversed_memory, second_order

DOUBLE = torch.float64


def case_linear():
    for shape in [(4,), (3, 4), (2, 3, 4), (2, 1, 3, 4), (0, 4), (2, 0, 4)]:
        yield shape, lambda: each_frozen(F.linear, rand(*shape), rand(5, 4), rand(5))
    yield "vector weight", lambda: grads(F.linear, rand(3, 4), rand(4))
    yield "integers", lambda: F.linear(ints(9, 3, 4), ints(9, 2, 4))
    yield "no features", lambda: grads(F.linear, rand(3, 0), rand(2, 0), rand(2))
    yield "strided", lambda: grads(lambda x, w: F.linear(x.transpose(0, 1), w.T), rand(2, 3, 4), rand(4, 5))
    yield "second order", lambda: second_order(F.linear, rand(2, 3, 4), rand(5, 4), rand(5))
    yield "bilinear", lambda: each_frozen(F.bilinear, rand(2, 3, 4), rand(2, 3, 2), rand(5, 4, 2), rand(5))
    yield "bilinear vectors", lambda: grads(F.bilinear, rand(4), rand(2), rand(5, 4, 2))


def random_convolution(rng, transposed):
    rank, groups = rng.choice([1, 2, 2, 3]), rng.choice([1, 1, 2, 3])

    def axes(low, high):
        return [rng.randint(low, high) for _ in range(rank)]

    options = {"stride": axes(1, 3), "padding": axes(0, 2), "dilation": axes(1, 2), "groups": groups}
    ins, outs = rng.randint(1, 2), rng.randint(1, 2)
    if transposed:
        options["output_padding"] = [rng.randrange(max(pair)) for pair in zip(options["stride"], options["dilation"])]
    elif rng.random() < 0.3:
        options.update(stride=1, padding=rng.choice(["same", "same", "valid"]))
    function = getattr(F, f"conv_transpose{rank}d" if transposed else f"conv{rank}d")
    x = rand(*rng.choice([[], [1], [2]]), ins * groups, *axes(4, 7), dtype=DOUBLE)
    weight = rand(*((ins * groups, outs) if transposed else (outs * groups, ins)), *axes(1, 3), dtype=DOUBLE)
    label = f"{list(x.shape)} {list(weight.shape)} {options}"
    return label, lambda *tensors: function(*tensors, **options), (x, weight / 3, rand(outs * groups, dtype=DOUBLE))


def case_random_convolutions():
    rng = random.Random(1)
    for index in range(80):
        label, function, tensors = random_convolution(rng, index % 2)
        yield label, lambda: or_refusal(lambda: each_frozen(function, *tensors))
        yield f"second order {label}", lambda: or_refusal(lambda: second_order(function, *tensors))
        yield (
            f"second order, frozen input {label}",
            lambda: or_refusal(lambda: second_order(lambda *rest: function(tensors[0], *rest), *tensors[1:])),
        )


def case_odd_convolution_input():
    for function in (F.conv2d, F.conv_transpose2d):
        name = function.__name__
        yield f"{name} empty", lambda: each_frozen(function, rand(0, 2, 4, 4), rand(2, 2, 3, 3), rand(2))
        yield (
            f"{name} strided",
            lambda: grads(
                lambda x, w: function(reversed_memory(x), w.transpose(0, 1)), rand(2, 3, 4, 5), rand(3, 3, 2, 2)
            ),
        )
    as_complex = torch.view_as_complex
    yield (
        "complex",
        lambda: grads(F.conv1d, as_complex(rand(2, 2, 5, 2)), as_complex(rand(3, 2, 2, 2)), as_complex(rand(3, 2))),
    )
    yield "tbc", lambda: grads(lambda *tensors: F.conv_tbc(*tensors, 1), rand(5, 2, 3), rand(2, 3, 4), rand(4))
    yield "top level", lambda: torch.conv2d(rand(1, 2, 4, 4), rand(2, 2, 3, 3), None, 1, 1)
    yield "generic", lambda: torch.convolution(rand(1, 2, 4), rand(2, 2, 3), None, [2], [1], [1], True, [1], 1)
    yield "short tuples", lambda: F.conv2d(rand(1, 2, 4, 4), rand(2, 2, 3, 3), stride=(2,), padding=torch.tensor(1))


def case_convolution_layers():
    for mode in ("zeros", "reflect", "replicate", "circular"):
        for padding in ("same", (1, 2)):
            layer = nn.Conv2d(2, 4, (2, 3), padding=padding, dilation=(1, 2), padding_mode=mode)
            yield (mode, padding), lambda: module_grads(layer, rand(2, 2, 5, 6))
    layer = nn.ConvTranspose2d(2, 3, 3, stride=2, padding=1)
    for size in [(7, 8), (2, 3, 8, 7), (9, 9)]:
        yield size, lambda: or_refusal(lambda: layer(rand(2, 2, 4, 4), output_size=size))


def case_refusals():
    x, weight = rand(1, 4, 5, 5), rand(2, 4, 3, 3)
    return [
        raises(lambda: F.linear(rand(2, 3), rand(4, 2))),
        raises(lambda: F.linear(rand(2, 3), rand(4, 3, dtype=DOUBLE))),
        raises(lambda: F.conv2d(x, weight, groups=2)),
        raises(lambda: F.conv2d(x, weight, dilation=3)),
        raises(lambda: F.conv2d(x, weight, rand(1))),
        raises(lambda: F.conv2d(x, weight, stride=2, padding="same")),
        raises(lambda: F.conv2d(x, weight, stride=0)),
        raises(lambda: F.conv2d(x, weight, padding=-1)),
        raises(lambda: F.conv2d(x[0, 0], weight)),
        raises(lambda: F.conv_transpose2d(x, rand(4, 2, 3, 3), output_padding=1)),
        raises(lambda: nn.Conv2d(3, 4, 3, groups=2)),
        raises(lambda: nn.ConvTranspose2d(3, 4, 3, padding_mode="reflect")),
    ]
