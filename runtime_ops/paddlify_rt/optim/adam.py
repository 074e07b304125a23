"""Adam, with the AMSGrad and decoupled weight decay variants."""

from __future__ import annotations

import math

from paddlify_rt._core import Tensor

from . import _fused
from . import _kernels as kernels
from ._stepping import (
    Options,
    ParameterwiseOptimizer,
    State,
    advance,
    average_,
    average_square_,
    descend_,
    root,
    with_decay,
    zeros,
)
from .optimizer import ParamsT

__all__ = ["Adam", "adam"]


class Adam(ParameterwiseOptimizer):
    _differentiates_options = True

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": tuple(betas),
            "eps": eps,
            "weight_decay": weight_decay,
            "amsgrad": amsgrad,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
            "fused": fused,
            "decoupled_weight_decay": decoupled_weight_decay,
        }
        super().__init__(params, defaults)

    def _initial_state(self, param: Tensor, options: Options) -> State:
        state = zeros(param, "exp_avg", "exp_avg_sq")
        return {**state, **zeros(param, "max_exp_avg_sq")} if options["amsgrad"] else state

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        step = advance(state)
        if _fused.adam_step(param, grad, state, options, step):
            return
        beta1, beta2 = options["betas"]
        grad = with_decay(grad, param, options)
        mean, square = state["exp_avg"], state["exp_avg_sq"]
        average_(mean, grad, beta1)
        average_square_(square, grad, beta2)
        if options["amsgrad"]:
            square = kernels.assign_out_(kernels.maximum(state["max_exp_avg_sq"], square), state["max_exp_avg_sq"])
        if options["differentiable"]:
            # Here torch corrects the bias in the dtype of its counter, which shows in float64 parameters.
            count = state["step"].clone()
            spread = square.sqrt() / (1 - beta2**count).sqrt() + options["eps"]
            descend_(param, mean, spread, options["lr"] / (1 - beta1**count))
            return
        spread = root(square, options["eps"], 1 / math.sqrt(1 - beta2**step))
        descend_(param, mean, spread, options["lr"] / (1 - beta1**step))


def adam(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    max_exp_avg_sqs: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    capturable: bool = False,
    differentiable: bool = False,
    fused: bool | None = None,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    has_complex: bool = False,
    decoupled_weight_decay: bool = False,
    *,
    amsgrad: bool,
    beta1: float,
    beta2: float,
    lr: float,
    weight_decay: float,
    eps: float,
    maximize: bool,
) -> None:
    states = {"exp_avg": exp_avgs, "exp_avg_sq": exp_avg_sqs, "max_exp_avg_sq": max_exp_avg_sqs, "step": state_steps}
    Adam._apply_to_lists(
        params,
        grads,
        states,
        amsgrad=amsgrad,
        betas=(beta1, beta2),
        lr=lr,
        weight_decay=weight_decay,
        eps=eps,
        maximize=maximize,
        differentiable=differentiable,
        grad_scale=grad_scale,
        found_inf=found_inf,
        decoupled_weight_decay=decoupled_weight_decay,
    )
