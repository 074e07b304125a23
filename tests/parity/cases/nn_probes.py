"""Probes for the nn cases. This file holds no cases itself."""

import itertools

import torch

from support import backward


def each_frozen(function, *inputs):
    """Output and gradients for every choice of which inputs require grad."""
    results = []
    for wanted in itertools.product([True, False], repeat=len(inputs)):
        leaves = [tensor.detach().clone().requires_grad_(flag) for tensor, flag in zip(inputs, wanted)]
        output = function(*leaves)
        backward(output)
        results.append([output, [leaf.grad for leaf in leaves]])
    return results


def second_order(function, *inputs):
    """The gradients of a penalty on the first gradients."""
    leaves = [tensor.detach().clone().requires_grad_() for tensor in inputs]
    first = torch.autograd.grad(function(*leaves).tanh().sum(), leaves, create_graph=True)
    backward([gradient * gradient for gradient in first])
    return [first, [leaf.grad for leaf in leaves]]


def reversed_memory(tensor):
    """The same values, stored with the axes in reverse order."""
    order = list(range(tensor.ndim))[::-1]
    return tensor.permute(order).contiguous().permute(order)


def or_refusal(thunk):
    """For random arguments, which torch may refuse."""
    try:
        return thunk()
    except (RuntimeError, ValueError):
        return "refused"
