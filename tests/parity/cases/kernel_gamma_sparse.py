"""The gradients of gamma and Dirichlet draws, and arithmetic on two sparse tensors."""

import itertools
import math
import operator

import torch
from torch import distributions

from support import each_frozen, exported, grads, ints, raises, rand, reversed_memory, second_order

F32, F64 = torch.float32, torch.float64
OPERATORS = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


def concentrations(*shape, low, high, dtype):
    return (10 ** rand(*shape, low=low, high=high, dtype=F64)).to(dtype)


def case_gamma_slopes():
    for dtype, (low, high) in itertools.product((F32, F64), ((-8, -2), (-2, 1), (0.5, 3), (3, 12))):
        shape = concentrations(3000, low=low, high=high, dtype=dtype)
        # By their logarithms, so that tiny slopes count.
        yield (str(dtype), low), lambda: torch._standard_gamma_grad(shape, torch._standard_gamma(shape)).log()
    for dtype in (F32, F64):
        shape = torch.tensor([0, -0.5, 1e-3, 1, 8, 8.001, 10, 5000, 1e30, math.inf, math.nan], dtype=dtype)
        sample = torch.tensor([-1, 0, 1e-30, 0.5, 0.8, 9, 11, 4500, 1e30, math.inf, math.nan], dtype=dtype)
        yield (str(dtype), "edges"), lambda: torch._standard_gamma_grad(shape[:, None], sample)


def case_dirichlet_slopes():
    for dtype, (low, high) in itertools.product((F32, F64), ((-4, -1), (-1, 1), (0, 2), (-1, 4))):
        shape = concentrations(1000, 3, low=low, high=high, dtype=dtype)
        total = shape.double().sum(-1, keepdim=True).to(dtype)
        yield (str(dtype), low, high), lambda: torch._dirichlet_grad(torch._sample_dirichlet(shape), shape, total)
    share = torch.tensor([0, 1e-30, 0.3, 0.5, 0.999, 1, math.nan])
    for own, total in ((1, 2), (7, 14), (2, 2), (1e-3, 1e6), (1e3, 1e3 + 0.125), (math.nan, 1)):
        yield (own, total), lambda: torch._dirichlet_grad(share, *torch.tensor([own, total], dtype=F32))


def case_slope_arguments():
    x, shape = rand(2, 3, low=0.1, high=0.9), rand(2, 3, low=1, high=4)
    yield "strided", lambda: torch._standard_gamma_grad(input=reversed_memory(shape), output=x)
    yield "many axes", lambda: torch._dirichlet_grad(x.view(2, 1, 1, 1, 1, 1, 1, 3), shape[0], shape[0] + 1)
    yield "empty", lambda: torch._standard_gamma_grad(shape[:0], x[:0])
    yield "scalar", lambda: torch._dirichlet_grad(x=x[0, 0], alpha=shape[0, 0], total=shape.sum())
    yield "dtypes", lambda: [raises(lambda: torch._standard_gamma_grad(a, x.long())) for a in (shape, shape.long())]
    yield "no derivative", lambda: raises(lambda: grads(torch._standard_gamma_grad, shape, x))


def case_rsample():
    for dtype in (F32, F64):
        first, second = (concentrations(40, low=-0.5, high=2, dtype=dtype) for _ in range(2))
        for name in ("Gamma", "Beta", "FisherSnedecor", "StudentT"):
            yield (
                (name, str(dtype)),
                lambda: grads(lambda *p: getattr(distributions, name)(*p).rsample((2,)), first, second),
            )
        for name in ("Chi2", "Dirichlet"):
            yield (name, str(dtype)), lambda: grads(lambda p: getattr(distributions, name)(p).rsample((2,)), first)
    yield "many axes", lambda: grads(lambda p: distributions.Dirichlet(p).rsample((2, 1, 1, 1, 1, 2)), first[:3])


def stored(s):
    if s.layout == torch.sparse_coo:
        return s._indices(), s._values(), s.is_coalesced(), list(s.shape)
    return str(s.layout), s.crow_indices(), s.col_indices(), s.values(), list(s.shape)


def coo(shape, axes, count, coalesced=False, dtype=F64):
    indices = torch.stack([ints(size, count) for size in shape[:axes]])
    s = torch.sparse_coo_tensor(indices, (4 * rand(count, *shape[axes:], dtype=F64)).to(dtype), shape)
    return s.coalesce() if coalesced else s


