"""Normalisation layers and functions."""

import torch
import torch.nn.functional as F
from torch import nn

from support import each_frozen, grads, module_grads, raises, rand, reversed_memory, second_order

DOUBLE = torch.float64


def norms(x):
    """Each norm as a function of input, weight and bias, with the shape of the last two."""
    channels = x.shape[1]
    mean, variance = rand(channels, dtype=x.dtype), rand(channels, dtype=x.dtype, low=0.5, high=2)
    yield "batch", lambda x, w, b: F.batch_norm(x, None, None, w, b, True), [channels]
    yield "batch, large eps", lambda x, w, b: F.batch_norm(x, None, None, w, b, True, eps=0.75), [channels]
    yield "batch eval", lambda x, w, b: F.batch_norm(x, mean, variance, w, b), [channels]
    yield "group", lambda x, w, b: F.group_norm(x, 2, w, b), [channels]
    yield "layer", lambda x, w, b: F.layer_norm(x, x.shape[-1:], w, b), x.shape[-1:]
    yield "layer, large eps", lambda x, w, b: F.layer_norm(x, x.shape[-1:], w, b, 0.1), x.shape[-1:]
    yield "layer, all axes", lambda x, w, b: F.layer_norm(x, x.shape[1:], w, b), x.shape[1:]
    yield "rms", lambda x, w, b: F.rms_norm(x, x.shape[1:], w) + (0 if b is None else b), x.shape[1:]
    if x.ndim > 2:
        yield "instance", lambda x, w, b: F.instance_norm(x, weight=w, bias=b), [channels]


def case_every_operand():
    for shape, dtype in [
        ((5, 6), DOUBLE),
        ((2, 4, 5), DOUBLE),
        ((2, 4, 3, 5), torch.float32),
        ((1, 4, 2, 3, 4), DOUBLE),
    ]:
        x = rand(*shape, dtype=dtype)
        for name, norm, size in norms(x):
            weight, bias = rand(*size, dtype=dtype), rand(*size, dtype=dtype)
            weight[0] = 0
            yield (name, shape), lambda: each_frozen(norm, x, weight, bias)
            yield (name, shape, "plain"), lambda: grads(lambda x: norm(x, None, None), x)
            yield (name, shape, "weight only"), lambda: each_frozen(lambda x, w: norm(x, w, None), x, weight)
            yield (name, shape, "bias only"), lambda: each_frozen(lambda x, b: norm(x, None, b), x, bias)
            yield (
                (name, shape, "strided"),
                lambda: grads(lambda x, w, b: norm(reversed_memory(x), w, b), x, weight, bias),
            )


def case_more_axes_than_the_kernels_take():
    """This is also the route of a device that has no kernels."""
    x = rand(2, 4, 1, 1, 1, 2, 5)
    for name, norm, size in norms(x):
        if name in ("group", "layer", "instance"):
            weight, bias = rand(*size), rand(*size)
            yield name, lambda: each_frozen(norm, x, weight, bias)
    yield "silu", lambda: grads(F.silu, x * 50)


def case_second_order():
    for shape in [(5, 6), (2, 4, 3, 5)]:
        x = rand(*shape, dtype=DOUBLE)
        for name, norm, size in norms(x):
            weight, bias = rand(*size, dtype=DOUBLE), rand(*size, dtype=DOUBLE)
            yield (name, shape), lambda: second_order(norm, x, weight, bias)
            yield (name, shape, "frozen input"), lambda: second_order(lambda w, b: norm(x, w, b), weight, bias)
            yield (name, shape, "frozen affine"), lambda: second_order(lambda x: norm(x, weight, bias), x)
            yield (name, shape, "plain"), lambda: second_order(lambda x: norm(x, None, None), x)


