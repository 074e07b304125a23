"""Einstein summation, planned once for each equation and set of shapes, and run as matrix products."""

from __future__ import annotations

import functools
import itertools
import math
import operator
import string
from collections.abc import Sequence
from typing import Any, NamedTuple

import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, cast, is_tensor, kernels, native, op, promote, sizes, wrap_dim
from paddlify_rt._core.registry import write_out

__all__ = ["einsum", "tensordot"]

# Labels are numbers: letters count up from zero in this order, and an ellipsis's axes count back from -1.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_DYNAMIC = -1
_Labels = tuple[int, ...]


class _Preparation(NamedTuple):
    """What one operand needs before any product."""

    diagonals: tuple[tuple[int, int], ...]  # pairs of axes with one label; each diagonal becomes the last axis
    summed: _Labels  # axes that nothing else uses, and axes of length one that broadcast


class _Factor(NamedTuple):
    """How an operand becomes a batch of matrices."""

    position: int
    order: _Labels | None
    rows: int  # how many axes merge into rows; those after them merge into columns
    transposed: bool


class _Product(NamedTuple):
    batch: int
    left: _Factor
    right: _Factor
    contracts: bool


class _Plan(NamedTuple):
    preparations: tuple[_Preparation, ...]
    products: tuple[_Product, ...]
    order: _Labels | None


def _parse_term(term: str, ellipsis_rank: int) -> _Labels:
    before, dots, after = term.partition("...")
    for letter in before + after:
        if letter not in _LETTERS:
            raise RuntimeError(f"einsum: {letter!r} in {term!r} is neither a letter nor part of a single ellipsis")
    return (*map(_LETTERS.index, before), *range(-ellipsis_rank if dots else 0, 0), *map(_LETTERS.index, after))


def _parse(equation: str, ranks: Sequence[int]) -> tuple[list[_Labels], _Labels]:
    given, arrow, wanted = equation.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != len(ranks):
        raise RuntimeError(f"einsum: {equation!r} has {len(terms)} operands, but {len(ranks)} were given")
    inputs = [_parse_term(term, rank - len(term) + 3) for term, rank in zip(terms, ranks)]
    for term, labels, rank in zip(terms, inputs, ranks):
        if len(labels) != rank:
            raise RuntimeError(f"einsum: {term!r} does not describe an operand of {rank} dimensions")
    used = [label for labels in inputs for label in labels]
    if not arrow:
        return inputs, tuple(sorted({label for label in used if label < 0 or used.count(label) == 1}))
    output = _parse_term(wanted, -min([0, *used]))
    if len(set(output)) != len(output) or not set(output) <= set(used):
        raise RuntimeError(f"einsum: each label of {wanted!r} must appear once there, and in an operand")
    return inputs, output


def _label_lengths(inputs: Sequence[_Labels], shapes: Sequence[_Labels]) -> dict[int, int]:
    lengths: dict[int, int] = {}
    for labels, shape in zip(inputs, shapes):
        own: dict[int, int] = {}
        for label, length in zip(labels, shape):
            known = lengths.get(label, 1)
            repeated = {own.setdefault(label, length), length} - {_DYNAMIC}
            if len(repeated) > 1 or len({known, length} - {1, _DYNAMIC}) > 1:
                raise RuntimeError(f"einsum: the shapes {[list(each) for each in shapes]} disagree on a label")
            if known == 1 or (known == _DYNAMIC and length != 1):
                lengths[label] = length
    return lengths


def _prepare(labels: _Labels, dropped: set[int]) -> tuple[_Preparation, _Labels]:
    diagonals = []
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            first, second = [axis for axis, each in enumerate(labels) if each == label][:2]
            diagonals.append((first, second))
            labels = (*(each for axis, each in enumerate(labels) if axis not in (first, second)), label)
    summed = tuple(axis for axis, label in enumerate(labels) if label in dropped)
    return _Preparation(tuple(diagonals), summed), tuple(label for label in labels if label not in dropped)


def _order(labels: _Labels, wanted: _Labels) -> _Labels | None:
    return None if labels == wanted else tuple(map(labels.index, wanted))


def _factor(position: int, labels: _Labels, batch: _Labels, rows: _Labels, columns: _Labels) -> _Factor:
    # The kernel can read a transposed matrix in place, which saves a copy.
    if rows and columns and labels == batch + columns + rows:
        return _Factor(position, None, len(columns), True)
    return _Factor(position, _order(labels, batch + rows + columns), len(rows), False)


def _pair(terms: Sequence[_Labels], first: int, second: int, output: _Labels) -> tuple[_Product, _Labels]:
    left, right = terms[first], terms[second]
    needed = set(output).union(*(term for index, term in enumerate(terms) if index not in (first, second)))
    batch = tuple(label for label in left if label in right and label in needed)
    inner = tuple(label for label in left if label in right and label not in needed)
    rows = tuple(label for label in left if label not in right)
    columns = tuple(label for label in right if label not in left)
    factors = _factor(first, left, batch, rows, inner), _factor(second, right, batch, inner, columns)
    return _Product(len(batch), *factors, bool(inner)), batch + rows + columns