def holding(s, values):
    if s.layout == torch.sparse_coo:
        return torch.sparse_coo_tensor(s._indices(), values, s.shape, is_coalesced=s.is_coalesced())
    return torch.sparse_csr_tensor(s.crow_indices(), s.col_indices(), values, s.shape)


def of_values(function, a, b):
    return lambda first, second: function(holding(a, first), holding(b, second)).to_dense()


def holed(*shape, dtype=F64):
    return rand(*shape, dtype=dtype).relu()


def case_coo():
    shapes = (((7,), 1), ((4, 5), 2), ((3, 2, 4), 3), ((5, 3), 1), ((3, 3, 2, 2), 2))
    for (shape, axes), flags in itertools.product(shapes, itertools.product((False, True), repeat=2)):
        a, b = (coo(shape, axes, 4 + int(ints(8)), flag, F32 if axes == 2 else F64) for flag in flags)
        for name, function in {**OPERATORS, "alpha": lambda a, b: torch.sub(a, b, alpha=2.5)}.items():
            yield (
                (shape, flags, name),
                lambda: (
                    stored(function(a, b)),
                    grads(of_values(function, a, b), a._values(), b._values()),
                ),
            )


def case_long_lists():
    for coalesced in (False, True):
        a, b = (coo((300, 400), 2, count, coalesced, F32) for count in (30000, 20000))
        yield coalesced, lambda: [stored(s)[1:] for s in (a - b, a * b, (a + b).coalesce())]


def case_empty_and_odd_operands():
    some, nothing = coo((3, 2), 1, 5), coo((3, 2), 1, 0)
    apart = [torch.sparse_coo_tensor([[row]], rand(1, 2, dtype=F64), (3, 2)) for row in (0, 2)]
    for name, function in OPERATORS.items():
        for a, b in ((some, nothing), (nothing, some), (nothing, nothing), apart):
            yield (
                name,
                lambda: (stored(function(a, b)), each_frozen(of_values(function, a, b), a._values(), b._values())),
            )
        scalar = torch.tensor(2.0).to_sparse()
        yield (name, "scalars"), lambda: stored(function(scalar, scalar))
    yield (
        "other axes",
        lambda: [stored(s) for s in (some + torch.sparse_coo_tensor(size=(3, 2)), some * scalar, scalar * some)],
    )
    yield "other axes first", lambda: stored(torch.sparse_coo_tensor(size=(3, 2)) - some)
    yield "broadcast", lambda: [stored(some.coalesce() * coo((3, 1), 1, count, True)) for count in (1, 9)]
    wild = torch.sparse_coo_tensor([[3, 1, 0]], [math.inf, math.nan, -math.inf], (5,))
    tame = torch.sparse_coo_tensor([[0, 4]], [0.0, 2.0], (5,)).coalesce()
    yield (
        "not finite",
        lambda: [stored(s) for s in (wild * tame, tame.add(wild, alpha=0), wild.add(tame, alpha=math.inf))],
    )
    deep = [coo((3, 1, 2, 1, 1, 1, 2), 1, 3, True) for _ in range(2)]
    yield "many dense axes", lambda: [stored(function(*deep)) for function in OPERATORS.values()]


def case_dtypes():
    for coalesced, dtype in itertools.product((False, True), (torch.int64, torch.int8, torch.complex128)):
        a, b = (coo((3, 3), 2, 6, coalesced, dtype) for _ in range(2))
        b = b * (1 + 2j) if dtype.is_complex else b
        for name, function in OPERATORS.items():
            yield (
                (name, str(dtype)),
                lambda: (stored(function(a, b)), stored(function(a, coo((3, 3), 2, 4, dtype=F32)))),
            )
            if dtype.is_complex:
                yield (name, "gradient"), lambda: grads(of_values(function, a, b), a._values(), b._values())
    yield "complex alpha", lambda: stored(a.add(b, alpha=2j))
    a, b = (coo((6,), 1, 5, dtype=torch.int8) for _ in range(2))
    yield "uint8", lambda: stored(a.byte().sub(b.byte(), alpha=3))
    yield "bool", lambda: stored(a.bool() * b.bool())
    yield "halves", lambda: (stored(a.bfloat16() - b.bfloat16()), stored(a.half() * b.half()))
    yield "tensor alpha", lambda: stored(a.float().add(b, alpha=torch.tensor(0.5)))


