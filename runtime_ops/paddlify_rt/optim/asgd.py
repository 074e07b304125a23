"""Averaged stochastic gradient descent."""

from __future__ import annotations

from paddlify_rt._core import Tensor

from ._stepping import (
    Options,
    ParameterwiseOptimizer,
    State,
    add_scaled_,
    advance,
    affine_,
    average_,
    scalar,
    with_decay,
    zeros,
)
from .optimizer import ParamsT

__all__ = ["ASGD", "asgd"]


class ASGD(ParameterwiseOptimizer):
    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-2,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "lambd": lambd,
            "alpha": alpha,
            "t0": t0,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _initial_state(self, param: Tensor, options: Options) -> State:
        return {"eta": scalar(options["lr"]), "mu": scalar(1), **zeros(param, "ax")}

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        step = advance(state)
        rate, lambd = options["lr"], options["lambd"]
        eta, mu = state["eta"].item(), state["mu"].item()
        grad = with_decay(grad, param, options)
        add_scaled_(affine_(param, 1 - lambd * eta), grad, -eta)
        average_(state["ax"], param, 1 - mu)
        affine_(state["eta"], 0.0, rate / (1 + lambd * rate * step) ** options["alpha"])
        affine_(state["mu"], 0.0, 1 / max(1, step - options["t0"]))


def asgd(
    params: list[Tensor],
    grads: list[Tensor],
    axs: list[Tensor],
    mus: list[Tensor],
    etas: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    maximize: bool = False,
    differentiable: bool = False,
    capturable: bool = False,
    has_complex: bool = False,
    *,
    lambd: float,
    lr: float,
    t0: float,
    alpha: float,
    weight_decay: float,
) -> None:
    states = {"ax": axs, "mu": mus, "eta": etas, "step": state_steps}
    ASGD._apply_to_lists(
        params,
        grads,
        states,
        lambd=lambd,
        lr=lr,
        t0=t0,
        alpha=alpha,
        weight_decay=weight_decay,
        maximize=maximize,
        differentiable=differentiable,
    )
