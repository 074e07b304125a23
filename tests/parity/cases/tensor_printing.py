"""Tensors as text."""

import random

import torch

from support import ints, rand


def case_random_tensors():
    for _ in range(60):
        shape = [random.choice([1, 2, 3, 7, 25]) for _ in range(random.randrange(4))]
        values = rand(*shape) * random.choice([1e-6, 1, 1, 50, 1e9])
        values = random.choice([values, values.round(), values.relu(), values.log()])
        yield shape, lambda: str(values)


def case_kinds():
    x = rand(2, 3) * 10
    dtypes = (torch.float64, torch.float16, torch.bfloat16, torch.int32, torch.int64, torch.bool, torch.complex64)
    return (
        [repr(x.to(dtype)) for dtype in dtypes],
        [
            str(torch.zeros(shape, dtype=dtype))
            for shape in ((0,), (0, 3), ())
            for dtype in (torch.float32, torch.int64)
        ],
        [str(ints(99, 2000)), str(torch.complex(x, -x)), str(rand(16).double().requires_grad_())],
        [str(torch.nn.Parameter(x)), f"{x[0]} {x[0, 0]:.2f} {[x[0, 0]]}", str(x.max(1)[1])],
        str(x.requires_grad_().sum()).partition("<")[0],
    )


def case_options():
    x, texts = rand(5, 9) * 100, []
    choices = [{"precision": 1}, {"sci_mode": True}, {"sci_mode": False}, {"linewidth": 30}, {"profile": "short"}]
    for options in [*choices, {"threshold": 4, "edgeitems": 1}]:
        torch.set_printoptions(**options)
        texts.append(str(x))
        torch.set_printoptions(profile="default")
    return texts


def case_named_results():
    return str(torch.tensor([[1.0, 3.0]]).max(1))
