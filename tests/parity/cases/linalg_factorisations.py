"""Solvers and decompositions: values, gradients, second derivatives and failures."""

import torch
from torch import linalg

from support import backward, exported, grads, raises, rand

DTYPES = (torch.float64, torch.complex128)


def matrix(*shape, dtype=torch.float64):
    real = rand(*shape, dtype=torch.float64)
    return (torch.complex(real, rand(*shape, dtype=torch.float64)) if dtype.is_complex else real).to(dtype)


def positive(a):
    return a @ a.mH + torch.eye(a.shape[-1], dtype=a.dtype)


def phase_free(vectors):
    """Columns are fixed only up to a unit factor, which this removes."""
    return vectors * vectors[..., :1, :].conj()


def singular_parts(a, full=False):
    u, s, vh = linalg.svd(a, full)
    return phase_free(u[..., : s.shape[-1]]), s, phase_free(vh[..., : s.shape[-1], :].mH), list(u.shape), list(vh.shape)


def eigen_parts(a):
    values, vectors = linalg.eig(a)
    return (vectors * values.exp().unsqueeze(-2)) @ linalg.inv(vectors), (values**2).sum(-1)


SQUARE = {
    "inv": linalg.inv,
    "inv_ex": linalg.inv_ex,
    "det": linalg.det,
    "slogdet": linalg.slogdet,
    "logdet": lambda a: positive(a).logdet(),
    "cholesky": lambda a: linalg.cholesky(positive(a)),
    "cholesky upper": lambda a: linalg.cholesky_ex(positive(a), upper=True),
    "cholesky_inverse": lambda a: torch.cholesky_inverse(linalg.cholesky(positive(a))),
    "eigvalsh": lambda a: (linalg.eigvalsh(a), linalg.eigvalsh(a, "U")),
    "eigh": lambda a: phase_free(linalg.eigh(a + a.mH).eigenvectors),
    "eig": eigen_parts,
    "matrix_exp": lambda a: (linalg.matrix_exp(a * 3), (a * 0.01).matrix_exp()),
    "matrix_power": lambda a: [a.matrix_power(n) for n in (-2, 0, 1, 2, 5)],
    "pinv hermitian": lambda a: linalg.pinv(a + a.mH, hermitian=True),
    "cond": lambda a: [linalg.cond(a, p) for p in (None, -2)],
    "cond by inverse": lambda a: [linalg.cond(a.detach(), p) for p in (1, "fro", "nuc")],
}
ANY_SHAPE = {
    "qr": linalg.qr,
    "svd": singular_parts,
    "svd full": lambda a: singular_parts(a, True),
    "svdvals": linalg.svdvals,
    "pinv": linalg.pinv,
    "lu": linalg.lu,
    "lu_factor": linalg.lu_factor_ex,
    "lu_unpack": lambda a: torch.lu_unpack(*linalg.lu_factor(a)),
    "matrix_rank": linalg.matrix_rank,
}


def case_square():
    for name, function in SQUARE.items():
        for dtype in DTYPES:
            for shape in ((1, 1), (4, 4), (2, 1, 3, 3)):
                yield f"{name} {dtype} {shape}", lambda: grads(function, matrix(*shape, dtype=dtype))
        yield f"{name} float32", lambda: function(torch.eye(3) * 0.5 + rand(3, 3) * 0.1)


def case_rectangular():
    for name, function in ANY_SHAPE.items():
        for dtype in DTYPES:
            for shape in ((3, 3), (5, 3), (2, 4), (1, 4, 2), (2, 2, 3)):
                yield f"{name} {dtype} {shape}", lambda: grads(function, matrix(*shape, dtype=dtype))
        yield f"{name} float32", lambda: function(rand(3, 2))


def case_empty():
    for name in ("inv", "det", "slogdet", "cholesky", "eigh", "eig", "matrix_exp", "qr", "svd", "pinv", "matrix_rank"):
        for shape in ((0, 0), (0, 3, 3), (2, 0, 0)):
            yield f"{name} {shape}", lambda: getattr(linalg, name)(matrix(*shape))
    yield "solve", lambda: (linalg.solve(matrix(3, 3), matrix(3, 0)), linalg.solve(matrix(0, 3, 3), matrix(0, 3, 2)))
    yield "svd", lambda: (linalg.svd(matrix(0, 3)), linalg.svd(matrix(3, 0), False))


def rebuilt(u, s, v):
    """The signs of singular vectors depend on the build of LAPACK, but their product does not."""
    return (u * s.unsqueeze(-2)) @ v.mT, s, u.abs(), v.abs()


