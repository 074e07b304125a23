"""nn.init: the same values, and the same number of draws, as torch."""

import torch
from torch.nn import Parameter, init

from support import raises

SHAPES = [(3, 2), (4, 9), (6, 2, 3), (4, 3, 3, 2)]
CALLS = {
    "uniform_": [{}, {"a": -2, "b": 0.5}],
    "normal_": [{}, {"mean": 1, "std": 0.1}],
    "trunc_normal_": [{}, {"std": 0.02}, {"a": -0.5, "b": 0.5}, {"a": 1.0, "b": 2.0}, {"mean": 1, "a": 0.9, "b": 1.1}],
    "constant_": [{"val": 0.3}],
    "ones_": [{}],
    "zeros_": [{}],
    "xavier_uniform_": [{}, {"gain": 2}],
    "xavier_normal_": [{"gain": 0.5}],
    "kaiming_uniform_": [{}, {"a": 5**0.5}, {"mode": "fan_out", "nonlinearity": "relu"}],
    "kaiming_normal_": [{}, {"mode": "fan_out", "nonlinearity": "selu"}],
    "orthogonal_": [{}, {"gain": 1.5}],
    "kaiming_normal": [{}],
    "constant": [{"val": 2}],
}


def filled(name, shape, dtype=torch.float32, **options):
    parameter = Parameter(torch.empty(shape, dtype=dtype))
    return getattr(init, name)(parameter, **options) is parameter, parameter, torch.rand(1)


def case_initialisers():
    for name, variants in CALLS.items():
        for options in variants:
            for shape in SHAPES:
                yield (name, options, shape), lambda: filled(name, shape, **options)
            yield (name, options, "float64"), lambda: filled(name, (5, 4), torch.float64, **options)


def case_structured():
    yield "eye", lambda: filled("eye_", (2, 4))
    yield "sparse", lambda: [filled("sparse_", (6, 3), sparsity=sparsity) for sparsity in (0, 0.4)]
    for shape, groups in [((4, 2, 3), 1), ((4, 3, 2, 3), 2), ((2, 3, 1, 2, 3), 1)]:
        yield (shape, groups), lambda: filled("dirac_", shape, groups=groups)


def case_views_and_generators():
    weight = Parameter(torch.zeros(6, 4))
    init.orthogonal_(weight[:2])
    init.xavier_uniform_(weight.data.chunk(3)[1])
    init.trunc_normal_(weight[4:, 1:], generator=torch.Generator().manual_seed(3))
    return weight, torch.rand(1)


def case_gains_and_refusals():
    gains = [init.calculate_gain(name) for name in ("linear", "conv_transpose2d", "tanh", "relu", "leaky_relu", "selu")]
    calls = [
        lambda: init.calculate_gain("gelu"),
        lambda: init.xavier_normal_(torch.empty(3)),
        lambda: init.kaiming_normal_(torch.empty(2, 2), mode="fan"),
        lambda: init.eye_(torch.empty(3)),
        lambda: init.dirac_(torch.empty(3, 1, 1), groups=2),
        lambda: init.kaiming_uniform_(torch.empty(0, 2)),
    ]
    return gains, init.calculate_gain("leaky_relu", 0.2), [raises(call) for call in calls]
