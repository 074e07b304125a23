"""Adagrad: rates that shrink with the sum of squared gradients."""

from __future__ import annotations

from paddlify_rt._core import Tensor

from . import _kernels as kernels
from ._stepping import Options, ParameterwiseOptimizer, State, advance, descend_, filled, root, with_decay
from .optimizer import ParamsT

__all__ = ["Adagrad", "adagrad"]


class Adagrad(ParameterwiseOptimizer):
    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = {
            "lr": lr,
            "lr_decay": lr_decay,
            "eps": eps,
            "weight_decay": weight_decay,
            "initial_accumulator_value": initial_accumulator_value,
            "foreach": foreach,
            "maximize": maximize,
            "differentiable": differentiable,
            "fused": fused,
        }
        super().__init__(params, defaults)
        # Unlike the others, this optimizer has state before its first step.
        for group in self.param_groups:
            for param in group["params"]:
                self._state_of(param, param, group)

    def _initial_state(self, param: Tensor, options: Options) -> State:
        return {"sum": filled(param, self.defaults["initial_accumulator_value"])}

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        step = advance(state)
        grad = with_decay(grad, param, options)
        total = kernels.add_(state["sum"], kernels.multiply(grad, grad))
        descend_(param, grad, root(total, options["eps"]), options["lr"] / (1 + (step - 1) * options["lr_decay"]))


def adagrad(
    params: list[Tensor],
    grads: list[Tensor],
    state_sums: list[Tensor],
    state_steps: list[Tensor],
    fused: bool | None = None,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    has_sparse_grad: bool = False,
    foreach: bool | None = None,
    differentiable: bool = False,
    has_complex: bool = False,
    *,
    lr: float,
    weight_decay: float,
    lr_decay: float,
    eps: float,
    maximize: bool,
) -> None:
    states = {"sum": state_sums, "step": state_steps}
    Adagrad._apply_to_lists(
        params,
        grads,
        states,
        lr=lr,
        weight_decay=weight_decay,
        lr_decay=lr_decay,
        eps=eps,
        maximize=maximize,
        grad_scale=grad_scale,
        found_inf=found_inf,
        differentiable=differentiable,
    )
