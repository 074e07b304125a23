"""Adam on the cells that a sparse gradient stores. The others keep their values and their moments."""

from __future__ import annotations

import math
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt._core.sparse_gradients import cells_of, stored_cells

from ._stepping import Options, ParameterwiseOptimizer, State, average_, average_square_, descend_, root, zeros
from .optimizer import Optimizer, ParamsT

__all__ = ["SparseAdam", "sparse_adam"]


def _checked_cells(param: Tensor, grad: Tensor) -> Tensor:
    stored = stored_cells(param)
    if stored is None or bool(rt.count_nonzero(grad) != rt.count_nonzero(grad[stored])):
        raise RuntimeError("SparseAdam takes sparse gradients only, such as those of Embedding(sparse=True); use Adam")
    return stored


class SparseAdam(ParameterwiseOptimizer):
    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        if lr <= 0 or eps <= 0:
            raise ValueError(f"SparseAdam needs a positive lr and eps, but got {lr} and {eps}")
        super().__init__(params, {"lr": lr, "betas": betas, "eps": eps, "maximize": maximize})
        if any(param.is_complex() or param.is_sparse for group in self.param_groups for param in group["params"]):
            raise ValueError("SparseAdam takes real, dense parameters only")

    def __setstate__(self, state: State) -> None:
        # The count of steps stays a Python number.
        Optimizer.__setstate__(self, state)

    def _step_group(self, group: Options) -> None:
        for param in group["params"]:
            if param.grad is None:
                continue
            stored, state = _checked_cells(param, param.grad), self.state[param]
            if not state:
                state.update(step=0, **zeros(param, "exp_avg", "exp_avg_sq"))
            state["step"] += 1
            self._apply(param, param.grad, state, {**self._options_of(group), "stored": stored})

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        cells = options["stored"].nonzero(as_tuple=True)
        if not len(cells[0]):
            return
        beta1, beta2 = options["betas"]
        sample, values = grad[cells], param[cells]
        state["exp_avg"][cells] = mean = average_(state["exp_avg"][cells], sample, beta1)
        state["exp_avg_sq"][cells] = square = average_square_(state["exp_avg_sq"][cells], sample, beta2)
        rate = options["lr"] * math.sqrt(1 - beta2 ** state["step"]) / (1 - beta1 ** state["step"])
        descend_(values, mean, root(square, options["eps"]), rate)
        param[cells] = values


def sparse_adam(
    params: list[Tensor],
    grads: list[Any],
    exp_avgs: list[Tensor],
    exp_avg_sqs: list[Tensor],
    state_steps: list[int],
    *,
    eps: float,
    beta1: float,
    beta2: float,
    lr: float,
    maximize: bool,
) -> None:
    """The caller counts the steps."""
    options = {"eps": eps, "betas": (beta1, beta2), "lr": float(lr), "maximize": maximize}
    for param, grad, mean, square, step in zip(params, grads, exp_avgs, exp_avg_sqs, state_steps):
        stored = cells_of(grad) if grad.is_sparse else _checked_cells(param, grad)
        state = {"step": step, "exp_avg": mean, "exp_avg_sq": square}
        with rt.no_grad():
            SparseAdam._apply(param, grad.to_dense(), state, {**options, "stored": stored})
