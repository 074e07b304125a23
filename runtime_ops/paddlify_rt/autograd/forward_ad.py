"""Forward mode. Operations on dual tensors are recorded, and `unpack_dual` works the tangent out from the record."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

from paddle.base import core

from .._core import kernels, nodes
from .._core.sizes import sizes
from .._core.tensors import Tensor, is_tensor
from ._derivative import Derivative
from ._levels import Level, note_tangent_rule, state
from .grad_mode import set_grad_enabled

__all__ = ["UnpackedDualTensor", "dual_level", "enter_dual_level", "exit_dual_level", "make_dual", "unpack_dual"]


class UnpackedDualTensor(NamedTuple):
    primal: Tensor
    tangent: Tensor | None


class _DualLevel(Level):
    def __init__(self) -> None:
        super().__init__(forward=True)
        self.tangents: list[Tensor] = []
        self.outer_grad_mode = self.keeps_history


def _find_level(number: int | None) -> _DualLevel | None:
    found = next((level for level in state.levels if isinstance(level, _DualLevel)), None)
    if number is not None and number >= (found is not None):
        raise RuntimeError(f"there is no forward-mode level {number}")
    return found


def _open_level(number: int | None) -> _DualLevel:
    found = _find_level(number)
    if found is None:
        raise RuntimeError("no forward-mode level is open; enter one with dual_level()")
    return found


def enter_dual_level() -> int:
    if _find_level(None) is not None:
        raise RuntimeError("forward-mode levels cannot be nested; torch.func.jvp can")
    state.levels.append(_DualLevel())
    return 0


def exit_dual_level(*, level: int | None = None) -> None:
    closing = _open_level(level)
    state.levels.remove(closing)
    if not closing.outer_grad_mode:
        core._set_has_grad(False)


class dual_level(contextlib.ContextDecorator):
    def __enter__(self) -> int:
        return enter_dual_level()

    def __exit__(self, *exception: object) -> None:
        exit_dual_level()


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    current = _open_level(level)
    if not all(is_tensor(item) and (item.is_floating_point() or item.is_complex()) for item in (tensor, tangent)):
        raise ValueError("a dual tensor is made of two floating-point or complex tensors")
    if sizes(tensor) != sizes(tangent):
        raise RuntimeError(f"a tangent of shape {list(sizes(tangent))} does not fit shape {list(sizes(tensor))}")
    if not core._has_grad():
        # Tangents need the record even under no_grad.
        current.keeps_history = False
        core._set_has_grad(True)
    dual = current.track(tensor)
    current.tangents.append(tangent)
    return dual


def _without_tangent(tensor: Tensor) -> Tensor:
    """Passes gradients on, but not tangents."""
    if tensor.stop_gradient:
        return tensor

    def backward(gradients: list[Any]) -> list[Any]:
        return [None] if state.transposing else [kernels.clone(gradients[0])]

    note_tangent_rule()
    return nodes.attach([tensor], [tensor], backward)[0]


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    current = _find_level(level)
    if current is None or tensor.stop_gradient:
        return UnpackedDualTensor(tensor, None)
    with set_grad_enabled(current.keeps_history):
        (tangent,) = Derivative(current, [tensor]).push(current.tangents)
    if tangent is None:
        return UnpackedDualTensor(tensor, None)
    return UnpackedDualTensor(*map(_without_tangent, current.release([tensor, tangent])))
