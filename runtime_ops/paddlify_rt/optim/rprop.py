"""Resilient backpropagation: a step size per element, driven by the sign of the gradient."""

from __future__ import annotations

import paddlify_rt as rt
from paddlify_rt._core import Tensor

from . import _kernels as kernels
from ._stepping import Options, ParameterwiseOptimizer, State, advance, affine, filled, zeros
from .optimizer import ParamsT

__all__ = ["Rprop", "rprop"]


class Rprop(ParameterwiseOptimizer):
    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-2,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50),
        *,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0.0 < etas[0] < 1.0 < etas[1]:
            raise ValueError(f"etas must satisfy 0 < etas[0] < 1 < etas[1], but got {etas}")
        defaults = {
            "lr": lr,
            "etas": etas,
            "step_sizes": step_sizes,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _initial_state(self, param: Tensor, options: Options) -> State:
        return {**zeros(param, "prev"), "step_size": filled(param, options["lr"])}

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        advance(state)
        shrink, grow = options["etas"]
        agreement, size = kernels.multiply(grad, state["prev"]), state["step_size"]
        flipped = agreement < 0
        resized = kernels.where(flipped, affine(size, shrink), kernels.where(agreement > 0, affine(size, grow), size))
        kernels.assign_out_(rt.clamp(resized, *options["step_sizes"]), size)
        grad = kernels.where(flipped, filled(grad, 0.0), grad)
        kernels.subtract_(param, kernels.multiply_(kernels.sign(grad), size))
        kernels.assign_out_(grad, state["prev"])


def rprop(
    params: list[Tensor],
    grads: list[Tensor],
    prevs: list[Tensor],
    step_sizes: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    capturable: bool = False,
    maximize: bool = False,
    differentiable: bool = False,
    has_complex: bool = False,
    *,
    step_size_min: float,
    step_size_max: float,
    etaminus: float,
    etaplus: float,
) -> None:
    states = {"prev": prevs, "step_size": step_sizes, "step": state_steps}
    Rprop._apply_to_lists(
        params,
        grads,
        states,
        step_sizes=(step_size_min, step_size_max),
        etas=(etaminus, etaplus),
        maximize=maximize,
        differentiable=differentiable,
    )
