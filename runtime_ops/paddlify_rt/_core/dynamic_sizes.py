"""Relating the dynamic sizes of a graph, so that `x.view(batch, heads, -1)` keeps a static last size.

Paddle leaves that size unknown, and Python code then cannot compute with it. A wrong answer here cannot pass in
silence: the reshape would get the wrong number of elements, and fail when the graph runs.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

from . import native
from .tensors import Tensor, notes

_RESHAPES = ("pd_op.reshape", "pd_op.flatten")
# These change a size. If it was not one of the static sizes, it was the dynamic one.
_RESIZES = (
    "pd_op.concat",
    "pd_op.slice",
    "pd_op.strided_slice",
    "pd_op.tile",
    "pd_op.gather",
    "pd_op.repeat_interleave",
)
_DATA_DEPENDENT = ("pd_op.nonzero", "pd_op.masked_select", "pd_op.if", "pd_op.while")


def _static_part(value: Tensor) -> list[int]:
    return [size for size in native.dims(value) if size != -1]


def _dynamic_operands(operation: Any) -> list[Tensor]:
    found = []
    for operand in operation.operands_source():
        if operand.initialized() and operand.is_dense_tensor_type():
            found += [operand] if native.dims(operand).count(-1) == 1 else []
        elif operand.initialized() and (group := operand.get_defining_op()) is not None:
            found += _dynamic_operands(group)
    return found


def _origin(value: Tensor) -> tuple[int, Fraction] | None:
    """The input whose dynamic size the value's one dynamic size is a multiple of, and that multiple."""
    pending = [(value, Fraction(1))] if native.dims(value).count(-1) == 1 else []
    seen = set()
    while pending:
        value, factor = pending.pop()
        operation = value.get_defining_op()
        if operation is None or operation.name() in _DATA_DEPENDENT:
            return None
        if operation.name() == "pd_op.data":
            return operation.id(), factor
        if operation.id() in seen:
            continue
        seen.add(operation.id())
        operands = _dynamic_operands(operation)
        if operands and operation.name() in _RESHAPES:
            factor *= Fraction(math.prod(_static_part(operands[0])), math.prod(_static_part(value)) or 1)
        elif operands and operation.name() in _RESIZES and _static_part(operands[0]) == _static_part(value):
            return None
        pending += [(operand, factor) for operand in reversed(operands)]
    return None


def _origin_of_size(size: Tensor) -> tuple[int, Fraction] | None:
    """As `_origin`, for a size that was read from a value, and perhaps multiplied by numbers."""
    operation = size.get_defining_op()
    operands = [] if operation is None else operation.operands_source()
    makers = [operand.get_defining_op() for operand in operands]
    names = [None if maker is None else maker.name() for maker in makers]
    if names[:1] == ["pd_op.shape64"] and operation.name() == "pd_op.slice":
        return _origin(makers[0].operand_source(0))
    if "pd_op.full" in names and operation.name() == "pd_op.multiply":
        number = names.index("pd_op.full")
        origin = _origin_of_size(operands[1 - number])
        return origin and (origin[0], origin[1] * Fraction(makers[number].attrs()["value"]))
    return None


def dynamic_ratio(tensor: Tensor, dynamic_sizes: list[Tensor]) -> Fraction | None:
    """The product of the tensor's dynamic sizes over the product of `dynamic_sizes`, if that is a known constant."""
    sources = [notes(size).get("_rt_size_of", (None, None)) for size in dynamic_sizes]
    own_axes = [axis for axis, size in enumerate(native.dims(tensor)) if size == -1]
    if len(sources) == len(own_axes) and sorted(axis for source, axis in sources if source is tensor) == own_axes:
        return Fraction(1)
    if len(sources) != 1:
        return None
    mine, theirs = _origin(tensor), _origin_of_size(dynamic_sizes[0])
    return mine[1] / theirs[1] if mine and theirs and mine[0] == theirs[0] and theirs[1] else None