def case_csr():
    for index_dtype in (torch.int32, torch.int64):
        a, b = (holed(6, 7).to_sparse_csr() for _ in range(2))
        a = torch.sparse_csr_tensor(
            a.crow_indices().to(index_dtype), a.col_indices().to(index_dtype), a.values(), (6, 7)
        )
        for function in (torch.mul, lambda a, b: torch.add(a, b, alpha=-3)):
            yield index_dtype, lambda: (stored(function(a, b)), stored(function(b, a)))
    for function in (torch.add, torch.mul):
        yield "gradients", lambda: each_frozen(of_values(function, a, b), a.values(), b.values())
        yield "empty", lambda: stored(function(a, torch.zeros(6, 7, dtype=F64).to_sparse_csr()))
    yield "with coo", lambda: stored(a * holed(6, 7).to_sparse())
    yield (
        "out of order",
        lambda: stored(torch.sparse_csr_tensor([0, 2, 2], [1, 0], [1.0, 2.0]) + torch.eye(2).to_sparse_csr()),
    )


def case_gradients_of_dense_sources():
    """torch hands a dense source the gradient at positions that only the other operand stores, too."""
    repeated, weights = coo((4, 4), 2, 12), rand(4, 4, dtype=F64)
    for name, function in {
        **OPERATORS,
        "csr": lambda a, b: a.to_sparse_csr() + b.to_sparse_csr(),
        "chain": lambda a, b: (-a.t() * 2).clone().add(b / 4, alpha=3).float() - repeated,
        "product first": lambda a, b: a * b + repeated,
        "uncoalesced factor": lambda a, b: a * repeated + b * weights,
        "dense term": lambda a, b: torch.sub(weights, a + b, alpha=2),
    }.items():
        sources = holed(4, 4), holed(4, 4)
        yield name, lambda: each_frozen(lambda x, y: function(x.to_sparse(), y.to_sparse()).to_dense(), *sources)
    rows = rand(5, 2, dtype=F64) * torch.tensor([[1, 0, 0, 1, 0], [0, 1, 0, 1, 0]])[..., None]
    yield "hybrid", lambda: grads(lambda x, y: (x.to_sparse(1) - y.to_sparse(1)).to_dense(), *rows)


