"""Gradients of gradients, and the functions that are built on them."""

import torch
from torch.autograd import functional

from support import grads, raises, rand, second_order


def case_operations():
    x, other, index = rand(3, 4, low=0.1, high=0.9), rand(3, 4), torch.tensor([2, 0, 2])
    names = "asin asinh atan atanh cosh erf erfc erfinv expm1 lgamma log10 log1p log2 sinh tan tril triu trace diagonal"
    for name in names.split():
        yield name, lambda: second_order(getattr(torch, name), x)
    programs = {
        "acosh": lambda a: (a + 1).acosh(),
        "steps": lambda a: a * (a * 5).floor() + a.ceil() * a,
        "roll": lambda a: a.roll((1, -1), (0, 1)),
        "cumsum": lambda a: a.cumsum(1),
        "powers": lambda a: 2**a + a ** a[0],
        "atan2": lambda a: torch.atan2(a, other * a[0]),
        "tied extremes": lambda a: torch.cat([a, a]).amax(0) + a.min() + a.amin(1, keepdim=True),
        "tied operands": lambda a: torch.max(a, x) + torch.min(a * 2, x[0] * 2),
        "index_add": lambda a: a.index_add(0, index, a * a),
        "scatter_add": lambda a: a.scatter_add(1, (other > 0).long(), a),
        "stepped slices": lambda a: a[::2, 1::2] * a.t()[1:, ::2][::2] + a[1, ::3] + a[:, 4::2].sum(),
    }
    for name, program in programs.items():
        yield name, lambda: second_order(program, x)


def case_stepped_slices_stay_views():
    def program(a):
        h = a * 2
        odd = h[:, 1::2]
        odd *= a[:, ::2]
        h[0] += 1
        h.diagonal().mul_(3)
        return h, odd

    weight = rand(4).requires_grad_()
    even = weight[::2]
    weight.data.add_(1)
    return grads(program, rand(3, 4)), even


def case_backward_with_history():
    layer, unused, x, record = torch.nn.Conv1d(2, 2, 2), rand(2).requires_grad_(), rand(1, 2, 4), []
    for keep in (False, True, False):
        layer(x).tanh().pow(2).sum().backward(create_graph=True)
        slopes = [p.grad for p in layer.parameters()]
        curvature = torch.autograd.grad(slopes, layer.parameters(), [torch.ones_like(g) for g in slopes], True)
        record.append([[g.clone() for g in slopes], curvature])
        torch.optim.SGD(layer.parameters(), 0.0).zero_grad(set_to_none=not keep)
    layer(x).sum().backward()
    return record, layer.weight.grad, unused.grad


def case_history_in_plain_gradients():
    made, marked = torch.ones(3, requires_grad=True), rand(3).requires_grad_()
    ((made * marked) ** 3).sum().backward(create_graph=True)
    return made.grad, torch.autograd.grad(marked.grad.sum(), made)


def case_functional():
    x, y = rand(2, 3), rand(3)

    def pair(a, b):
        return (a * b).sin(), b.exp().sum()

    def energy(a, b):
        return (a @ b).tanh().sum()

    yield "jacobian", lambda: functional.jacobian(pair, (x, y))
    yield "vectorized", lambda: functional.jacobian(torch.exp, y, vectorize=True)
    yield "with history", lambda: grads(lambda a: functional.jacobian(torch.tanh, a, create_graph=True), y)
    yield "hessian", lambda: (functional.hessian(energy, (x, y)), functional.hessian(torch.sum, y))
    yield "vjp", lambda: (functional.vjp(pair, (x, y), (x, y[0])), functional.vjp(torch.norm, y))
    yield "jvp", lambda: functional.jvp(pair, (x, y), (x * 2, y))
    yield "products", lambda: [product(energy, (x, y), (x, y)) for product in (functional.vhp, functional.hvp)]
    yield "strict", lambda: raises(lambda: functional.jacobian(pair, (x, y), strict=True))