def case_other_forms():
    for shape in ((2, 2), (5, 3), (3, 5), (2, 6, 6)):
        a = matrix(*shape)
        yield f"svd {shape}", lambda: (rebuilt(*a.svd()), torch.svd(a, compute_uv=False))
        yield f"qr {shape}", lambda: (linalg.qr(a, "complete"), linalg.qr(a, mode="r"))
    yield "eigvals", lambda: linalg.eigvals(matrix(3, 3))
    yield "svd_lowrank", lambda: rebuilt(*torch.svd_lowrank(matrix(9, 6), 3))
    yield "pca_lowrank", lambda: rebuilt(*torch.pca_lowrank(matrix(6, 9), 3))


SOLVERS = {
    "solve": linalg.solve,
    "solve_ex": linalg.solve_ex,
    "solve right": lambda a, b: linalg.solve(a, b.mT, left=False),
    "upper": lambda a, b: linalg.solve_triangular(a, b, upper=True),
    "lower unit": lambda a, b: linalg.solve_triangular(a, b, upper=False, unitriangular=True),
    "lower right": lambda a, b: linalg.solve_triangular(a, b.mT, upper=False, left=False),
    "triangular_solve": lambda a, b: torch.triangular_solve(b, a, transpose=True).solution,
    "cholesky_solve": lambda a, b: (torch.cholesky_solve(b, a.tril()), b.cholesky_solve(a.triu(), upper=True)),
    "lu_solve": lambda a, b: linalg.lu_solve(*linalg.lu_factor(a), b),
    "lu_solve adjoint": lambda a, b: linalg.lu_solve(*linalg.lu_factor(a), b, adjoint=True),
    "lu_solve right": lambda a, b: linalg.lu_solve(*linalg.lu_factor(a), b.mT, left=False),
}


def resolved(result):
    return result.resolve_conj() if torch.is_tensor(result) else result


def case_solvers():
    for name, solver in SOLVERS.items():
        for dtype in DTYPES:
            for left, right in (((), ()), ((), (4,)), ((4,), ()), ((2, 1), (1, 4))):
                a, b = matrix(*left, 3, 3, dtype=dtype), matrix(*right, 3, 2, dtype=dtype)
                yield f"{name} {dtype} {left} {right}", lambda: grads(lambda *x: resolved(solver(*x)), a, b)
        yield f"{name} constant side", lambda: grads(lambda x: resolved(solver(x, b)), a)
        yield f"{name} constant matrix", lambda: grads(lambda x: resolved(solver(a, x)), b)
    yield "vector", lambda: grads(linalg.solve, matrix(2, 3, 3), matrix(3))
    yield "vectors", lambda: grads(linalg.solve, matrix(2, 3, 3), matrix(2, 3))
    yield "factor's other triangle", lambda: grads(torch.cholesky_solve, matrix(3, 2), matrix(3, 3).tril())
    yield "inverse's other triangle", lambda: grads(torch.cholesky_inverse, matrix(3, 3).tril())
    yield "tensorinv", lambda: grads(linalg.tensorinv, matrix(2, 3, 6))
    yield "tensorsolve", lambda: grads(lambda a, b: linalg.tensorsolve(a, b, (0,)), matrix(6, 2, 3), matrix(2, 3))
    yield "householder", lambda: grads(linalg.householder_product, matrix(2, 4, 3), matrix(2, 2))


def case_least_squares():
    for driver in (None, "gels", "gelsd", "gelss"):
        for left, right in (((5, 3), (5, 2)), ((3, 5), (3,)), ((2, 4, 2), (1, 4, 1)), ((2, 4, 2), (2, 4))):
            a, b = matrix(*left), matrix(*right)
            yield f"{driver} {left} {right}", lambda: linalg.lstsq(a, b, driver=driver)
            yield f"{driver} {left} {right} grads", lambda: grads(lambda *x: linalg.lstsq(*x, driver=driver)[0], a, b)
    deficient = matrix(5, 2) @ matrix(2, 4)
    yield "deficient", lambda: (linalg.lstsq(deficient, matrix(5), driver="gelsd"), grads(linalg.pinv, deficient))
    spread = torch.diag(torch.tensor([4.0, 1.0, 0.01]))
    for options in ({"atol": 0.5}, {"rtol": 0.5}, {"atol": torch.tensor(2.0), "hermitian": True}):
        yield f"{list(options)}", lambda: (linalg.matrix_rank(spread, **options), linalg.pinv(spread, **options))
    yield "old spelling", lambda: (linalg.matrix_rank(spread, 0.5), linalg.pinv(spread, 0.1), spread.pinverse(0.3))


