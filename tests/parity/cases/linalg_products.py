"""Norms, distances, products and statistics."""

import math

import torch
from torch import linalg

from support import grads, ints, raises, rand


def double(*shape):
    return rand(*shape, dtype=torch.float64)


def case_vector_norm():
    for order in (2, 1, 3, 0.5, -1, math.inf, -math.inf):
        for dim in (None, 1, (0, -1)):
            for keep in (False, True):
                yield (
                    f"{order} {dim} {keep}",
                    lambda: grads(lambda x: linalg.vector_norm(x, order, dim, keep), double(2, 3, 4)),
                )
    yield "count", lambda: linalg.vector_norm(double(3, 4).relu(), 0, 1)
    yield "zero", lambda: grads(linalg.vector_norm, torch.zeros(3))
    yield "0-d", lambda: linalg.vector_norm(torch.tensor(-2.0), dim=0)
    yield "dtype", lambda: linalg.vector_norm(rand(3), dtype=torch.float64)
    yield "complex", lambda: grads(linalg.norm, torch.complex(rand(3), rand(3)))


def case_matrix_norm():
    for order in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        yield f"{order}", lambda: grads(lambda x: linalg.norm(x, order), double(3, 4))
        yield f"{order} batch", lambda: grads(lambda x: linalg.matrix_norm(x, order), double(2, 3, 4))
        yield f"{order} axes", lambda: grads(lambda x: linalg.norm(x, order, (2, 0), True), double(2, 3, 4))
    x = rand(2, 3, 4)
    yield (
        "default",
        lambda: (linalg.norm(x), linalg.norm(x, axis=1), linalg.norm(x, dim=(0, 1)), linalg.norm(x[0, 0], 1)),
    )
    yield "refusals", lambda: [raises(call) for call in (lambda: linalg.norm(x, 2), lambda: linalg.norm(x.long()))]


def case_distances():
    for p in (2, 1, 0, 3, math.inf):
        yield f"cdist {p}", lambda: grads(lambda a, b: torch.cdist(a, b, p), double(2, 1, 3, 4), double(3, 5, 4))
        yield f"pdist {p}", lambda: grads(lambda a: torch.pdist(a, p), double(5, 3))
    yield "many rows", lambda: grads(torch.cdist, double(30, 3), double(4, 3))
    points = ints(5, 30, 2).double()
    yield "coinciding", lambda: [grads(lambda a: torch.cdist(a, a), rows) for rows in (points, points[:4])]
    yield "empty", lambda: (torch.cdist(rand(0, 3), rand(2, 3)), torch.pdist(rand(1, 3)))


def case_products():
    yield "cross", lambda: grads(linalg.cross, double(2, 3), double(1, 3))
    yield "cross first axis", lambda: (grads(torch.cross, double(3, 3), double(3, 3)), ints(9, 3).cross(ints(9, 3), 0))
    yield "vecdot", lambda: grads(linalg.vecdot, torch.complex(rand(2, 3), rand(2, 3)), rand(3) * 1j)
    yield "multi_dot", lambda: grads(lambda *x: linalg.multi_dot(x), double(3), double(3, 9), double(9, 2), double(2))
    yield "chain", lambda: linalg.multi_dot([double(5, 1), double(1, 5), double(5, 2)])
    yield "vander", lambda: (grads(linalg.vander, double(2, 3)), linalg.vander(ints(4, 3), N=4))
    yield "diagonal", lambda: linalg.diagonal(rand(2, 3, 4), offset=1)
    yield "integer power", lambda: torch.matrix_power(ints(4, 3, 3), 3)
    for left, right in (((2, 3), (3, 2)), ((3,), (2, 1, 2)), ((), (2,)), ((2, 0), (2, 2))):
        yield f"kron {left} {right}", lambda: grads(torch.kron, double(*left), double(*right))
    yield "kron promotes", lambda: torch.kron(ints(3, 2, 2), rand(2, 2))


def case_statistics():
    counts, weights = ints(4, 6) + 1, rand(6, low=0.1, dtype=torch.float64)
    for options in ({}, {"correction": 0}, {"fweights": counts}, {"fweights": counts, "aweights": weights}):
        yield f"cov {list(options)}", lambda: grads(lambda x: torch.cov(x, **options), double(3, 6))
    yield "cov vector", lambda: (rand(5).cov(), ints(9, 2, 5).cov(), torch.complex(rand(2, 4), rand(2, 4)).cov())
    yield "corrcoef", lambda: (grads(lambda x: torch.corrcoef(x)[0, 1:], double(3, 6)), rand(4).corrcoef())


def case_integer_products_are_exact():
    for dtype, high in ((torch.int64, 2**29), (torch.int32, 2**14), (torch.uint8, 255)):
        a, b = ints(high, 2, 3, 7).to(dtype), ints(high, 7, 4).to(dtype)
        yield dtype, lambda: (a @ b, a[0, 0] @ b, a @ b[:, 0], a[0, 0].dot(b[:, 0]), torch.einsum("bij,jk->bik", a, b))
