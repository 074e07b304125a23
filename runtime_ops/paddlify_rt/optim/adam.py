"""Adam, with the AMSGrad and decoupled weight decay variants."""

from __future__ import annotations

import math

import numpy as np
import paddle
from paddle import _C_ops

from paddlify_rt._core import Tensor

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

# The kernel forms 1 - beta in float32. Up to this beta, that puts a relative error below 3e-5 in the moments.
_LARGEST_FUSED_BETA = 0.999


def _fits_fused_kernel(beta1: float, beta2: float, *tensors: Tensor) -> bool:
    # The kernel reads raw memory, so state that a caller has replaced must be checked too.
    shape = tensors[0].shape
    return (
        max(beta1, beta2) <= _LARGEST_FUSED_BETA
        and 0 not in shape
        and all(
            x.dtype == paddle.float32 and x.shape == shape and x.is_contiguous() and x.place.is_cpu_place()
            for x in tensors
        )
    )


def _fused_step(param: Tensor, grad: Tensor, mean: Tensor, square: Tensor, step: float, options: Options) -> None:
    """One pass over memory with no temporaries.

    The kernel's own bias correction is in float32, so it is switched off with zero powers and folded into the rate
    and epsilon here. Using the rounded betas for it cancels their rounding in the update.
    """
    beta1, beta2 = (float(np.float32(beta)) for beta in options["betas"])
    correction = math.sqrt(1 - beta2**step)
    rate = _C_ops.full([1], options["lr"] * correction / (1 - beta1**step), paddle.float32, param.place)
    power = _C_ops.full([1], 0.0, paddle.float32, param.place)
    inputs = (param, grad, rate, mean, square, None, power, power, None, None)
    _C_ops.adam_(*inputs, beta1, beta2, options["eps"] * correction, False, 1000, False, True, False)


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
        beta1, beta2 = options["betas"]
        grad = with_decay(grad, param, options)
        mean, square = state["exp_avg"], state["exp_avg_sq"]
        if not (options["amsgrad"] or options["differentiable"]) and _fits_fused_kernel(
            beta1, beta2, param, grad, mean, square
        ):
            _fused_step(param, grad, mean, square, step, options)
            return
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
