"""The last resort for Python code that branches on a dynamic size, where the source transform cannot help.

The graph so far is run on two sizes of input. If the answer is the same, the code gets it, and the graph gets a
guard: an input for which the answer differs raises. Answers that depend on the values of tensors are never taken.
"""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import paddle
from paddle import _C_ops
from paddle.jit.dy2static.parameter_recorder import _global_parameter_recorder
from paddle.jit.dy2static.program_translator import _program_hash

from . import native
from .dtypes import NAME
from .tensors import Tensor, Value, graph_notes

_SHAPES = ("pd_op.shape", "pd_op.shape64")
_DATA = ("pd_op.data", "builtin.parameter", "pd_op.uniform", "pd_op.gaussian", "pd_op.randint", "pd_op.randperm")
# For each trial: the batch, a length, and the side of an image.
_TRIALS = ((2, 8, 64), (3, 12, 128))
_QUESTIONS: dict[str, Callable[[Any], Any]] = {"__bool__": bool, "__int__": int, "__index__": int, "__float__": float}


def _depends_only_on_sizes(value: Tensor) -> bool:
    pending, seen = [value], set()
    while pending:
        operation = pending.pop().get_defining_op()
        if operation is None or operation.name() in _DATA or operation.num_regions():
            return False
        if operation.name() not in _SHAPES and operation.id() not in seen:
            seen.add(operation.id())
            pending += [operand for operand in operation.operands_source() if operand.initialized()]
    return True


def _trial_input(value: Tensor, trial: tuple[int, int, int]) -> np.ndarray:
    known = native.dims(value)
    usual = [trial[0], *[trial[2 if len(known) > 3 else 1]] * len(known)]
    return np.ones([usual[axis] if size == -1 else size for axis, size in enumerate(known)], NAME[value.dtype])


def _trial_results(value: Tensor) -> list[Any]:
    program, mapping, scope = paddle.static.default_main_program(), paddle.pir.IrMapping(), paddle.static.Scope()
    for parameter in _global_parameter_recorder.params_dict.get(_program_hash(program), ()):
        # A copy, since the graph may update its buffers.
        scope.var(parameter.name).get_tensor().set(native.to_numpy(parameter), paddle.CPUPlace())
    copy = program.clone(mapping)
    target = mapping.look_up(value)
    inputs = [each for each in copy.global_block().ops if each.name() == "pd_op.data"]
    executor, results = paddle.static.Executor(paddle.CPUPlace()), []
    for trial in _TRIALS:
        feed = {each.attrs()["name"]: _trial_input(each.result(0), trial) for each in inputs}
        results.append(executor.run(copy, feed, [target], scope=scope)[0].item())
    return results


def _answering(name: str, refuse: Any) -> Callable[[Tensor], Any]:
    def answer(value: Tensor) -> Any:
        program = paddle.static.default_main_program()
        guards = graph_notes().setdefault("guards", [])
        is_top_level = paddle.pir.get_current_insertion_point().block() == program.global_block()
        if is_top_level and set(native.dims(value)) <= {1} and _depends_only_on_sizes(value):
            first, second = _trial_results(value)
            if name == "__bool__" and bool(first) == bool(second):
                truth = _C_ops.cast(value, paddle.bool)
                guards.append(truth if first else _C_ops.logical_not(truth))
                return bool(first)
            if first == second:
                guards.append(_C_ops.equal(value, paddle.full([], first, value.dtype)))
                return _QUESTIONS[name](first)
        if refuse is None:
            raise TypeError("this size or value is not known until the graph runs")
        return refuse(value)

    return answer


def answers() -> dict[str, Callable[[Tensor], Any]]:
    """Members for values, in place of those that refuse."""
    return {name: _answering(name, vars(Value).get(name)) for name in _QUESTIONS}


def enforce(outputs: Any) -> None:
    """Make the outputs depend on the guards, since saving drops an assertion that nothing reads."""
    if not (guards := graph_notes().get("guards")):
        return
    holds = paddle.all(paddle.stack([guard.reshape([]) for guard in guards]))
    # One cell cannot take the shape [2], which is how a guard that fails raises.
    true = paddle.reshape(paddle.ones([1], paddle.int64), [2 - holds.astype(paddle.int64)]).sum() > 0
    for output in {id(each): each for each in paddle.utils.flatten(outputs) if isinstance(each, Value)}.values():
        join = _C_ops.logical_and if output.dtype is paddle.bool else _C_ops.multiply
        output.value_assign(join(output, _C_ops.cast(true, output.dtype)))
