"""Adam with the infinity norm in place of the second moment."""

from __future__ import annotations

from paddlify_rt._core import Tensor

from . import _kernels as kernels
from ._stepping import Options, ParameterwiseOptimizer, State, advance, affine_, average_, descend_, with_decay, zeros
from .optimizer import ParamsT

__all__ = ["Adamax", "adamax"]


class Adamax(ParameterwiseOptimizer):
    def __init__(
        self,
        params: ParamsT,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        capturable: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "betas": betas,
            "eps": eps,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "capturable": capturable,
        }
        super().__init__(params, defaults)

    def _initial_state(self, param: Tensor, options: Options) -> State:
        return zeros(param, "exp_avg", "exp_inf")

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        step = advance(state)
        beta1, beta2 = options["betas"]
        grad = with_decay(grad, param, options)
        mean, peak = average_(state["exp_avg"], grad, beta1), state["exp_inf"]
        kernels.assign_out_(
            kernels.maximum(affine_(peak, beta2), affine_(kernels.abs(grad), 1.0, options["eps"])), peak
        )
        descend_(param, mean, peak, options["lr"] / (1 - beta1**step))


def adamax(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_infs: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    maximize: bool = False,
    differentiable: bool = False,
    capturable: bool = False,
    has_complex: bool = False,
    *,
    eps: float,
    beta1: float,
    beta2: float,
    lr: float,
    weight_decay: float,
) -> None:
    states = {"exp_avg": exp_avgs, "exp_inf": exp_infs, "step": state_steps}
    Adamax._apply_to_lists(
        params,
        grads,
        states,
        eps=eps,
        betas=(beta1, beta2),
        lr=lr,
        weight_decay=weight_decay,
        maximize=maximize,
        differentiable=differentiable,
    )
