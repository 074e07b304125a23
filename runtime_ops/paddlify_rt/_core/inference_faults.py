"""Keeps a saved graph clear of faults in Paddle Inference's default settings for the CPU, which use oneDNN.

Each is avoided by putting a copy between two operations:
- The result of a oneDNN kernel reaches an ordinary kernel through an alias, and the pass that makes operations in-place
  does not know it. So in `y = linear(x); y + y**3` the power overwrites `y`.
- A product or a convolution is fused with the sum after it, although that sum broadcasts in another way than a bias.
- A fused matrix product misreads the layout in which a convolution leaves its result.
- Two operations on another dtype than float32 are fused all the same, and the second is then left out.
- Fusing `leaky_relu` into what comes before it crashes, and so does fusing a transpose and a reshape before `cat`.
- A loop cannot take the result of a branch in oneDNN's layout.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import paddle
from paddle import _C_ops

from . import native
from .dtypes import FLOAT, KIND
from .tensors import Tensor, Value

# Their results may be their operand's memory, if only because Paddle Inference removes them.
_ALIASING = ("assign", "cast", "flatten", "reshape", "scale", "share_data_", "squeeze", "unsqueeze")
_NOTES = ("op_callstack", "op_namescope", "stop_gradient", "struct_name")
_KEEPING_LAYOUT = ("add", "assign", "batch_norm_", "gelu", "multiply", "pool2d", "relu", "sigmoid", "softmax", "tanh")
_FUSED_FIRST = ("add", "divide", "multiply", "subtract", "transpose")
_FUSED_SECOND = (
    "abs", "clip", "gelu", "hardsigmoid", "hardswish", "leaky_relu", "mish", "relu", "relu6", "reshape", "scale",
    "sigmoid", "sqrt", "swish", "tanh", "unsqueeze",
)  # fmt: skip
# oneDNN has kernels for these, and those never work in place.
_SAFE = (
    "abs", "add", "batch_norm_", "elu", "exp", "multiply", "relu", "sigmoid", "softmax", "sqrt",
    "tanh", "transpose",
)  # fmt: skip


def _name(operation: Any) -> str:
    return operation.name().removeprefix("pd_op.")


def _operations(block: Any) -> Iterator[Any]:
    for operation in list(block.ops):
        yield operation
        for inner in operation.blocks():
            yield from _operations(inner)


class _Readers:
    """Who reads each value once Paddle Inference has merged the operations that are alike."""

    def __init__(self, operations: list[Any], outputs: list[Tensor]) -> None:
        self._numbers: dict[int, int] = {}
        self._readers: defaultdict[Any, set[int]] = defaultdict(set)
        forms: dict[Any, int] = {}
        for operation in operations:
            operands = tuple(map(self._identity, operation.operands_source()))
            settings = repr({key: value for key, value in operation.attrs().items() if key not in _NOTES})
            number = self._numbers[operation.id()] = forms.setdefault(
                (operation.name(), operands, settings), len(forms)
            )
            for operand in operands if _name(operation) not in ("shape", "shape64") else ():
                self._readers[operand].add(number)
        for output in outputs:
            self._readers[self._identity(output)].add(-1)

    def _identity(self, value: Tensor) -> Any:
        source = value.get_defining_op() if value.initialized() else None
        return None if source is None else (self._numbers.get(source.id()), value.index())

    def are_several(self, value: Tensor) -> bool:
        while (source := value.get_defining_op()) is not None and _name(source) not in ("data", "builtin.parameter"):
            if len(self._readers[self._identity(value)]) > 1:
                return True
            if _name(source) not in _ALIASING:
                break
            value = source.operand_source(0)
        return False


def _is_laid_out_in_blocks(value: Tensor) -> bool:
    while (source := value.get_defining_op()) is not None and _name(source) in _KEEPING_LAYOUT:
        value = source.operand_source(0)
    return source is not None and "conv" in _name(source)


def _is_wrongly_fused(operation: Any, value: Tensor) -> bool:
    source = value.get_defining_op()
    if _name(operation) in ("reshape", "unsqueeze") and source is not None and _name(source) == "transpose":
        return any(_name(user) == "builtin.combine" for user in operation.result(0).all_used_ops())
    if _name(operation) == "matmul":
        return _is_laid_out_in_blocks(value)
    if _name(operation) != "add" or source is None:
        return _name(operation) == "leaky_relu"
    if _name(source) == "add":  # A bias, which is fused first.
        source = source.operand_source(0).get_defining_op() or source
    if _name(source).startswith("conv") and any(len(native.dims(each)) == 1 for each in operation.operands_source()):
        return True
    return _name(source).startswith(("conv", "matmul")) and native.dims(value) != native.dims(operation.result(0))


def _is_lost_in_fusion(operation: Any, value: Tensor) -> bool:
    """For a dtype that oneDNN lacks."""
    source = value.get_defining_op()
    first = None if source is None else _name(source)
    return first == "matmul" or (first in _FUSED_FIRST and _name(operation) in _FUSED_SECOND)


def _copy(value: Tensor) -> Tensor:
    """The cheapest one that no pass removes."""
    if KIND[value.dtype] < FLOAT:
        return _C_ops.bitwise_or(value, value)
    return _C_ops.maximum(value, value) if value.dtype in (paddle.float32, paddle.float64) else value


def _leave_onednn(cast: Any) -> None:
    """A cast is oneDNN's too, and all operations on other dtypes are ordinary. One copy serves all its readers."""
    result = cast.result(0)
    readers = [each for user in result.all_used_ops() for each in user.operands() if each.source().is_same(result)]
    if readers and result.dtype != paddle.float32:
        paddle.pir.set_insertion_point_after(cast)
        copy = _copy(result)
        for operand in readers:
            operand.set_source(copy)


def _protect(operation: Any, readers: _Readers) -> None:
    name = _name(operation)
    may_overwrite = name not in _SAFE and name not in _ALIASING and hasattr(_C_ops, f"{name}_")
    for operand in operation.operands():
        value = operand.source()
        if not (value.initialized() and value.is_dense_tensor_type()):
            continue
        if value.dtype != paddle.float32:
            needs_copy = _is_lost_in_fusion(operation, value)
        elif name == "cf.yield":
            needs_copy = True
        elif name == "cast":
            return _leave_onednn(operation)
        else:
            needs_copy = _is_wrongly_fused(operation, value) or (may_overwrite and readers.are_several(value))
        if needs_copy:
            paddle.pir.set_insertion_point(operation)
            operand.set_source(_copy(value))


def avoid_inference_faults(program: Any, outputs: Any) -> None:
    operations = list(_operations(program.global_block()))
    readers = _Readers(operations, [each for each in paddle.utils.flatten(outputs) if isinstance(each, Value)])
    place = paddle.pir.get_current_insertion_point()
    try:
        for operation in operations:
            _protect(operation, readers)
    finally:
        paddle.pir.set_insertion_point(place)
