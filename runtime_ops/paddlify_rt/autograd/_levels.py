"""Differentiations in progress: those of `torch.func` and of forward mode, which nest.

All of them record on Paddle's one tape, through leaves of their own. A result keeps its history only if that also
leads to something else that requires grad, which is when torch's result has one.
"""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from paddle.base import core

from .._core import history, kernels, native
from .._core.dtypes import FLOAT, KIND
from .._core.errors import UnsupportedError
from .._core.saved import own_handle
from .._core.sizes import sizes
from .._core.tensors import Tensor, exporting, is_tensor

_LEAF = "GradNodeAccumulation"


class _State(threading.local):
    def __init__(self) -> None:
        self.levels: list[Level] = []
        # Whether the running backward pass only lays out the path that tangents will take.
        self.transposing = False


state = _State()


class Level:
    def __init__(self, forward: bool) -> None:
        if exporting():
            raise UnsupportedError("torch.func's derivatives and forward mode cannot be part of a static graph")
        self.forward = forward
        self.keeps_history: bool = core._has_grad()
        self.sources: list[Tensor] = []
        # Whether tangents follow some rule other than the transpose of the backward pass.
        self.has_tangent_rules = False
        self._enclosing = list(state.levels)
        # Their nodes by address, which holding them keeps from being reused.
        self._own_leaves: dict[int, Any] = {}

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        before = core._has_grad()
        state.levels.append(self)
        core._set_has_grad(True)
        try:
            yield
        finally:
            core._set_has_grad(before)
            state.levels.remove(self)

    def new_leaf(self, value: Tensor) -> Tensor:
        leaf = native.detach(value)
        leaf.stop_gradient = False
        self.adopt_leaves(history.behind([leaf]))
        return leaf

    def adopt_leaves(self, found: dict[int, Any]) -> None:
        leaves = {address: node for address, node in found.items() if node.name() == _LEAF}
        for level in (*self._enclosing, self):
            level._own_leaves.update(leaves)

    def track(self, tensor: Any) -> Tensor:
        """A stand-in for `tensor` that becomes the next of `sources`."""
        if not is_tensor(tensor):
            raise ValueError(f"only tensors can be differentiated, not {type(tensor).__name__}")
        if KIND[tensor.dtype] < FLOAT:
            raise RuntimeError("only floating-point and complex tensors can be differentiated")
        linked = self.keeps_history and not tensor.stop_gradient
        source = kernels.reshape(tensor, sizes(tensor)) if linked else self.new_leaf(tensor)
        self.sources.append(own_handle(source))
        return source

    def leads_outside(self, tensor: Tensor, cleared: set[int]) -> bool:
        """Whether the history of `tensor` matters beyond this level. `cleared` collects nodes whose does not."""
        if tensor.stop_gradient or not self.keeps_history:
            return False
        return history.leads_to(native.grad_fn(tensor), self._is_foreign_leaf, cleared)

    def _is_foreign_leaf(self, node: Any) -> bool:
        return node.name() == _LEAF and node.node_ptr() not in self._own_leaves

    def release(self, values: Sequence[Any]) -> list[Any]:
        """The values as the caller gets them."""
        cleared: set[int] = set()
        return [
            native.detach(value)
            if is_tensor(value) and not value.stop_gradient and not self.leads_outside(value, cleared)
            else value
            for value in values
        ]


def carrying_tangents() -> bool:
    return any(level.forward for level in state.levels)


def note_tangent_rule() -> None:
    for level in state.levels:
        level.has_tangent_rules = True


def overrules_no_grad() -> bool:
    """Tangents pass through a user's `no_grad`, so recording must go on. It can where no gradient is at stake."""
    if not (core._has_grad() and carrying_tangents()):
        return False
    if all(level.forward for level in state.levels) and not state.levels[0].keeps_history:
        return True
    if any(level.forward and level.sources for level in state.levels):
        warnings.warn(
            "no_grad inside forward-mode differentiation stops tangents, unlike in torch. If any have to pass "
            "through it, start the differentiation itself under no_grad",
            stacklevel=3,
        )
    return False
