"""Adam with Nesterov momentum."""

from __future__ import annotations

from paddlify_rt._core import Tensor

from ._stepping import (
    Options,
    ParameterwiseOptimizer,
    State,
    add_scaled_,
    advance,
    affine,
    affine_,
    average_,
    average_square_,
    descend_,
    root,
    scalar,
    with_decay,
    zeros,
)
from .optimizer import ParamsT

__all__ = ["NAdam", "nadam"]


class NAdam(ParameterwiseOptimizer):
    def __init__(
        self,
        params: ParamsT,
        lr: float = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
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
            "momentum_decay": momentum_decay,
            "decoupled_weight_decay": decoupled_weight_decay,
            "maximize": maximize,
            "foreach": foreach,
            "capturable": capturable,
            "differentiable": differentiable,
        }
        super().__init__(params, defaults)

    def _initial_state(self, param: Tensor, options: Options) -> State:
        return {"mu_product": scalar(1), **zeros(param, "exp_avg", "exp_avg_sq")}

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        step = advance(state)
        beta1, beta2 = options["betas"]
        grad = with_decay(grad, param, options)
        mu, next_mu = (beta1 * (1 - 0.5 * 0.96 ** (at * options["momentum_decay"])) for at in (step, step + 1))
        product = affine_(state["mu_product"], mu).item()
        mean = average_(state["exp_avg"], grad, beta1)
        spread = root(average_square_(state["exp_avg_sq"], grad, beta2), options["eps"], (1 - beta2**step) ** -0.5)
        direction = add_scaled_(affine(grad, (1 - mu) / (1 - product)), mean, next_mu / (1 - product * next_mu))
        descend_(param, direction, spread, options["lr"])


def nadam(
    params: list[Tensor],
    grads: list[Tensor],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    mu_products: list[Tensor],
    state_steps: list[Tensor],
    decoupled_weight_decay: bool = False,
    foreach: bool | None = None,
    capturable: bool = False,
    differentiable: bool = False,
    has_complex: bool = False,
    maximize: bool = False,
    *,
    beta1: float,
    beta2: float,
    lr: float,
    weight_decay: float,
    momentum_decay: float,
    eps: float,
) -> None:
    states = {"exp_avg": exp_avgs, "exp_avg_sq": exp_avg_sqs, "mu_product": mu_products, "step": state_steps}
    NAdam._apply_to_lists(
        params,
        grads,
        states,
        betas=(beta1, beta2),
        lr=lr,
        weight_decay=weight_decay,
        momentum_decay=momentum_decay,
        eps=eps,
        decoupled_weight_decay=decoupled_weight_decay,
        differentiable=differentiable,
        maximize=maximize,
    )