def case_spellings():
    a, b, dense = coo((3, 3), 2, 5), coo((3, 3), 2, 4), rand(3, 3, dtype=F64)
    yield "aliases", lambda: [stored(s) for s in (torch.multiply(a, b), torch.subtract(a, b), torch.true_divide(a, 2))]
    yield "rounded", lambda: [stored(s) for s in (a // 0.3, torch.div(a, 2, rounding_mode="trunc"))]
    yield "out", lambda: stored(torch.add(a, b, out=a.float()))
    yield "dense first", lambda: (torch.add(dense, a, alpha=2), dense.clone().sub_(a), stored(torch.mul(dense, a)))

    def in_place():
        s = alias = a.clone()
        total = total_alias = dense.clone()
        s += b
        s.sub_(a, alpha=2)
        s *= b
        view = s.mul_(3)._values()
        s.div_(2)
        total += s
        return stored(alias), view, total_alias

    yield "in place", in_place
    for name, call in {
        "shapes": lambda: a + coo((3, 4), 2, 2),
        "axes": lambda: a * coo((3, 3), 1, 2),
        "number": lambda: a + 1,
        "fraction": lambda: a.long().add(b.long(), alpha=0.5),
        "imaginary": lambda: a.add(b, alpha=1j),
        "bools": lambda: a.bool() - b.bool(),
        "narrowing": lambda: a.long().add_(b),
        "dense in place": lambda: a.clone().add_(dense),
        "dense divisor": lambda: a / dense,
        "dense dividend": lambda: torch.div(dense, a),
    }.items():
        yield name, lambda: raises(call)


def sparse_or_dense(function, a, b):
    """The operation as a dense result. Where torch lacks it, that is its dense one at the positions that are stored."""
    if not type(a._values() if a.is_sparse else a.values()).__module__.startswith("torch"):
        result = function(a, b)
        assert result.layout == a.layout
        return result.to_dense()
    x, y = a.to_dense(), b.to_dense()
    either = (x != 0) | (y != 0)
    return torch.where(either, function(x, torch.where(either, y, 1)), 0)


def case_beyond_torch():
    for layout, function in itertools.product((torch.sparse_coo, torch.sparse_csr), (torch.div, torch.sub)):
        a, b = (holed(4, 5).to_sparse(layout=layout) for _ in range(2))
        values = [s.values() for s in (a, b)]
        yield (
            (str(layout), "gradients"),
            lambda: each_frozen(lambda x, y: sparse_or_dense(function, holding(a, x), holding(b, y)), *values),
        )
    for dtype in (F32, torch.int32, torch.complex64):
        a, b = (holding(s, rand(8, 2, low=1, high=9).to(dtype)) for s in (coo((4, 3, 2), 2, 8), coo((4, 3, 2), 2, 8)))
        b = a + b if dtype.is_complex else b
        yield dtype, lambda: sparse_or_dense(torch.div, a, b)
    a, b = holed(3, 4).to_sparse(), holed(3, 4).to_sparse()
    yield "rounded", lambda: sparse_or_dense(lambda a, b: torch.div(a, b, rounding_mode="floor"), a, b)
    yield "bool", lambda: sparse_or_dense(torch.add, a.bool(), b.bool()).bool()
    for function in (torch.add, torch.sub, torch.mul, torch.div):
        x, y = rand(2, 3, 3) * torch.eye(3), rand(2, 3, 3) * torch.eye(3).flip(0)
        yield "batch", lambda: sparse_or_dense(function, x.to_sparse_csr(), y.to_sparse_csr())
        yield "blocks", lambda: sparse_or_dense(function, *(rand(4, 4).to_sparse_bsr(2) for _ in range(2)))
        yield "columns", lambda: sparse_or_dense(function, x[0].to_sparse_csc(), y[0].to_sparse_csc())


def case_second_derivatives():
    """torch cannot differentiate its sparse gradients again, so its side computes densely."""
    for coalesced, function in itertools.product((False, True), (torch.sub, torch.mul, torch.div)):
        a = coo((3, 3), 2, 5, coalesced)
        b = a + coo((3, 3), 2, 3, coalesced)

        def computed(first, second):
            if not type(first).__module__.startswith("torch"):
                return of_values(function, a, b)(first, second)
            x, y = (
                torch.zeros(3, 3, dtype=F64).index_put(tuple(s._indices()), values, accumulate=True)
                for s, values in ((a, first), (b, second))
            )
            return torch.where(y != 0, function(x, torch.where(y != 0, y, 1)), 0)

        yield coalesced, lambda: second_order(computed, a._values(), b._values())


class FixedGraphs(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("near", coo((4, 4), 2, 7, True, F32))
        self.register_buffer("far", coo((4, 4), 2, 9, False, F32))
        self.register_buffer("rows", holed(4, 4, dtype=F32).to_sparse_csr())
        self.weights = torch.nn.Parameter(rand(9))

    def forward(self, x):
        far = torch.sparse_coo_tensor(self.far._indices(), self.weights * x.mean(), (4, 4))
        graph = (self.near - 2 * far) * self.near + far.coalesce() * self.near
        rows = torch.sparse_csr_tensor(
            self.rows.crow_indices(), self.rows.col_indices(), self.rows.values() * x.sum(), (4, 4)
        )
        return torch.sparse.mm(graph, x.t()), x @ (rows + self.near.to_sparse_csr()).to_dense()


class FoundGraphs(torch.nn.Module):
    def forward(self, x, y):
        a, b = x.relu().to_sparse(), y.relu().to_sparse()
        union = a.add(b, alpha=2)
        quotient = sparse_or_dense(torch.div, a, union)
        return union.indices(), union.values(), (a * b).to_dense(), (a * y).to_dense(), quotient


def case_export():
    yield "fixed", lambda: exported(FixedGraphs(), rand(3, 4))
    yield "found", lambda: exported(FoundGraphs(), rand(3, 4), rand(3, 4))
    # oneDNN's kernels raise on empty tensors.
    yield "disjoint", lambda: exported(FoundGraphs(), torch.eye(3), 1 - torch.eye(3), onednn=False)
    yield "nothing found", lambda: exported(FoundGraphs(), -torch.eye(3), torch.eye(3), onednn=False)
