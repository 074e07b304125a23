"""Adam with the infinity norm in place of the second moment."""

from __future__ import annotations

from paddle import _C_ops as kernels

from paddlify_rt._core import Tensor

from ._stepping import Options, ParameterwiseOptimizer, State, advance, affine_, average_, descend_, with_decay, zeros
from .optimizer import ParamsT

__all__ = ["Adamax"]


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

    def _step_parameter(self, param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        step = advance(state)
        beta1, beta2 = options["betas"]
        grad = with_decay(grad, param, options)
        mean, peak = average_(state["exp_avg"], grad, beta1), state["exp_inf"]
        kernels.assign_out_(
            kernels.maximum(affine_(peak, beta2), affine_(kernels.abs(grad), 1.0, options["eps"])), peak
        )
        descend_(param, mean, peak, options["lr"] / (1 - beta1**step))
