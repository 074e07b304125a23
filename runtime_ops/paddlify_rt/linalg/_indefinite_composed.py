"""The LDL factorisation and its solver in Paddle's own operations, for graphs and for devices without kernels.

The matrices of a batch choose different pivots, so every step has the same shapes, and masks say what it changes.
kernels/linalg/paddlify_linalg.h describes the packed form.
"""

from __future__ import annotations

import math
from typing import Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, exporting, sizes
from paddlify_rt.linalg._common import Tensors, conjugate, diagonal_of, is_complex, real_part, transposed
from paddlify_rt.linalg._triangular import solve_triangular

# The threshold at which two single pivots and one double pivot allow the same growth of the entries.
_GROWTH = (1 + math.sqrt(17)) / 8


class _Rows:
    """Reads and moves rows by numbers that are tensors, one for each matrix, with a last axis of length one."""

    def __init__(self, A: Tensor, hermitian: bool) -> None:
        self.count = sizes(A)[-1]
        self.index = rt.arange(self.count, device=None if exporting() else A.device)
        self.hermitian = hermitian and is_complex(A)

    def each(self, step: Callable[..., Tensors], *state: Tensor) -> Tensors:
        """The state after `step(row, *state)` for every row. A graph holds the step once."""
        start = self.index.new_zeros(1)
        return rt.while_loop(
            lambda row, *_: row < self.count, lambda row, *now: (row + 1, *step(row, *now)), (start, *state)
        )[1:]

    def entry(self, x: Tensor, row: Tensor) -> Tensor:
        return _kept(self.index == row, x).sum(-1, keepdim=True)

    def column(self, A: Tensor, column: Tensor) -> Tensor:
        return _kept((self.index == column).unsqueeze(-2), A).sum(-1)

    def swapping(self, a: Tensor, b: Tensor) -> Tensor:
        return rt.where(self.index == a, b, rt.where(self.index == b, a, self.index))

    def mirrored(self, x: Tensor) -> Tensor:
        return conjugate(x) if self.hermitian else x

    def on_diagonal(self, x: Tensor) -> Tensor:
        return cast(real_part(x), x.dtype) if self.hermitian else x

    def from_lower(self, A: Tensor) -> Tensor:
        row = self.index.unsqueeze(-1)
        rest = rt.where(row == self.index, self.on_diagonal(A), self.mirrored(transposed(A)))
        return rt.where(row > self.index, A, rest)


def _kept(mask: Tensor, x: Tensor) -> Tensor:
    """Unlike a product with the mask, this drops NaN and infinities too."""
    return rt.where(mask, x, x.new_zeros(()))


def _reordered(A: Tensor, order: Tensor) -> Tensor:
    return rt.gather(A, -2, order.unsqueeze(-1).expand(sizes(A)))


def _magnitude(x: Tensor) -> Tensor:
    return paddle.real(x).abs() + paddle.imag(x).abs() if is_complex(x) else x.abs()