def case_edge_input():
    for layer in (nn.BatchNorm2d(4), nn.GroupNorm(2, 4), nn.LayerNorm(3), nn.RMSNorm(3)):
        yield f"empty {layer}", lambda: grads(layer, rand(0, 4, 3, 3))
    yield "one value in a group", lambda: module_grads(nn.GroupNorm(4, 4).double(), rand(3, 4, dtype=DOUBLE))
    yield "one pixel", lambda: module_grads(nn.BatchNorm2d(4), rand(6, 4, 1, 1))
    yield "large mean", lambda: F.group_norm((rand(2, 4, 4, 4) * 8).round() + 1024, 2)
    yield "vector", lambda: module_grads(nn.LayerNorm(5), rand(5))
    for size in (1, 2, 5):
        yield f"local response {size}", lambda: grads(nn.LocalResponseNorm(size, alpha=0.5), rand(2, 4, 3, 2))
    x, weight = rand(2, 4, 3), rand(4)
    yield (
        "top level",
        lambda: [
            torch.layer_norm(x, [3]),
            torch.group_norm(x, 2, weight),
            torch.batch_norm(x, weight, None, None, None, True, 0.1, 1e-5, False),
        ],
    )


def case_running_statistics():
    kinds = [
        (nn.BatchNorm1d, (4, 3)),
        (nn.BatchNorm2d, (2, 3, 2, 4)),
        (nn.BatchNorm3d, (2, 3, 2, 2, 2)),
        (nn.SyncBatchNorm, (2, 3, 4)),
    ]
    kinds += [(nn.InstanceNorm1d, (3, 5)), (nn.InstanceNorm2d, (2, 3, 2, 4))]
    for kind, shape in kinds:
        for options in [{}, {"momentum": None}, {"momentum": 0.7, "affine": False}, {"track_running_stats": False}]:

            def run():
                layer = kind(3, **{"affine": True, "track_running_stats": True, **options})
                outputs = [layer(rand(*shape) * 3 + 2) for _ in range(3)]
                return outputs, module_grads(layer.eval(), rand(*shape))

            yield (kind.__name__, str(options)), run


def case_one_layer_used_twice_before_backward():
    layer = nn.BatchNorm1d(3)
    return grads(lambda x: layer(x) * layer(x * x), rand(6, 3)), layer.state_dict()


def case_tracking_switched_off_after_construction():
    layer = nn.BatchNorm1d(3)
    layer.track_running_stats = False
    return layer(rand(4, 3)), layer.state_dict(), layer.eval()(rand(4, 3))


def case_checkpoint_without_the_counter():
    layer = nn.BatchNorm1d(2)
    result = layer.load_state_dict({name: rand(2) for name in ("weight", "bias", "running_mean", "running_var")})
    return list(result.missing_keys), layer.state_dict()


def case_convert_to_sync():
    model = nn.Sequential(nn.Conv2d(2, 3, 1), nn.Sequential(nn.BatchNorm2d(3, momentum=0.3)))
    weight = model[1][0].weight
    converted = nn.SyncBatchNorm.convert_sync_batchnorm(model)
    return repr(converted), converted[1][0].weight is weight, converted(rand(2, 2, 3, 3)), converted.state_dict()


def case_refusals():
    return [
        raises(lambda: nn.BatchNorm1d(3)(rand(1, 3))),
        raises(lambda: nn.BatchNorm2d(3)(rand(2, 3, 4))),
        raises(lambda: nn.BatchNorm1d(3)(rand(2, 4))),
        raises(lambda: nn.BatchNorm1d(3)(rand(2, 3, dtype=DOUBLE))),
        raises(lambda: nn.InstanceNorm1d(3)(rand(2, 3, 1))),
        raises(lambda: nn.LayerNorm(3)(rand(3, 4))),
        raises(lambda: F.group_norm(rand(2, 3, 4), 2)),
        raises(lambda: F.batch_norm(rand(2, 3), None, None)),
    ]


def case_float64_keeps_every_digit_of_eps():
    x = torch.tensor([[-1e-4, 1e-4], [1e-4, -1e-4]], dtype=DOUBLE)
    outputs = F.batch_norm(x, None, None, training=True), F.layer_norm(x, (2,)), F.group_norm(x, 1)
    return [(output - x / (1e-8 + 1e-5) ** 0.5) * 1e4 for output in outputs]