@functools.lru_cache(maxsize=4096)
def _plan(equation: str, shapes: tuple[_Labels, ...]) -> _Plan:
    inputs, output = _parse(equation, [len(shape) for shape in shapes])
    lengths = _label_lengths(inputs, shapes)
    # An axis of length one that broadcasts is as good as absent.
    present = [
        {label for label, length in zip(labels, shape) if length != 1 or lengths[label] == 1}
        for labels, shape in zip(inputs, shapes)
    ]
    preparations, terms = [], []
    for index, labels in enumerate(inputs):
        kept = present[index] & set(output).union(*present[:index], *present[index + 1 :])
        preparation, term = _prepare(labels, set(labels) - kept)
        preparations.append(preparation)
        terms.append(term)
    products = []
    while len(terms) > 1:
        # Greedy: the pair with the smallest result goes first.
        pairs = (_pair(terms, *pair, output) for pair in itertools.combinations(range(len(terms)), 2))
        product, term = min(pairs, key=lambda pair: abs(math.prod(lengths[label] for label in pair[1])))
        del terms[product.right.position], terms[product.left.position]
        products.append(product)
        terms.append(term)
    return _Plan(tuple(preparations), tuple(products), _order(terms[0], output))


def _as_matrices(x: Tensor, factor: _Factor, batch: int) -> tuple[Tensor, tuple[Any, ...], tuple[Any, ...]]:
    """The batch of matrices, and the lengths that were merged into its logical rows and columns."""
    if factor.order is not None:
        x = kernels.permute(x, factor.order)
    shape = tuple(sizes(x))
    rows, columns = shape[batch : batch + factor.rows], shape[batch + factor.rows :]
    if len(rows) != 1 or len(columns) != 1:
        x = kernels.reshape(x, [*shape[:batch], math.prod(rows), math.prod(columns)])
    return (x, columns, rows) if factor.transposed else (x, rows, columns)


def _multiply(left: Tensor, right: Tensor, product: _Product) -> Tensor:
    left, rows, _ = _as_matrices(left, product.left, product.batch)
    right, _, columns = _as_matrices(right, product.right, product.batch)
    flip_left, flip_right = product.left.transposed, product.right.transposed
    if not product.contracts:
        result = left * right
    elif (
        left.dtype in (paddle.float32, paddle.float64)
        and 0 not in native.dims(left) + native.dims(right)
        and not autocast.active()
    ):
        result = _C_ops.matmul(left, right, flip_left, flip_right)
    else:
        result = rt.matmul(left.mT if flip_left else left, right.mT if flip_right else right)
    if len(rows) == len(columns) == 1:
        return result
    return kernels.reshape(result, [*sizes(result)[:-2], *rows, *columns])


def _sublist_term(sublist: Sequence[Any]) -> str:
    if any(label is not ... and not 0 <= label < len(_LETTERS) for label in sublist):
        raise ValueError(f"einsum: a label must lie in [0, {len(_LETTERS)})")
    return "".join("..." if label is ... else _LETTERS[label] for label in sublist)


def _equation_and_operands(args: tuple[Any, ...]) -> tuple[str, Sequence[Tensor]]:
    if len(args) < 2:
        raise ValueError("einsum needs an equation and at least one operand")
    if isinstance(args[0], str):
        return args[0], args[1] if len(args) == 2 and isinstance(args[1], (list, tuple)) else args[1:]
    equation = ",".join(map(_sublist_term, args[1::2]))
    return (f"{equation}->{_sublist_term(args[-1])}", args[:-1:2]) if len(args) % 2 else (equation, args[::2])


@op
def einsum(*args: Any) -> Tensor:
    equation, operands = _equation_and_operands(args)
    plan = _plan(equation, tuple([tuple(native.dims(x)) for x in operands]))
    dtype = operands[0].dtype
    tensors = list(operands) if all(x.dtype is dtype for x in operands) else promote(*operands)
    for index, (diagonals, summed) in enumerate(plan.preparations):
        for first, second in diagonals:
            tensors[index] = rt.diagonal(tensors[index], 0, first, second)
        if summed:
            total = rt.sum(tensors[index], summed)
            tensors[index] = cast(total, tensors[index].dtype) if plan.products else total
    for product in plan.products:
        right = tensors.pop(product.right.position)
        tensors.append(_multiply(tensors.pop(product.left.position), right, product))
    return tensors[0] if plan.order is None else rt.permute(tensors[0], plan.order)


@op
def tensordot(a: Tensor, b: Tensor, dims: Any = 2, out: Tensor = None) -> Tensor:
    if out is not None:
        return write_out(out, tensordot(a, b, dims))
    if is_tensor(dims):
        dims = dims.tolist() if dims.ndim == 2 else dims.item()
    if not isinstance(dims, (list, tuple)):
        count = operator.index(dims)
        if not 0 <= count <= min(a.ndim, b.ndim):
            raise RuntimeError(f"tensordot: cannot contract {count} dimensions")
        dims = range(-count, 0), range(count)
    own, other = ([wrap_dim(axis, x.ndim) for axis in axes] for x, axes in zip((a, b), dims))
    if len({len(own), len(other), len(set(own)), len(set(other))}) != 1:
        raise RuntimeError("tensordot: both operands need the same number of distinct dimensions")
    labels = [own[other.index(axis)] if axis in other else a.ndim + axis for axis in range(b.ndim)]
    return einsum(a, range(a.ndim), b, labels)
