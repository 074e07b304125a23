"""Adafactor: second moments kept per row and per column."""

from __future__ import annotations

import paddlify_rt as rt
from paddlify_rt._core import Tensor

from . import _kernels as kernels
from ._stepping import Options, ParameterwiseOptimizer, State, add_scaled_, advance, affine_, average_, zeros
from .optimizer import ParamsT

__all__ = ["Adafactor", "adafactor"]


def _root_mean_square(x: Tensor) -> float:
    return kernels.multiply(x, x).mean().item() ** 0.5


class Adafactor(ParameterwiseOptimizer):
    _implied_options: Options = {}

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-2,
        beta2_decay: float = -0.8,
        eps: tuple[float | None, float] = (None, 1e-3),
        d: float = 1.0,
        weight_decay: float = 0.0,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
    ) -> None:
        if beta2_decay > 0 or d < 1 or any(bound is not None and bound < 0 for bound in eps):
            raise ValueError(
                f"Adafactor needs beta2_decay <= 0, d >= 1 and eps >= 0, but got {beta2_decay}, {d}, {eps}"
            )
        defaults = {
            "lr": lr,
            "beta2_decay": beta2_decay,
            "eps": eps,
            "d": d,
            "weight_decay": weight_decay,
            "foreach": foreach,
            "maximize": maximize,
        }
        super().__init__(params, defaults)

    def _initial_state(self, param: Tensor, options: Options) -> State:
        if param.is_complex():
            raise RuntimeError("Adafactor does not take complex parameters")
        if param.ndim < 2:
            return zeros(param, "variance")
        *batch, rows, columns = param.shape
        return {"row_var": param.new_zeros((*batch, rows, 1)), "col_var": param.new_zeros((*batch, 1, columns))}

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        step = advance(state)
        floor, smallest_scale = options["eps"]
        floor = rt.finfo(param.dtype).eps if floor is None else floor
        decay = 1 - step ** options["beta2_decay"]
        rate = max(smallest_scale, _root_mean_square(param)) * min(options["lr"], step**-0.5)
        affine_(param, 1 - options["lr"] * options["weight_decay"])
        square = kernels.multiply(grad, grad)
        if param.ndim < 2:
            variance = average_(state["variance"], square, decay)
        else:
            rows = average_(state["row_var"], square.mean(-1, keepdim=True), decay)
            columns = average_(state["col_var"], square.mean(-2, keepdim=True), decay)
            variance = rows * columns / rows.mean(-2, keepdim=True).clamp(min=floor)
        update = grad * variance.clamp(min=floor * floor).rsqrt()
        add_scaled_(param, update, -rate / max(1.0, _root_mean_square(update) / options["d"]))


def adafactor(
    params: list[Tensor],
    grads: list[Tensor],
    row_vars: list[Tensor],
    col_vars: list[Tensor],
    variances: list[Tensor],
    state_steps: list[Tensor],
    foreach: bool | None = None,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    has_complex: bool = False,
    *,
    d: float,
    lr: float,
    beta2_decay: float,
    weight_decay: float,
    eps1: float,
    eps2: float,
    maximize: bool,
) -> None:
    states = {"row_var": row_vars, "col_var": col_vars, "variance": variances, "step": state_steps}
    Adafactor._apply_to_lists(
        params,
        grads,
        states,
        d=d,
        lr=lr,
        beta2_decay=beta2_decay,
        weight_decay=weight_decay,
        eps=(eps1, eps2),
        maximize=maximize,
        grad_scale=grad_scale,
        found_inf=found_inf,
    )
