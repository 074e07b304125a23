"""RMSprop, with the centred and momentum variants."""

from __future__ import annotations

from paddlify_rt._core import Tensor

from . import _kernels as kernels
from ._stepping import (
    Options,
    ParameterwiseOptimizer,
    State,
    add_scaled_,
    advance,
    affine_,
    average_,
    average_square_,
    descend_,
    root,
    with_decay,
    zeros,
)
from .optimizer import ParamsT

__all__ = ["RMSprop", "rmsprop"]


class RMSprop(ParameterwiseOptimizer):
    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "alpha": alpha,
            "eps": eps,
            "centered": centered,
            "weight_decay": weight_decay,
            "capturable": capturable,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _initial_state(self, param: Tensor, options: Options) -> State:
        wanted = {"square_avg": True, "momentum_buffer": options["momentum"] > 0, "grad_avg": options["centered"]}
        return zeros(param, *(name for name in wanted if wanted[name]))

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        advance(state)
        grad = with_decay(grad, param, options)
        variance = average_square_(state["square_avg"], grad, options["alpha"])
        if options["centered"]:
            mean = average_(state["grad_avg"], grad, options["alpha"])
            variance = kernels.subtract(variance, kernels.multiply(mean, mean))
        spread = root(variance, options["eps"])
        if options["momentum"] > 0:
            velocity = kernels.add_(
                affine_(state["momentum_buffer"], options["momentum"]), kernels.divide(grad, spread)
            )
            add_scaled_(param, velocity, -options["lr"])
        else:
            descend_(param, grad, spread, options["lr"])


def rmsprop(
    params: list[Tensor],
    grads: list[Tensor],
    square_avgs: list[Tensor],
    grad_avgs: list[Tensor],
    momentum_buffer_list: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    maximize: bool = False,
    differentiable: bool = False,
    capturable: bool = False,
    has_complex: bool = False,
    *,
    lr: float,
    alpha: float,
    eps: float,
    weight_decay: float,
    momentum: float,
    centered: bool,
) -> None:
    states = {
        "square_avg": square_avgs,
        "grad_avg": grad_avgs,
        "momentum_buffer": momentum_buffer_list,
        "step": state_steps,
    }
    RMSprop._apply_to_lists(
        params,
        grads,
        states,
        lr=lr,
        alpha=alpha,
        eps=eps,
        weight_decay=weight_decay,
        momentum=momentum,
        centered=centered,
        maximize=maximize,
        differentiable=differentiable,
    )
