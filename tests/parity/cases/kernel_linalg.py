"""LDL factorisations and Householder products: by the kernels, by their compositions, and in exported graphs."""

import contextlib
import itertools
import math
from unittest import mock

import torch
from torch import linalg

from support import each_frozen, exported, grads, raises, rand, reversed_memory, second_order

FORMS = list(itertools.product((True, False), repeat=2))
KINDS = [(torch.float32, False), (torch.float64, True), (torch.complex64, True), (torch.complex128, False)]


def matrix(*shape, dtype=torch.float64):
    real = rand(*shape, dtype=torch.float64)
    return (torch.complex(real, rand(*shape, dtype=torch.float64)) if dtype.is_complex else real).to(dtype)


def without_kernels():
    """As on a GPU that paddlify was built without."""
    if type(torch.zeros(0)).__module__.startswith("torch"):
        return contextlib.nullcontext()
    return mock.patch("paddlify_rt._kernels.calls.reaches", return_value=False)


def factored_and_solved(a, b, hermitian=False):
    LD, pivots, info = linalg.ldl_factor_ex(a, hermitian=hermitian)
    return LD, pivots, info, linalg.ldl_solve(LD, pivots, b, hermitian=hermitian)


def reflectors(*shape, dtype=torch.float64):
    """Nearly orthogonal ones, so that values keep their size."""
    packed = matrix(*shape, dtype=dtype) / math.sqrt(shape[-2])
    return packed, 1.2 + matrix(*shape[:-2], min(shape[-2:]), dtype=dtype) / 20


def operands(shape, columns, left, dtype=torch.float64):
    other = (shape[-2], columns) if left else (columns, shape[-2])
    return *reflectors(*shape, dtype=dtype), matrix(*shape[:-2], *other, dtype=dtype)


def troubled_matrices():
    matrices = [torch.zeros(3, 3), torch.ones(3, 3), torch.full((3, 3), math.nan)]
    for value, row, column in itertools.product((math.nan, math.inf), range(3), range(3)):
        matrices.append(torch.tensor([[1.0, 9, 9], [2, 1, 9], [3, 5, 1]]))
        matrices[-1][row, column] = value
    return torch.stack(matrices)


def case_ldl():
    for dtype, hermitian in KINDS:
        for shape, columns in (((1, 1), 1), ((6, 5, 5), 2), ((2, 2, 4, 4), 5)):
            a, b = matrix(*shape, dtype=dtype), matrix(*shape[:-1], columns, dtype=dtype)
            yield f"{dtype} {shape}", lambda: factored_and_solved(a, b, hermitian)
    for dtype, hermitian in ((torch.float64, False), (torch.complex128, False), (torch.complex128, True)):
        a, b = matrix(150, 150, dtype=dtype), matrix(150, 70, dtype=dtype)
        yield f"several panels, {dtype}", lambda: [factored_and_solved(a, x, hermitian) for x in (b, b[:, :1])]
    yield "strided", lambda: factored_and_solved(reversed_memory(matrix(2, 4, 4)), matrix(2, 4, 6)[..., ::2])
    yield "singular and not finite", lambda: linalg.ldl_factor_ex(troubled_matrices())
    yield "singular system", lambda: factored_and_solved(torch.ones(3, 3), torch.tensor([[1.0], [2], [3]]))
    yield "many axes", lambda: factored_and_solved(matrix(2, 1, 1, 1, 2, 3, 3), matrix(2, 1, 1, 1, 2, 3, 1))
    for shape, columns in (((2, 0, 0), 3), ((0, 3, 3), 2), ((3, 3), 0)):
        yield f"empty {shape}", lambda: factored_and_solved(matrix(*shape), matrix(*shape[:-1], columns))
    yield "vmap", lambda: torch.vmap(linalg.ldl_factor)(matrix(2, 3, 3))[0]
    with torch.autocast("cpu"):
        yield "autocast", lambda: factored_and_solved(rand(3, 3), rand(3, 2))


def case_ldl_broadcasting():
    LD, pivots = linalg.ldl_factor(matrix(2, 4, 4))
    yield "one factorisation", lambda: linalg.ldl_solve(LD[0], pivots[0], matrix(3, 2, 4, 3))
    yield "one right side", lambda: linalg.ldl_solve(LD, pivots, matrix(4, 3))
    yield "more axes in LD", lambda: linalg.ldl_solve(LD[:1], pivots[:1], matrix(4, 3))
    yield "pivot types", lambda: [linalg.ldl_solve(LD, pivots.to(t), LD) for t in (torch.int64, torch.int8)]
    # torch reads past the end of the pivots when both sides broadcast, so it gets them expanded.
    a, b = matrix(2, 1, 4, 4), matrix(3, 4, 2)
    factors = linalg.ldl_factor(a + a.mT)
    if type(a).__module__.startswith("torch"):
        factors = factors[0].expand(2, 3, 4, 4), factors[1].expand(2, 3, 4).contiguous()
    yield "both", lambda: linalg.ldl_solve(*factors, b)


