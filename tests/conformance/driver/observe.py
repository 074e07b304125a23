"""Run one trial and record all that it did. This is a torch program: the Paddle side runs its conversion."""

import numpy as np
import torch
from canonical import CANONICAL
from operands import Operands, noise

from harness.record import neutral


def _dense(value):
    if isinstance(value, (list, tuple)):
        items = [_dense(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, torch.Tensor) and value.layout != torch.strided:
        return (str(value.layout).split(".")[-1], value.to_dense())
    return value


def _tensors(value):
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _first_derivatives(outputs, leaves):
    torch.autograd.backward(outputs, [noise(output, index) for index, output in enumerate(outputs)])
    return [leaf.grad for leaf in leaves]


def _second_derivatives(outputs, leaves):
    # The square makes the incoming gradient part of the graph, as it is in a network.
    loss = sum((noise(output, index) * output * output).real.sum() for index, output in enumerate(outputs))
    wanted = [leaf for leaf in leaves if leaf.requires_grad]
    slopes = torch.autograd.grad(loss, wanted, create_graph=True, allow_unused=True)
    sum((noise(slope, at) * slope).real.sum() for at, slope in enumerate(slopes) if slope is not None).backward()
    return [torch.zeros_like(leaf) if leaf.grad is None else leaf.grad for leaf in wanted]


def _writes(operands, before):
    after = [neutral(_dense(holder.detach())) for holder in operands.holders]
    unchanged = [
        new[0] != "tensor" or (new[1] == old[1] and np.array_equal(new[3], old[3], equal_nan=True))
        for old, new in zip(before, after)
    ]
    return ("list", [neutral(None) if same else new for same, new in zip(unchanged, after)])


def observe(trial, call, gradients=True):
    """Return {aspect: neutral value}."""
    operands = Operands(trial)
    before = [neutral(_dense(holder.detach())) for holder in operands.holders]
    torch.manual_seed(0)
    result = call(operands)
    seen = {}
    if trial.written:
        seen["identity"] = neutral([item is operands[index] for item, index in zip(_tensors(result), trial.written)])
    result = _dense(CANONICAL[trial.canonical](result) if trial.canonical else result)
    seen["result"] = neutral(result)
    if trial.tier == "views":
        for tensor in _tensors(result):
            tensor.zero_()
    # What is written to `out=` is the result, with all that is free in it.
    if trial.canonical != "uninitialised" and not (trial.canonical and trial.form == "out"):
        seen["write"] = _writes(operands, before)
    if operands.module is not None:
        seen["state"] = neutral(dict(operands.module.state_dict()))
    outputs = [tensor for tensor in _tensors(result) if tensor.requires_grad]
    if gradients and outputs:
        twice = trial.tier == "second" or trial.variation == "twice"
        derive = _second_derivatives if twice else _first_derivatives
        seen["gradient"] = neutral(_dense(derive(outputs, operands.leaves())))
    return seen
