"""Parts of a graph that may be run backward again.

torch frees only what a graph saved, so `x = leaf.float()` or `leaf[:, :1]` can be made once and used in every step.
Paddle retires each node that it runs. While such a tensor is alive, backward passes therefore keep the whole graph,
which then goes with the last tensor that leads into it. Parameters do not count, or most models would pay that memory.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable

from . import native, views
from .tensors import Eager, Tensor, gradient_keepers

_derived: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()


def _is_lasting(tensor: Tensor) -> bool:
    root = views.root_of(tensor)
    return id(root) in _derived or (id(root) in gradient_keepers and native.is_leaf(root))


def saving_nothing(result: Tensor, sources: Iterable[Tensor]) -> Tensor:
    """Note that torch would have saved no tensor to make `result` from `sources`, and return it."""
    if not (gradient_keepers or _derived) or not isinstance(result, Eager) or result.stop_gradient:
        return result
    if all(source is not result and (source.stop_gradient or _is_lasting(source)) for source in sources):
        _derived[id(result)] = result
    return result


def forget(tensor: Tensor) -> None:
    """For a tensor that gets another history."""
    _derived.pop(id(tensor), None)


def may_run_again() -> bool:
    for tensor in gradient_keepers.values():
        for role in ("_rt_views", "_rt_copies"):
            family = tensor.__dict__.get(role)
            is_live_leaf = family and not tensor.stop_gradient and native.is_leaf(tensor)
            if is_live_leaf and any(not view.stop_gradient for view in family):
                return True
    return bool(_derived)
