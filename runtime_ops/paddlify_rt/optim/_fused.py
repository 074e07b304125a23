"""SGD and Adam as one compiled kernel for each parameter. Each function says whether the kernel took the step."""

from __future__ import annotations

from typing import Any, Callable

from paddlify_rt._core import Tensor, exporting, native, views
from paddlify_rt._core.write import overwritten
from paddlify_rt._kernels import calls

_DECOUPLED_DECAY, _NESTEROV, _FIRST_STEP = 1, 2, 4


def _update(
    launcher: Callable[..., Any], options: dict[str, Any], variant: Any, param: Tensor, grad: Tensor, *state: Any
) -> bool:
    """`variant` is the one setting that differs within a group. The group's launchers are kept among its options."""
    written = [tensor for tensor in (param, *state) if tensor is not None]
    if options["differentiable"] or exporting() or not all(map(views.shares_memory, written)):
        return False
    launchers = options.setdefault("launchers", {})
    if variant not in launchers:
        launchers[variant] = launcher(options, variant)
    if not launchers[variant](param, grad, *state):
        return False
    for tensor in written:
        overwritten(tensor)
    return True


def _sgd(options: dict[str, Any], first: bool) -> Callable[..., bool]:
    flags = _NESTEROV * bool(options["nesterov"]) | _FIRST_STEP * first
    numbers = (options["lr"], options["weight_decay"], options["momentum"], options["dampening"])
    return calls.elementwise("sgd_step", *map(float, numbers), flags)


def _adam(options: dict[str, Any], step: float) -> Callable[..., bool]:
    numbers = (options["lr"], options["weight_decay"], *options["betas"], options["eps"], step)
    flags = _DECOUPLED_DECAY * bool(options["decoupled_weight_decay"])
    return calls.elementwise("adam_step", *map(float, numbers), flags)


def sgd_step(param: Tensor, grad: Tensor, state: dict[str, Any], options: dict[str, Any]) -> bool:
    velocity = state.get("momentum_buffer") if options["momentum"] != 0 else None
    if velocity is not None or options["momentum"] == 0:
        return _update(_sgd, options, False, param, grad, velocity)
    velocity = calls.empty(native.dims(param), param)
    if not _update(_sgd, options, True, param, grad, velocity):
        return False
    state["momentum_buffer"] = velocity
    return True


def adam_step(param: Tensor, grad: Tensor, state: dict[str, Any], options: dict[str, Any], step: float) -> bool:
    largest = state["max_exp_avg_sq"] if options["amsgrad"] else None
    return _update(_adam, options, step, param, grad, state["exp_avg"], state["exp_avg_sq"], largest)
