"""A Function's own backward pass in a static graph.

Its forward pass is traced as any other code. A `pylayer` operation then passes the results on, and stands for their
dependence on the inputs. Paddle calls the backward pass later and on a copy of the graph, so every value that `ctx`
holds has to travel there on the operation's stack.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

import paddle
from paddle.base.dygraph.base import to_static_mode_guard
from paddle.base.libpaddle.pir import build_pipe_for_pylayer
from paddle.static.nn import static_pylayer

from .._core import graphs, kernels, native
from .._core.dtypes import FLOAT, KIND, cast
from .._core.errors import UnsupportedError
from .._core.sizes import sizes
from .._core.tensors import Tensor, Value, is_tensor


def _with_tensors(item: Any, change: Callable[[Tensor], Tensor]) -> Any:
    if is_tensor(item):
        return change(item)
    if type(item) is dict:
        return {key: _with_tensors(each, change) for key, each in item.items()}
    if isinstance(item, (list, tuple)):
        parts = [_with_tensors(each, change) for each in item]
        return type(item)(*parts) if hasattr(item, "_fields") else type(item)(parts)
    return item


def _current_block() -> Any:
    return paddle.pir.get_current_insertion_point().block()


def _in_loop(block: Any) -> bool:
    owner = block.parent_op
    return owner.name() != "builtin.module" and (owner.name() == "pd_op.while" or _in_loop(owner.get_parent_block()))


def _cut_stray_operands(block: Any, program: Any) -> int:
    """A value of the forward graph, or a parameter made while the backward pass is traced, would never be fed.

    Its uses are counted and cut, because Paddle aborts if it frees a graph whose values another still uses.
    """
    count = 0
    for operation in block.ops:
        count += sum(_cut_stray_operands(inner, program) for inner in operation.blocks())
        for operand in operation.operands():
            value = operand.source()
            source = value.get_defining_op() if value.initialized() else None
            if source is not None and (
                source.name() == "builtin.parameter" or source.get_parent_block().program != program
            ):
                operand.set_source(paddle.pir.fake_value())
                count += 1
    return count


def _fitted(gradient: Tensor | None, like: Tensor) -> Tensor:
    """Paddle wants exactly the type of the input, down to which sizes are dynamic."""
    if gradient is None:
        return paddle.zeros_like(like)
    mine, wanted = native.dims(gradient), native.dims(like)
    extra = len(mine) - len(wanted)
    if extra < 0 or any(size not in (1, -1, own) and own != -1 for size, own in zip(wanted, mine[extra:])):
        raise RuntimeError(f"a gradient of shape {mine} does not fit an input of shape {wanted}")
    if broadcast := [axis for axis, own in enumerate(mine) if axis < extra or wanted[axis - extra] == 1 != own]:
        gradient = gradient.sum(broadcast).reshape(sizes(like))
    gradient = kernels.clone(cast(gradient, like.dtype))
    gradient.set_shape(wanted)
    return gradient


def link(
    name: str,
    ctx: Any,
    sources: Sequence[Tensor],
    outputs: Sequence[Any],
    backward: Callable[[list[Any]], Sequence[Any]],
) -> list[Any]:
    """The outputs, as computed from `sources`. `backward` maps a gradient for each output to one for each source."""
    tracked = [
        place
        for place, item in enumerate(outputs)
        if is_tensor(item) and KIND[item.dtype] >= FLOAT and not any(item is other for other in ctx._non_differentiable)
    ]
    results = _with_tensors(list(outputs), lambda item: native.detach(graphs.current(item)))
    if not tracked:
        return results
    if _in_loop(_current_block()):
        raise UnsupportedError(f"Paddle cannot differentiate {name} inside a loop whose length depends on a tensor")
    ctx._dirty = ctx._non_differentiable = ()
    state = [dict(vars(ctx)), list(sources), [None if at in tracked else item for at, item in enumerate(results)]]
    kept: list[Tensor] = []
    values = [results[place] for place in tracked]

    def keep(tensor: Tensor) -> Tensor:
        kept.append(native.detach(graphs.current(tensor)))
        return tensor

    _with_tensors(state, keep)

    def pass_on(*inputs: Tensor) -> list[Tensor]:
        build_pipe_for_pylayer(_current_block(), kept)
        return [paddle.assign(value) for value in values]

    def differentiate(*found: Tensor) -> list[Tensor | None]:
        block = _current_block()
        stack = iter(next(op for op in block.ops if op.name() == "cf.tuple_pop").as_tuple_pop_op().pop_all_values())
        attributes, likes, others = _with_tensors(state, lambda _: next(stack))
        vars(ctx).update(attributes)
        grads = [paddle.zeros_like(item) if is_tensor(item) and ctx._materialize_grads else None for item in others]
        for place, gradient in zip(tracked, found):
            grads[place] = kernels.clone(gradient)
        try:
            with to_static_mode_guard(True):
                gradients = [_fitted(*pair) for pair in zip(backward(grads), likes)]
        finally:
            strays = _cut_stray_operands(block, block.program)
        if strays:
            raise UnsupportedError(
                f"in a static graph, {name}.backward can read only the tensors that forward saved or put on ctx"
            )
        return [*gradients, *[None] * (len(values) + len(kept))]

    linked = static_pylayer(pass_on, [*sources, *values, *kept], differentiate)
    for place, value in zip(tracked, [linked] if isinstance(linked, Value) else linked):
        value.stop_gradient = False
        results[place] = value
    return results
