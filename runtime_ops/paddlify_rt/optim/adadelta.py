"""Adadelta: steps scaled by the ratio of past updates to past gradients."""

from __future__ import annotations

from paddlify_rt._core import Tensor

from . import _kernels as kernels
from ._stepping import (
    Options,
    ParameterwiseOptimizer,
    State,
    add_scaled_,
    advance,
    affine,
    average_square_,
    with_decay,
    zeros,
)
from .optimizer import ParamsT

__all__ = ["Adadelta", "adadelta"]


class Adadelta(ParameterwiseOptimizer):
    def __init__(
        self,
        params: ParamsT,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0.0 <= rho <= 1.0:
            raise ValueError(f"rho must lie in [0, 1], but got {rho}")
        defaults = {
            "lr": lr,
            "rho": rho,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "capturable": capturable,
            "foreach": foreach,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _initial_state(self, param: Tensor, options: Options) -> State:
        return zeros(param, "square_avg", "acc_delta")

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        advance(state)
        rho, eps = options["rho"], options["eps"]
        grad = with_decay(grad, param, options)
        spread = kernels.sqrt_(affine(average_square_(state["square_avg"], grad, rho), 1.0, eps))
        delta = kernels.multiply_(kernels.divide_(kernels.sqrt_(affine(state["acc_delta"], 1.0, eps)), spread), grad)
        average_square_(state["acc_delta"], delta, rho)
        add_scaled_(param, delta, -options["lr"])


def adadelta(
    params: list[Tensor],
    grads: list[Tensor],
    square_avgs: list[Tensor],
    acc_deltas: list[Tensor],
    state_steps: list[Tensor],
    capturable: bool = False,
    foreach: bool | None = None,
    differentiable: bool = False,
    has_complex: bool = False,
    *,
    lr: float,
    rho: float,
    eps: float,
    weight_decay: float,
    maximize: bool,
) -> None:
    states = {"square_avg": square_avgs, "acc_delta": acc_deltas, "step": state_steps}
    Adadelta._apply_to_lists(
        params,
        grads,
        states,
        lr=lr,
        rho=rho,
        eps=eps,
        weight_decay=weight_decay,
        maximize=maximize,
        differentiable=differentiable,
    )
