"""torch.linalg."""

from paddlify_rt._core.interception import make_interceptable as _make_interceptable
from paddlify_rt.linalg._common import LinAlgError
from paddlify_rt.linalg._decompositions import eig, eigh, eigvals, eigvalsh, qr, svd, svdvals
from paddlify_rt.linalg._indefinite import ldl_factor, ldl_factor_ex, ldl_solve
from paddlify_rt.linalg._inverses import det, inv, inv_ex, slogdet, solve, solve_ex, tensorinv, tensorsolve
from paddlify_rt.linalg._least_squares import lstsq, matrix_rank, pinv
from paddlify_rt.linalg._norms import cond, matrix_norm, norm, vector_norm
from paddlify_rt.linalg._polar import matrix_sqrth, polar
from paddlify_rt.linalg._products import cross, diagonal, matmul, matrix_exp, matrix_power, multi_dot, vander, vecdot
from paddlify_rt.linalg._reflectors import householder_product
from paddlify_rt.linalg._triangular import (
    cholesky,
    cholesky_ex,
    lu,
    lu_factor,
    lu_factor_ex,
    lu_solve,
    solve_triangular,
)

__all__ = [
    "LinAlgError",
    "cholesky",
    "cholesky_ex",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "inv",
    "inv_ex",
    "ldl_factor",
    "ldl_factor_ex",
    "ldl_solve",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_factor_ex",
    "lu_solve",
    "matmul",
    "matrix_exp",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_sqrth",
    "multi_dot",
    "norm",
    "pinv",
    "polar",
    "qr",
    "slogdet",
    "solve",
    "solve_ex",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensorinv",
    "tensorsolve",
    "vander",
    "vecdot",
    "vector_norm",
]


_make_interceptable(globals(), __all__)
