"""Keeps a saved graph clear of a fault in Paddle Inference's default settings for the CPU.

There the result of a oneDNN kernel reaches an ordinary kernel through an alias, and the pass that makes operations
in-place does not know it. So in `y = linear(x); y + y**3` the power overwrites `y`. Such an operation gets a copy.
"""

from __future__ import annotations

from typing import Any

import paddle
from paddle import _C_ops

from .dtypes import FLOAT, KIND
from .tensors import Tensor, Value

# Their results may be their operand's memory, if only because Paddle Inference removes them.
_ALIASING = ("assign", "cast", "flatten", "reshape", "scale", "share_data_", "squeeze", "unsqueeze")
# oneDNN has kernels for these, and those never work in place.
_SAFE = (
    "abs", "add", "batch_norm_", "elu", "exp", "leaky_relu", "multiply", "relu", "sigmoid", "softmax", "sqrt",
    "tanh", "transpose",
)  # fmt: skip


def _name(operation: Any) -> str:
    return operation.name().removeprefix("pd_op.")


def _has_other_readers(value: Tensor, outputs: list[Tensor]) -> bool:
    while (source := value.get_defining_op()) is not None and _name(source) not in ("data", "builtin.parameter"):
        readers = [user for user in value.all_used_ops() if _name(user) not in ("shape", "shape64")]
        if len(readers) > 1 or any(value.is_same(output) for output in outputs):
            return True
        if _name(source) not in _ALIASING:
            break
        value = source.operand_source(0)
    return False


def _leave_onednn(cast: Any) -> None:
    """A cast is oneDNN's too, and all operations on other dtypes are ordinary. One copy serves all its readers."""
    result = cast.result(0)
    readers = [
        operand for user in result.all_used_ops() for operand in user.operands() if operand.source().is_same(result)
    ]
    if readers and (result.dtype == paddle.float64 or KIND[result.dtype] < FLOAT):
        paddle.pir.set_insertion_point_after(cast)
        copy = (_C_ops.maximum if result.dtype == paddle.float64 else _C_ops.bitwise_or)(result, result)
        for operand in readers:
            operand.set_source(copy)


def _protect(block: Any, outputs: list[Tensor]) -> None:
    for operation in list(block.ops):
        for inner in operation.blocks():
            _protect(inner, outputs)
        name = _name(operation)
        if name == "cast" and operation.operand_source(0).dtype == paddle.float32:
            _leave_onednn(operation)
        if name in _SAFE or name in _ALIASING or not hasattr(_C_ops, f"{name}_"):
            continue
        for operand in operation.operands():
            value = operand.source()
            is_float = value.initialized() and value.is_dense_tensor_type() and value.dtype == paddle.float32
            if is_float and _has_other_readers(value, outputs):
                paddle.pir.set_insertion_point(operation)
                # The cheapest copy that no pass removes.
                operand.set_source(_C_ops.maximum(value, value))


def protect_shared_values(program: Any, outputs: Any) -> None:
    values = [each for each in paddle.utils.flatten(outputs) if isinstance(each, Value)]
    place = paddle.pir.get_current_insertion_point()
    try:
        _protect(program.global_block(), values)
    finally:
        paddle.pir.set_insertion_point(place)
