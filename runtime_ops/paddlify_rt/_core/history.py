"""Walks over Paddle's autograd graph. Its nodes are told apart by their addresses."""

from __future__ import annotations

import weakref
from collections.abc import Container, Sequence
from typing import Any, Callable

from . import native
from .saved import own_handle
from .tensors import Eager, Tensor


def behind(tensors: Sequence[Tensor], known: Container[int] = ()) -> dict[int, Any]:
    """The nodes in the history of the tensors, as far as those that are `known`."""
    pending, found = [native.grad_fn(tensor) for tensor in tensors if not tensor.stop_gradient], {}
    while pending:
        node = pending.pop()
        if node is not None and (address := node.node_ptr()) not in found and address not in known:
            found[address] = node
            pending += node.next_functions
    return found


def leads_to(start: Any, wanted: Callable[[Any], bool], cleared: set[int]) -> bool:
    """Whether `start` or a node behind it is wanted. `cleared` collects the nodes for which the answer is no."""
    pending, seen = [start], set()
    while pending:
        node = pending.pop()
        if node is not None and (address := node.node_ptr()) not in seen and address not in cleared:
            if wanted(node):
                return True
            seen.add(address)
            pending += node.next_functions
    cleared |= seen
    return False


class _Companion:
    """The history of a tensor, without its memory. It is a hook only so that it lives as long as a node."""

    def __init__(self, tensor: Tensor) -> None:
        self.handle, self.key = own_handle(tensor), (id(tensor), native.grad_fn(tensor).node_ptr())
        self.handle._set_impl(Eager())

    def __call__(self, gradient: Tensor) -> None:
        return None


companions: weakref.WeakValueDictionary[int, _Companion] = weakref.WeakValueDictionary()


def needs_both_gradients(result: Tensor, first: Tensor) -> Tensor:
    """For an operation whose second derivative is wrong if a recorded pass has skipped its `first` operand."""
    companions[native.grad_fn(result).node_ptr()] = companion = _Companion(first)
    result._register_grad_hook(companion)
    return result
