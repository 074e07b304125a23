"""Bunch and Kaufman's LDL factorisation, in LAPACK's packed form. Paddle has no kernel, so it runs on the host.

A pivot p > 0 says that this row was swapped with row p, counted from one. A pair of pivots -p marks a 2 by 2 block of
D, whose second row was swapped with row p. A swap leaves the columns of L that were finished before it alone.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import paddlify_rt as rt
from paddlify_rt._core import Tensor, named_result, op, sizes
from paddlify_rt.linalg._common import check_matrix, on_host_without_gradient
from paddlify_rt.linalg._triangular import check_status

_LdlFactor = named_result("linalg_ldl_factor", "LD pivots")
_LdlFactorEx = named_result("linalg_ldl_factor_ex", "LD pivots info")

# The threshold at which two single pivots and one double pivot allow the same growth of the entries.
_GROWTH = (1 + math.sqrt(17)) / 8


def _flipped(A: np.ndarray, hermitian: bool) -> np.ndarray:
    return A.conj().T if hermitian else A.T


def _from_lower(A: np.ndarray, hermitian: bool) -> np.ndarray:
    below = np.tril(A, -1)
    return below + _flipped(below, hermitian) + np.diag(A.diagonal().real if hermitian else A.diagonal())


def _choose_pivot(rest: np.ndarray) -> tuple[int, int]:
    """The size of the next block of D, and the row that becomes its last."""
    if len(rest) == 1:
        return 1, 0
    column = np.abs(rest[:, 0].real) + np.abs(rest[:, 0].imag)
    rival = 1 + int(np.argmax(column[1:]))
    if not column[0] < _GROWTH * column[rival]:
        return 1, 0
    row = np.abs(rest[rival].real) + np.abs(rest[rival].imag)
    widest = np.delete(row, rival).max()
    if column[0] >= _GROWTH * column[rival] * (column[rival] / widest):
        return 1, 0
    return (1 if row[rival] >= _GROWTH * widest else 2), rival


def _divided(block: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The solution for one block of D. A singular block gives infinities, as in LAPACK."""
    if len(block) == 1:
        return B / block
    scale = np.abs(block).max()
    (a, b), (c, d) = block / scale
    return np.array([[d, -b], [-c, a]]) @ B / ((a * d - b * c) * scale)


def _factor_one(rest: np.ndarray, LD: np.ndarray, pivots: np.ndarray, hermitian: bool) -> int:
    info = start = 0
    while len(rest):
        rest = _from_lower(rest, hermitian)
        size, row = _choose_pivot(rest)
        pair, stop = [size - 1, row], start + size
        rest[pair] = rest[pair[::-1]]
        rest[:, pair] = rest[:, pair[::-1]]
        pivots[start:stop] = (start + row + 1) * (1 if size == 1 else -1)
        block, below, rest = rest[:size, :size], rest[size:, :size], rest[size:, size:]
        LD[start:stop, start:stop] = np.tril(block)
        if size == 1 and not abs(block[0, 0]) > 0:
            info, LD[stop:, start:stop] = info or stop, below
        else:
            LD[stop:, start:stop] = _divided(block.T, below.T).T
            rest = rest - LD[stop:, start:stop] @ _flipped(below, hermitian)
        start = stop
    return info


def _factor(A: np.ndarray, hermitian: bool) -> tuple[np.ndarray, ...]:
    LD, pivots, info = np.zeros_like(A), np.zeros(A.shape[:-1], np.int32), np.zeros(A.shape[:-2], np.int32)
    with np.errstate(all="ignore"):
        for index in np.ndindex(info.shape):
            info[index] = _factor_one(A[index], LD[index], pivots[index], hermitian)
    return LD, pivots, info


@op
def ldl_factor_ex(input: Tensor, *, hermitian: bool = False, check_errors: bool = False) -> Any:
    check_matrix("linalg.ldl_factor", input, square=True)
    result = _LdlFactorEx(*on_host_without_gradient("linalg.ldl_factor", _factor, input, hermitian=hermitian))
    if check_errors:
        check_status("linalg.ldl_factor", result.info, "is singular")
    return result


@op
def ldl_factor(input: Tensor, *, hermitian: bool = False) -> Any:
    return _LdlFactor(*ldl_factor_ex(input, hermitian=hermitian, check_errors=True)[:2])


def _blocks(pivots: np.ndarray) -> Iterator[tuple[slice, list[int]]]:
    """The rows of each block of D, and the two rows that were swapped for it."""
    start = 0
    while start < len(pivots):
        stop, row = start + (1 if pivots[start] > 0 else 2), abs(int(pivots[start]))
        if stop > len(pivots) or not 1 <= row <= len(pivots):
            raise RuntimeError("linalg.ldl_solve: these are not the pivots of an LDL factorisation")
        yield slice(start, stop), [stop - 1, row - 1]
        start = stop


def _solve(factors: np.ndarray, pivots: np.ndarray, B: np.ndarray, hermitian: bool) -> np.ndarray:
    solutions = B.copy()
    with np.errstate(all="ignore"):
        for index in np.ndindex(B.shape[:-2]):
            LD, X, blocks = factors[index], solutions[index], list(_blocks(pivots[index]))
            for rows, pair in blocks:
                X[pair] = X[pair[::-1]]
                X[rows.stop :] -= LD[rows.stop :, rows] @ X[rows]
                X[rows] = _divided(_from_lower(LD[rows, rows], hermitian), X[rows])
            for rows, pair in reversed(blocks):
                X[rows] -= _flipped(LD[rows.stop :, rows], hermitian) @ X[rows.stop :]
                X[pair] = X[pair[::-1]]
    return solutions


@op
def ldl_solve(LD: Tensor, pivots: Tensor, B: Tensor, *, hermitian: bool = False) -> Tensor:
    check_matrix("linalg.ldl_solve", LD, square=True)
    check_matrix("linalg.ldl_solve", B)
    if list(pivots.shape) != list(LD.shape[:-1]) or B.shape[-2] != LD.shape[-1] or B.dtype != LD.dtype:
        shapes = ", ".join(str(list(operand.shape)) for operand in (LD, pivots, B))
        raise RuntimeError(f"linalg.ldl_solve: the shapes {shapes} of one dtype make no system")
    batch = tuple(rt.broadcast_shapes(LD.shape[:-2], B.shape[:-2]))
    operands = (x.expand(batch + sizes(x)[-rank:]) for x, rank in ((LD, 2), (pivots, 1), (B, 2)))
    return on_host_without_gradient("linalg.ldl_solve", _solve, *operands, hermitian=hermitian)[0]