def second_derivative(function, a):
    a.requires_grad_()
    (first,) = torch.autograd.grad(function(a).sin().sum(), a, create_graph=True)
    backward(first)
    return first, a.grad


def case_second_derivatives():
    functions = {
        "inv": linalg.inv,
        "det": linalg.det,
        "slogdet": lambda a: linalg.slogdet(a)[1],
        "solve": lambda a: linalg.solve(a, a.mT),
        "qr": lambda a: linalg.qr(a).Q,
        "cholesky_solve": lambda a: a.cholesky_solve(linalg.cholesky(positive(a))),
        "svdvals": linalg.svdvals,
        "eigvalsh": lambda a: linalg.eigvalsh(a + a.mT),
        "cross": lambda a: linalg.cross(a, a.mT),
    }
    for name, function in functions.items():
        yield name, lambda: second_derivative(function, matrix(3, 3))


def raises_linalg_error(call):
    try:
        call()
    except linalg.LinAlgError as error:
        return isinstance(error, RuntimeError)
    return False


def case_degenerate():
    singular = torch.tensor([[[1.0, 2], [2, 4]], [[2, 0], [0, 1]]], dtype=torch.float64)
    broken = torch.full((2, 2), float("nan"))
    yield "status", lambda: (linalg.inv_ex(singular).info, linalg.cholesky_ex(singular).info, linalg.slogdet(singular))
    yield "errors", lambda: [raises_linalg_error(lambda: f(singular)) for f in (linalg.inv, linalg.cholesky)]
    yield "solve error", lambda: raises_linalg_error(lambda: linalg.solve(singular, singular))
    yield "nan", lambda: (linalg.inv(broken), linalg.det(broken), linalg.matrix_exp(broken))
    yield "nan errors", lambda: [raises(lambda: f(broken)) for f in (linalg.eig, linalg.svd, linalg.cholesky)]
    yield "negative logdet", lambda: torch.logdet(-torch.eye(3))
    yield "no overflow", lambda: linalg.slogdet(torch.eye(60) * 100)
    yield "repeated values", lambda: [grads(f, torch.eye(3)) for f in (linalg.eigvalsh, linalg.pinv)]
    yield "nearly singular det", lambda: grads(linalg.det, singular + 1e-3)
    for name, call in {
        "not square": lambda: linalg.inv(matrix(2, 3)),
        "vector": lambda: linalg.det(matrix(3)),
        "integers": lambda: linalg.inv(torch.eye(2).long()),
        "sizes": lambda: linalg.solve(matrix(3, 3), matrix(2, 2)),
        "dtypes": lambda: linalg.solve(matrix(2, 2), rand(2, 2)),
        "pivots": lambda: linalg.lu_solve(matrix(2, 2), torch.tensor([7, 1], dtype=torch.int32), matrix(2, 2)),
    }.items():
        yield name, lambda: raises(call)


class Solving(torch.nn.Module):
    def forward(self, x):
        a = x @ x.mT + torch.eye(3)
        factor = linalg.cholesky(a)
        solved = linalg.solve(a, x), linalg.solve_triangular(factor, x, upper=False), a.inverse()
        return solved, a.det(), linalg.slogdet(a), linalg.svdvals(x), linalg.norm(x, dim=-1), torch.cdist(x, x + 1)


def case_export():
    return exported(Solving(), rand(2, 3, 3))


def case_ormqr():
    for batch in ((), (1,)):
        for left in (True, False):
            for transpose in (True, False):
                operands = [rand(*batch, *shape, dtype=torch.float64) for shape in ((4, 2), (2,), (4, 4))]
                yield (
                    f"{batch} {left} {transpose}",
                    lambda: grads(lambda a, t, c: a.ormqr(t, c, left, transpose), *operands),
                )


def case_indefinite():
    """Random symmetric matrices need swaps and 2 by 2 pivots, which positive ones never do."""
    for dtype in DTYPES:
        for hermitian in (False, True):
            a, b = matrix(4, 6, 6, dtype=dtype), matrix(4, 6, 2, dtype=dtype)
            a = a + (a.mH if hermitian else a.mT)
            factors = linalg.ldl_factor(a, hermitian=hermitian)
            yield f"{dtype} {hermitian}", lambda: (factors, linalg.ldl_solve(*factors, b, hermitian=hermitian))
    yield "singular", lambda: linalg.ldl_factor_ex(torch.ones(3, 3))
    yield "no gradient", lambda: [raises(lambda: grads(f, matrix(2, 2))) for f in (linalg.ldl_factor, torch.geqrf)]
    yield "repeated values", lambda: [grads(f, torch.eye(3)) for f in (linalg.polar, linalg.matrix_sqrth)]
