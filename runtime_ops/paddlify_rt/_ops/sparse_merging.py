"""Elementwise arithmetic on two lists of sparse entries of one dtype, by walking both in order."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, native, sizes
from paddlify_rt._core.gradients import building_higher_order, needs_gradient, with_gradient, with_linear_gradient
from paddlify_rt._kernels import calls
from paddlify_rt._ops.sparse_entries import (
    added_into,
    check_extents,
    counted,
    found,
    grouped,
    selected,
    taken,
)

_STEP_BOTH = 3


class Operation(enum.IntEnum):
    """As in kernels/sparse/paddlify_sparse.h. A product stores what both lists do, and the others what either does."""

    ADD = 0
    MULTIPLY = 1
    DIVIDE = 2


class Entries(NamedTuple):
    coordinates: Tensor
    values: Tensor
    coalesced: bool


def _steps(left: Entries, right: Entries, shape: Sequence[int], operation: Operation) -> tuple[Tensor, int]:
    """The steps of the walk, and the number of entries in the result."""
    check_extents(shape)
    total = native.dims(left.values)[0] + native.dims(right.values)[0]
    steps = calls.empty([total], left.coordinates, paddle.uint8)
    shared = counted("sparse_merge", steps, calls.dense(left.coordinates), calls.dense(right.coordinates), shape, steps)
    return steps, shared if operation is Operation.MULTIPLY else total - shared


def _picks_of(steps: Tensor, operation: Operation) -> list[Tensor]:
    """For each entry of the result, its place in each list, or -1."""
    steps = steps.long()
    kept = steps == _STEP_BOTH if operation is Operation.MULTIPLY else steps != 0
    return [(rt.cumsum(takes, 0) * takes - 1)[kept] for takes in (steps % 2, steps // 2)]


def _paired(left: Entries, right: Entries, shape: Sequence[Any], operation: Operation) -> list[Tensor]:
    """The coordinates of the result, and its picks."""
    both = rt.cat([left.coordinates, right.coordinates], 1)
    count = sizes(left.values)[0]
    if calls.reaches(both):
        first, second = _picks_of(_steps(left, right, shape, operation)[0], operation)
    elif operation is Operation.MULTIPLY:
        second = found(left.coordinates, right.coordinates, shape)
        first = rt.nonzero(second >= 0).squeeze(1)
        second = rt.index_select(second, 0, first)
    elif left.coalesced and right.coalesced:
        union = grouped(both, shape)[0]
        return [union, found(union, left.coordinates, shape), found(union, right.coordinates, shape)]
    else:
        places = rt.arange(sizes(both)[1], device=both.device)
        return [both, rt.where(places < count, places, -1), rt.clamp(places - count, min=-1)]
    return [selected(both, 1, rt.where(first < 0, second + count, first)), first, second]


def _recorded_gradients(steps: Tensor, operation: Operation, alpha: float, grad: Tensor, *operands: Tensor) -> Any:
    """The backward kernel, in operations that can be differentiated again."""
    picks = _picks_of(steps, operation)
    if operation is Operation.ADD:
        parts = grad, grad * alpha
    else:
        left, right = map(taken, operands, picks)
        dividing = operation is Operation.DIVIDE
        parts = (grad / right, -grad * (left / right / right)) if dividing else (grad * right, grad * left)
    return [added_into(part, places, int((steps & bit != 0).sum())) for part, places, bit in zip(parts, picks, (1, 2))]


def _by_kernel(left: Entries, right: Entries, shape: Sequence[int], operation: Operation, alpha: float) -> Any:
    steps, count = _steps(left, right, shape, operation)
    coordinates = calls.empty([len(shape), count], left.coordinates)

    def forward(*operands: Tensor) -> Tensor:
        result = calls.empty([count, *native.dims(operands[0])[1:]], operands[0])
        lists = map(calls.dense, (left.coordinates, right.coordinates, *operands))
        calls.launch("sparse_combine", int(operation), alpha, steps, *lists, coordinates, result)
        return result

    if not needs_gradient(left.values, right.values):
        return coordinates, forward(left.values, right.values)
    wanted = [None if side.values.stop_gradient else native.dims(side.values) for side in (left, right)]

    def backward(grad: Tensor, *operands: Tensor) -> Any:
        if building_higher_order():
            return _recorded_gradients(steps, operation, alpha, grad, *operands)
        gradients = [None if dims is None else calls.empty(dims, grad) for dims in wanted]
        values = [calls.dense(operand) for operand in operands] or [None, None]
        calls.launch("sparse_combine_backward", int(operation), alpha, steps, calls.dense(grad), *values, *gradients)
        return gradients

    differentiated = with_linear_gradient if operation is Operation.ADD else with_gradient
    return coordinates, differentiated(forward, backward, left.values, right.values)


def merged(
    left: Entries,
    right: Entries,
    shape: Sequence[Any],
    operation: Operation,
    alpha: Any = 1,
    rounding_mode: str | None = None,
) -> Entries:
    """Only a sum takes `alpha`, or lists that are not coalesced, and only a quotient takes `rounding_mode`."""
    if calls.takes(left.values) and isinstance(alpha, numbers.Real) and rounding_mode is None:
        coordinates, values = _by_kernel(left, right, shape, operation, float(alpha))
    else:
        coordinates, first, second = _paired(left, right, shape, operation)
        scaled = right.values if isinstance(alpha, int) and alpha == 1 else rt.mul(right.values, alpha)
        a, b = taken(left.values, first), taken(scaled, second)
        if operation is Operation.DIVIDE:
            values = rt.div(a, b, rounding_mode=rounding_mode)
        else:
            values = rt.add(a, b) if operation is Operation.ADD else rt.mul(a, b)
    return Entries(coordinates, values, left.coalesced and right.coalesced)
