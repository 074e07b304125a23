"""Rectified Adam."""

from __future__ import annotations

from paddlify_rt._core import Tensor

from ._stepping import (
    Options,
    ParameterwiseOptimizer,
    State,
    add_scaled_,
    advance,
    average_,
    average_square_,
    descend_,
    root,
    with_decay,
    zeros,
)
from .optimizer import ParamsT

__all__ = ["RAdam", "radam"]


class RAdam(ParameterwiseOptimizer):
    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "decoupled_weight_decay": decoupled_weight_decay,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _initial_state(self, param: Tensor, options: Options) -> State:
        return zeros(param, "exp_avg", "exp_avg_sq")

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        step = advance(state)
        beta1, beta2 = options["betas"]
        grad = with_decay(grad, param, options)
        mean = average_(state["exp_avg"], grad, beta1)
        square = average_square_(state["exp_avg_sq"], grad, beta2)
        rate, correction = options["lr"] / (1 - beta1**step), 1 - beta2**step
        longest = 2 / (1 - beta2) - 1
        length = longest - 2 * step * beta2**step / correction
        if length <= 5:  # Too few samples for the variance to be trusted.
            add_scaled_(param, mean, -rate)
            return
        rectifier = (length - 4) * (length - 2) * longest / ((longest - 4) * (longest - 2) * length)
        descend_(param, mean, root(square, options["eps"]), rate * (rectifier * correction) ** 0.5)


def radam(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    state_steps: list[Tensor],
    decoupled_weight_decay: bool = False,
    foreach: bool | None = None,
    differentiable: bool = False,
    capturable: bool = False,
    has_complex: bool = False,
    maximize: bool = False,
    *,
    beta1: float,
    beta2: float,
    lr: float,
    weight_decay: float,
    eps: float,
) -> None:
    states = {"exp_avg": exp_avgs, "exp_avg_sq": exp_avg_sqs, "step": state_steps}
    RAdam._apply_to_lists(
        params,
        grads,
        states,
        betas=(beta1, beta2),
        lr=lr,
        weight_decay=weight_decay,
        eps=eps,
        decoupled_weight_decay=decoupled_weight_decay,
        differentiable=differentiable,
        maximize=maximize,
    )
