"""Stochastic gradient descent, with momentum."""

from __future__ import annotations

from paddlify_rt._core import Tensor

from . import _fused
from . import _kernels as kernels
from ._stepping import Options, ParameterwiseOptimizer, State, add_scaled_, affine, affine_, with_decay
from .optimizer import ParamsT

__all__ = ["SGD", "sgd"]


class SGD(ParameterwiseOptimizer):
    _splits_complex = False
    _differentiates_options = True

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("nesterov needs a positive momentum and no dampening")
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "dampening": dampening,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
            "maximize": maximize,
            "foreach": foreach,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)

    def _state_of(self, param: Tensor, grad: Tensor, options: Options) -> State:
        return self.state[param] if options["momentum"] != 0 else {}

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        if _fused.sgd_step(param, grad, state, options):
            return
        grad = with_decay(grad, param, options)
        momentum = options["momentum"]
        if momentum != 0:
            velocity = state.get("momentum_buffer")
            if velocity is None:
                velocity = state["momentum_buffer"] = affine(grad.detach(), 1.0)
            else:
                add_scaled_(affine_(velocity, momentum), grad, 1 - options["dampening"])
            grad = kernels.add_(affine(velocity, momentum), grad) if options["nesterov"] else velocity
        add_scaled_(param, grad, -options["lr"])


def sgd(
    params: list[Tensor],
    d_p_list: list[Tensor],
    momentum_buffer_list: list[Tensor],
    has_sparse_grad: bool = False,
    foreach: bool | None = None,
    fused: bool | None = None,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    *,
    weight_decay: float,
    momentum: float,
    lr: float,
    dampening: float,
    nesterov: bool,
    maximize: bool,
) -> None:
    states = {"momentum_buffer": momentum_buffer_list}
    SGD._apply_to_lists(
        params,
        d_p_list,
        states,
        weight_decay=weight_decay,
        momentum=momentum,
        lr=lr,
        dampening=dampening,
        nesterov=nesterov,
        maximize=maximize,
        grad_scale=grad_scale,
        found_inf=found_inf,
    )
