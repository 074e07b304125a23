"""Tensors, sizes, dtypes and devices as Python objects."""

import json

import numpy as np
import torch
from torch.autograd import Variable

from support import ints, raises, rand


def case_size():
    x = rand(2, 3)
    shape = x.shape
    table = np.arange(20).reshape(4, 5)
    return [
        isinstance(shape, tuple),
        isinstance(x.size(), torch.Size),
        "%d by %d" % shape,  # noqa: UP031
        int(table[shape]),
        {shape: 1}[(2, 3)],
        shape[:1] + (4,),
        (4,) + shape,
        shape == [2, 3],
        shape.numel(),
        str(shape),
        json.dumps(shape),
        x.size(-1),
        x.size(dim=0),
        x.numel(),
        x.nelement(),
        x.dim(),
        len(x),
        x.stride(),
        x.t().is_contiguous(),
        x[1].storage_offset(),
    ]


def case_numbers():
    one = torch.tensor([2.5])
    return [
        int(one),
        float(one),
        one.item(),
        f"{one[0]:.2f}",
        f"{one[0]}",
        [0, 1, 2][torch.tensor([1])],
        3 in torch.arange(4),
        rand(2).bfloat16().tolist(),
        list(range(torch.tensor(2))),
        sum(rand(3)),
        raises(lambda: float(rand(2))),
        reversed(rand(3)),
        raises(lambda: [0][one]),
        sorted(ints(9, 4)),
        torch.tensor(True).item(),
    ]


def case_numpy_functions():
    x = rand(3)
    return (
        np.asarray(x),
        np.exp(x),
        np.array([x[0], x[1]]),
        np.concatenate([x, x]),
        np.float64(2) * x,
        np.arange(9)[ints(3, 2)],
    )


def case_class_identity():
    x = torch.ones(2, 3)
    return type(x) is torch.Tensor, x.__class__ is not torch.Tensor, type([]) is torch.Tensor, x.resize(6).resize_as(x)


def case_types():
    x = rand(2)
    return [
        x.type(),
        x.long().type(),
        x.type(torch.LongTensor),
        x.type("torch.DoubleTensor"),
        x.type(torch.half),
        x.type_as(ints(2, 1)),
        isinstance(x, torch.Tensor),
        isinstance(x, torch.FloatTensor),
        isinstance(x, torch.LongTensor),
        isinstance(x, Variable),
        type(x) == torch.Tensor,  # noqa: E721
        torch.Tensor.max(x, 0),
        torch.is_tensor(np.ones(1)),
        x.dtype.is_floating_point,
        x.dtype.itemsize,
        x.to(torch.float32) is x,
        x.to("cpu", torch.int32),
        x.to(dtype=float),
        x.to(x.device, copy=True) is x,
        x.layout == torch.strided,
        torch.promote_types(torch.uint8, torch.int8),
        torch.result_type(x, 1j),
        torch.iinfo(torch.int16).min,
    ]


def case_devices():
    second = torch.device("cuda", 1)
    x = torch.ones(1, device=torch.device("cpu"))
    return (
        str(second),
        second.index,
        repr(x.device),
        x.device.type,
        x.device == torch.device("cpu"),
        x.is_cuda,
        x.get_device(),
    )


def case_subclass_and_added_methods():
    class Tagged(torch.Tensor):
        def doubled(self):
            return self * 2

    torch.Tensor.plus_one = lambda self: self + 1
    return Tagged([1.0]).doubled().tolist(), isinstance(rand(1), Tagged), rand(2).plus_one()
