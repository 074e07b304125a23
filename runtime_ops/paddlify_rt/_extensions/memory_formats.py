"""The order of a new tensor's elements in memory. Python code cannot tell it, but a loop over an address can."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._core import native, views
from .._core.tensors import Eager, Tensor
from .._core.write import set_data
from .._ops import layouts
from .._ops.strides import layout_of

_OUTERMOST_FIRST = {layouts.channels_last: (0, 2, 3, 1), layouts.channels_last_3d: (0, 2, 3, 4, 1)}


def _order_of(tensor: Tensor) -> list[int]:
    """The axes from outermost to innermost. One that is repeated, or has one element, keeps its place."""
    shape, strides = native.dims(tensor), layout_of(tensor)[1]
    movable = [axis for axis, stride in enumerate(strides) if stride and shape[axis] > 1]
    ordered = iter(sorted(movable, key=lambda axis: -strides[axis]))
    return [next(ordered) if axis in movable else axis for axis in range(len(shape))]


def _wanted_order(wanted: Any, rank: int, model: Any) -> Sequence[int]:
    if wanted in _OUTERMOST_FIRST:
        if len(_OUTERMOST_FIRST[wanted]) != rank:
            raise RuntimeError(f"{wanted} needs a tensor of {len(_OUTERMOST_FIRST[wanted])} dimensions, not {rank}")
        return _OUTERMOST_FIRST[wanted]
    return range(rank) if wanted is layouts.contiguous_format or not isinstance(model, Eager) else _order_of(model)


def _arranged(tensor: Tensor, order: list[int]) -> Tensor:
    packed = tensor.permute(order).contiguous()
    result = packed.permute([order.index(axis) for axis in range(len(order))])
    # To its user it is a tensor of its own, and no view.
    views.forget(result)
    return result


def run(name: str, function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Calls an operation that takes a memory format, and lays its result out as torch would."""
    wanted = kwargs.pop("memory_format", None)
    result = function(*args, **kwargs)
    model = args[0] if name.endswith("_like") or name in ("clone", "to", "_to_copy") else None
    if not isinstance(result, Eager) or (wanted is None and (model is None or result is model)):
        return result
    order = list(_wanted_order(wanted, len(native.dims(result)), model))
    if order == _order_of(result):
        return result
    if name.endswith("_") or (not result.stop_gradient and native.is_leaf(result) and result is not model):
        set_data(result, _arranged(native.detach(result), order))
        return result
    return _arranged(result, order)
