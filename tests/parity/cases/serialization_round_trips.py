"""What comes back from `save` and `load` within one framework."""

import argparse
import io
import itertools
import pickle
import random

import numpy as np
import torch
from torch import nn

from support import raises, rand


def reloaded(value, save=None, **options):
    buffer = io.BytesIO()
    torch.save(value, buffer, **(save or {}))
    buffer.seek(0)
    if save == FORMATS["legacy"]:  # torch has no restricted reader for this format.
        options["weights_only"] = False
    return torch.load(buffer, **options)


FORMATS = {"zip": {}, "legacy": {"_use_new_zipfile_serialization": False}}
DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"


def case_dtypes():
    for (name, save), dtype in itertools.product(FORMATS.items(), DTYPES.split()):
        tensors = [(rand(*shape).abs() * 9).to(getattr(torch, dtype)) for shape in [(2, 3), (), (0, 2)]]
        yield f"{name} {dtype}", lambda: reloaded(tensors, save)


def random_view(choose, base):
    view = base.view(*choose.choice([(2, 3, 4), (4, 6), (24,), (1, 24, 1)]))
    for _ in range(3):
        axis = choose.randrange(view.dim())
        start = choose.randrange(view.shape[axis])
        view = view[(slice(None),) * axis + (slice(start, None, choose.choice([1, 2])),)].transpose(0, axis)
    return view


def case_views_still_share_memory():
    choose = random.Random(0)

    def run(save):
        base = rand(24)
        loaded = reloaded([random_view(choose, base), base, random_view(choose, base)], save)
        loaded[0].add_(100)
        return loaded

    for name, save in FORMATS.items():
        for _ in range(8):
            yield name, lambda: run(save)


def case_loaded_tensors_train():
    weight, flat = reloaded([nn.Parameter(rand(6)[2:5]), rand(3).requires_grad_()])
    optimizer = torch.optim.Adam([weight, flat], lr=0.1)
    (weight * flat).sum().backward()
    optimizer.step()
    return weight, flat, isinstance(weight, nn.Parameter), isinstance(flat, nn.Parameter)


def case_identity_and_attributes():
    parameter, tensor = nn.Parameter(rand(2), requires_grad=False), rand(2)
    parameter.tag, tensor.tag = "p", "t"
    first, second, third = reloaded([parameter, parameter, tensor])
    return first, first is second, first.tag, third.tag


def case_plain_data():
    value = {"size": rand(2, 3).shape, "dtype": torch.int16, "more": [None, 1.5, 2**70, "é", b"\xff", 1j, (1,)]}
    for name, save in FORMATS.items():
        yield name, lambda: (loaded := reloaded(value, save), loaded["size"].numel(), reloaded({3}, save) == {3})
        yield name, lambda: reloaded(torch.device("cpu"), save) == torch.device("cpu")
    yield "tensor type", lambda: reloaded(torch.LongTensor, weights_only=False)([1])
    yield "protocol 4", lambda: reloaded([value, rand(2)], {"pickle_protocol": 4}, weights_only=False)


def case_state_dict_keeps_its_metadata():
    state = reloaded(nn.Sequential(nn.BatchNorm1d(2)).state_dict())
    return state, dict(state._metadata)


def case_sparse():
    dense = rand(3, 4) * (rand(3, 4) > 0)
    return reloaded(dense.to_sparse()).to_dense(), reloaded(dense.to_sparse_csr()).to_dense()


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3))
        self.tied = nn.Linear(3, 3)
        self.tied.weight = self.body[0].weight
        self.activation = torch.tanh

    def forward(self, x):
        return self.tied(self.activation(self.body(x)))


def case_whole_module():
    def run(save):
        net = reloaded(Net().eval(), save, weights_only=False)
        return net(rand(2, 3)), net.training, net.tied.weight is net.body[0].weight, net.state_dict()

    for name, save in FORMATS.items():
        yield name, lambda: run(save)


def case_allow_list():
    def refused(value):
        try:
            reloaded(value)
        except pickle.UnpicklingError:
            return True
        return False

    arguments = argparse.Namespace(rate=0.1)
    with torch.serialization.safe_globals([argparse.Namespace, nn.Linear]):
        allowed = reloaded(arguments).rate, reloaded(nn.Linear(2, 2)).weight
    buffer = io.BytesIO()
    torch.save([arguments, rand(1)], buffer)
    buffer.seek(0)
    unsafe = torch.serialization.get_unsafe_globals_in_checkpoint(buffer)
    values = [arguments, np.ones(2), np.float32(1), nn.ReLU(), print]
    return allowed, unsafe, [refused(value) for value in values]


def case_map_location():
    seen = []

    def keep(storage, location):
        seen.append(location)
        return storage

    choices = ["cpu", torch.device("cpu"), {"cuda:0": "cpu"}, keep, lambda storage, location: None]
    return (
        [reloaded(rand(2), map_location=choice) for choice in choices],
        seen,
        raises(lambda: reloaded(rand(1), map_location="cuda")),
    )


def case_several_legacy_objects_in_one_file():
    buffer = io.BytesIO()
    for value in (rand(2), {"a": rand(3)}):
        torch.save(value, buffer, **FORMATS["legacy"])
    buffer.seek(0)
    first, second = (torch.load(buffer, weights_only=False) for _ in range(2))
    return first, second, raises(lambda: torch.load(buffer, weights_only=False))