def _solve_pair(a: Tensor, b: Tensor, c: Tensor, d: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The solution of [[a, b], [c, d]] for (x, y). Dividing by the large corners keeps the determinant in range."""
    a, x, d, y = a / b, x / b, d / c, y / c
    determinant = a * d - 1
    return (d * x - y) / determinant, (a * y - x) / determinant


def _choose_pivot(rows: _Rows, A: Tensor, row: Tensor, waiting: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Whether the pivot is singular, whether it is a pair, and the row that becomes the last of its block."""
    own = _magnitude(rows.column(A, row))
    below = _kept(rows.index > row, own)
    rival = below.argmax(-1, keepdim=True)
    diagonal, column_max = rows.entry(own, row), rows.entry(below, rival)
    other = _magnitude(rows.column(A, rival))
    row_max = _kept((rows.index >= row) & (rows.index != rival), other).amax(-1, keepdim=True)
    singular = waiting & (diagonal.isnan() | ((diagonal == 0) & (column_max == 0)))
    least = _GROWTH * column_max
    moves = waiting & ~(singular | (diagonal >= least) | (diagonal >= least * (column_max / row_max)))
    return singular, moves & ~(rows.entry(other, rival) >= _GROWTH * row_max), rt.where(moves, rival, row)


def factor(input: Tensor, hermitian: bool) -> tuple[Tensor, Tensor, Tensor]:
    rows = _Rows(input, hermitian)
    index = rows.index

    def eliminate(row: Tensor, A: Tensor, LD: Tensor, pivots: Tensor, info: Tensor) -> tuple[Tensor, ...]:
        # The second row of a pair has its pivot already.
        waiting, A = rows.entry(pivots, row) == 0, rows.from_lower(A)
        singular, pair, partner = _choose_pivot(rows, A, row, waiting)
        last = row + pair.long()
        order = rows.swapping(last, partner)
        A = transposed(_reordered(transposed(_reordered(A, order)), order))
        x, y = rows.column(A, row), rows.column(A, last)
        top, corner = rows.entry(x, row), rows.entry(x, last)
        first, second = _solve_pair(top, corner, rows.mirrored(corner), rows.entry(y, last), x, y)
        rest = waiting & ~singular & (index > last)
        parts = (waiting, row, x, rt.where(pair, first, x * top.reciprocal())), (pair, last, y, second)
        for used, column, values, multipliers in parts:
            packed = rt.where(rest, multipliers, _kept(index >= column, values))
            LD = rt.where((used & (index == column)).unsqueeze(-2), packed.unsqueeze(-1), LD)
            A = A - _kept((used & rest).unsqueeze(-1), multipliers.unsqueeze(-1) * rows.mirrored(values).unsqueeze(-2))
        in_block = waiting & (index >= row) & (index <= last)
        pivots = rt.where(in_block, rt.where(pair, -partner - 1, partner + 1), pivots)
        return A, LD, pivots, rt.where(singular & (info == 0), row + 1, info)

    A, no_pivots = input.detach(), index.new_zeros(sizes(input)[:-1])
    _, LD, pivots, info = rows.each(eliminate, A, rt.zeros_like(A), no_pivots, no_pivots.sum(-1, keepdim=True))
    return LD, pivots.int(), info.squeeze(-1).int()


def solve(LD: Tensor, pivots: Tensor, B: Tensor, hermitian: bool) -> Tensor:
    """All three have the same batch axes."""
    rows = _Rows(LD, hermitian)
    LD, pivots, B, index = LD.detach(), pivots.long(), B.detach(), rows.index
    paired = pivots < 0
    opens = paired & (paired.long().cumsum(-1) % 2 == 1)
    closes = paired & ~opens
    partners, starts = rt.where(opens, index, pivots.abs() - 1), index - closes.long()
    if not exporting():
        unpaired = opens & ((pivots.roll(-1, -1) != pivots) | (index == rows.count - 1))
        if ((partners < index) | (partners >= rows.count) | unpaired).any():
            raise RuntimeError("ldl_solve: pivots are not those of an LDL factorisation")

    def swap(row: Tensor, L: Tensor, order: Tensor) -> tuple[Tensor, Tensor]:
        moved = rows.swapping(row, rows.entry(partners, row))
        earlier = (index < rows.entry(starts, row)).unsqueeze(-2)
        return rt.where(earlier, _reordered(L, moved), L), rt.gather(order, -1, moved)

    # With each swap applied to the columns before it too, L is an ordinary triangle.
    L, order = rows.each(swap, _kept(index < starts.unsqueeze(-1), LD), rt.zeros_like(pivots) + index)
    X = solve_triangular(L, _reordered(B, order), upper=False, unitriangular=True)
    diagonal = rows.on_diagonal(diagonal_of(LD)).unsqueeze(-1)
    corner = diagonal_of(LD.roll(-1, -2)).unsqueeze(-1)
    upper, lower = _solve_pair(diagonal, rows.mirrored(corner), corner, diagonal.roll(-1, -2), X, X.roll(-1, -2))
    X = rt.where(opens.unsqueeze(-1), upper, rt.where(closes.unsqueeze(-1), lower.roll(1, -2), X / diagonal))
    X = solve_triangular(rows.mirrored(transposed(L)), X, upper=True, unitriangular=True)
    return _reordered(X, order.argsort(-1))
