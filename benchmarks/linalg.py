"""Symmetric indefinite systems and Householder products: a batch of small matrices, a middling one, a large one."""

import torch

# The batch, the order, and the number of right sides.
SYSTEMS = (((512,), 12, 1), ((), 128, 16), ((), 1024, 64))
# The batch, the rows and columns that were factored, and the columns that Q is applied to.
PRODUCTS = (((256,), 16, 8, 4), ((), 256, 256, 256), ((), 2048, 64, 32))
# torch's backward pass takes seconds at the larger two.
TRAINED_PRODUCTS = (((256,), 16, 8, 4), ((), 128, 128, 128), ((), 512, 32, 32))


def label(*shape):
    return " x ".join(map(str, shape))


def symmetric(batch, order):
    a = torch.randn(*batch, order, order)
    return a + a.mT


def operands(batch, rows, count, columns):
    packed, tau = torch.geqrf(torch.randn(*batch, rows, count))
    return packed, tau, torch.randn(*batch, rows, columns)


def bench_ldl_factor():
    for batch, order, _ in SYSTEMS:
        a = symmetric(batch, order)
        yield label(*a.shape), lambda a=a: torch.linalg.ldl_factor(a)


def bench_ldl_solve():
    for batch, order, columns in SYSTEMS:
        system = *torch.linalg.ldl_factor(symmetric(batch, order)), torch.randn(*batch, order, columns)
        yield f"{label(*batch, order, order)}, {columns} right", lambda system=system: torch.linalg.ldl_solve(*system)


def bench_ormqr():
    for batch, rows, count, columns in PRODUCTS:
        inputs = operands(batch, rows, count, columns)
        yield f"{label(*batch, rows, count)} on {columns} columns", lambda inputs=inputs: torch.ormqr(*inputs)


def bench_ormqr_with_backward():
    for batch, rows, count, columns in TRAINED_PRODUCTS:
        inputs = [x.requires_grad_() for x in operands(batch, rows, count, columns)]
        grad = torch.randn_like(inputs[2])

        def call(inputs=inputs, grad=grad):
            return torch.autograd.grad(torch.ormqr(*inputs), inputs, grad)

        yield f"{label(*batch, rows, count)} on {columns} columns", call