def case_ldl_refusals():
    LD, b = matrix(3, 3), matrix(3, 2)
    pivots = torch.tensor([1, 2, 3], dtype=torch.int32)
    for name, call in {
        "singular": lambda: linalg.ldl_factor(torch.ones(3, 3)),
        "checked": lambda: linalg.ldl_factor_ex(torch.zeros(2, 3, 3), check_errors=True),
        "not square": lambda: linalg.ldl_factor(b),
        "half": lambda: linalg.ldl_factor(LD.half()),
        "zero pivot": lambda: linalg.ldl_solve(LD, pivots - 1, b),
        "large pivot": lambda: linalg.ldl_solve(LD, pivots + 1, b),
        "real pivots": lambda: linalg.ldl_solve(LD, pivots.double(), b),
        "few pivots": lambda: linalg.ldl_solve(LD, pivots[:2], b),
        "vector": lambda: linalg.ldl_solve(LD, pivots, b[:, 0]),
        "dtypes": lambda: linalg.ldl_solve(LD, pivots, b.float()),
        "batches": lambda: linalg.ldl_solve(LD.expand(2, 3, 3), pivots.expand(2, 3), b.expand(3, 3, 2)),
        "factor's gradient": lambda: grads(linalg.ldl_factor, LD),
        "solution's gradient": lambda: grads(lambda x: linalg.ldl_solve(LD, pivots, x), b),
    }.items():
        yield name, lambda: raises(call)
    yield "still in the graph", lambda: factored_and_solved(LD.clone().requires_grad_(), b)


def case_ormqr():
    for dtype, (left, transpose) in itertools.product((torch.float64, torch.complex128), FORMS):
        for shape, columns in (((2, 5, 3), 2), ((3, 5), 4), ((20, 20), 3)):
            inputs = operands(shape, columns, left, dtype)
            yield (
                f"{dtype} {left} {transpose} {shape}",
                lambda: grads(lambda *x: torch.ormqr(*x, left, transpose), *inputs),
            )
    for dtype in (torch.float32, torch.complex64):
        yield f"{dtype}", lambda: grads(torch.ormqr, *operands((4, 3), 2, True, dtype))
    yield "large", lambda: torch.ormqr(*torch.geqrf(matrix(200, 50)), matrix(90, 200), left=False)
    yield "frozen", lambda: each_frozen(torch.ormqr, *operands((4, 3), 2, True))
    yield "strided", lambda: grads(lambda *x: torch.ormqr(*map(reversed_memory, x)).mT, *operands((2, 4, 3), 2, True))
    yield "many axes", lambda: grads(torch.ormqr, *operands((2, 1, 1, 1, 2, 3, 2), 2, True))
    yield (
        "empty",
        lambda: [torch.ormqr(*operands(*sizes, True)) for sizes in (((3, 0), 2), ((3, 2), 0), ((0, 3, 2), 2))],
    )
    yield "vmap", lambda: torch.vmap(torch.ormqr)(*operands((2, 4, 3), 2, True))
    with torch.autocast("cpu"):
        yield "autocast", lambda: torch.ormqr(*operands((4, 3), 2, True, torch.bfloat16))


def case_ormqr_higher_derivatives():
    for (left, transpose), dtype in zip(FORMS, (torch.float64, torch.complex128, torch.complex128, torch.float64)):
        inputs = operands((2, 3, 4) if left else (4, 3), 2, left, dtype)
        yield f"{left} {transpose}", lambda: second_order(lambda *x: torch.ormqr(*x, left, transpose).real, *inputs)
    packed, tau, other = operands((4, 3), 2, True)
    yield "of the other alone", lambda: second_order(lambda x: torch.ormqr(packed, tau, x), other)
    yield "householder_product", lambda: second_order(linalg.householder_product, packed, tau[:2])
    yield "forward mode", lambda: torch.func.jvp(linalg.householder_product, (packed, tau), (packed.cos(), tau.sin()))


def case_ormqr_refusals():
    packed, tau, other = operands((4, 3), 2, True)
    for name, call in {
        "side": lambda: torch.ormqr(packed, tau, other, left=False),
        "long tau": lambda: torch.ormqr(packed[:, :2], tau, other),
        "0-d tau": lambda: torch.ormqr(packed, tau[0], other),
        "tau's dtype": lambda: torch.ormqr(packed, tau.float(), other),
        "other's dtype": lambda: torch.ormqr(packed, tau, other.float()),
        "batch": lambda: torch.ormqr(packed, tau, other[None]),
        "vector": lambda: torch.ormqr(packed, tau, other[:, 0]),
        "wide": lambda: linalg.householder_product(packed.mT, tau),
    }.items():
        yield name, lambda: raises(call)


def case_without_kernels():
    with without_kernels():
        for dtype, hermitian in ((torch.float64, False), (torch.complex128, False), (torch.complex128, True)):
            a, b = matrix(8, 5, 5, dtype=dtype), matrix(5, 2, dtype=dtype)
            yield f"ldl {dtype} {hermitian}", lambda: factored_and_solved(a, b, hermitian)
        yield "singular and not finite", lambda: linalg.ldl_factor_ex(troubled_matrices())
        yield "bad pivots", lambda: raises(lambda: linalg.ldl_solve(matrix(2, 2), torch.tensor([1, 3]), matrix(2, 1)))
        for left, transpose in FORMS:
            inputs = operands((2, 4, 3), 2, left, torch.complex128)
            yield f"ormqr {left} {transpose}", lambda: grads(lambda *x: torch.ormqr(*x, left, transpose), *inputs)


class Solver(torch.nn.Module):
    def forward(self, a, tau, b):
        products = torch.ormqr(a, tau, b), torch.ormqr(a, tau, b.mT, False, True), linalg.householder_product(a, tau)
        return factored_and_solved(a, b), products


def case_export():
    return exported(Solver(), *operands((8, 5, 5), 2, True))
