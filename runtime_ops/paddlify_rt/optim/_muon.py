"""Muon: momentum, orthogonalised by Newton-Schulz iteration."""

from __future__ import annotations

import math
from typing import Callable

import numpy as np
import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, cast, is_tensor

from ._stepping import Options, ParameterwiseOptimizer, State, add_scaled_, affine_, zeros
from .optimizer import ParamsT

__all__ = ["Muon", "muon"]

# The factor on the rate, from the matrix's numbers of rows and columns.
_RATE_FACTORS: dict[str, Callable[[int, int], float]] = {
    "original": lambda rows, columns: math.sqrt(max(rows / columns, 1)),
    "match_rms_adamw": lambda rows, columns: math.sqrt(max(rows, columns)) / 5,
    "spectral_unclamped": lambda rows, columns: math.sqrt(rows / columns),
}
_MOST_ITERATIONS = 99


def _rounded(x: Tensor) -> Tensor:
    """torch iterates in bfloat16, whose kernels sum in float32 and round once. The rounding shows in the update."""
    return x.bfloat16().float()


def _orthogonalised(matrix: Tensor, options: Options) -> Tensor:
    if options["ns_steps"] > _MOST_ITERATIONS or len(options["ns_coefficients"]) != 3:
        raise ValueError(f"Muon needs three ns_coefficients, and ns_steps of at most {_MOST_ITERATIONS}")
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T, options).T
    linear, cubic, quintic = options["ns_coefficients"]
    x = _rounded(matrix)
    x = _rounded(x / _rounded(rt.linalg.vector_norm(x).clamp(min=options["eps"])))
    for _ in range(options["ns_steps"]):
        gram = _rounded(x @ x.T)
        x = _rounded(linear * x + _rounded(cubic * gram + quintic * (gram @ gram)) @ x)
    return x


class Muon(ParameterwiseOptimizer):
    _splits_complex = False

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        weight_decay: float = 0.1,
        momentum: float = 0.95,
        nesterov: bool = True,
        ns_coefficients: tuple[float, float, float] = (3.4445, -4.775, 2.0315),
        eps: float = 1e-7,
        ns_steps: int = 5,
        adjust_lr_fn: str | None = None,
    ) -> None:
        if adjust_lr_fn is not None and adjust_lr_fn not in _RATE_FACTORS:
            raise ValueError(f"adjust_lr_fn must be None or one of {list(_RATE_FACTORS)}, but got {adjust_lr_fn!r}")
        defaults = {
            "lr": lr,
            "weight_decay": weight_decay,
            "momentum": momentum,
            "nesterov": nesterov,
            "ns_coefficients": ns_coefficients,
            "eps": eps,
            "ns_steps": ns_steps,
            "adjust_lr_fn": adjust_lr_fn,
        }
        super().__init__(params, defaults)
        for param in (param for group in self.param_groups for param in group["params"]):
            if param.ndim != 2:
                raise ValueError(f"Muon takes matrices only, but a parameter has shape {list(param.shape)}")

    @classmethod
    def _completed(cls, given: Options) -> Options:
        options = super()._completed(given)
        if is_tensor(given["lr"]) and given["lr"].dtype == paddle.float32:
            # torch works out the decay and the step in the dtype of a tensor rate.
            options["lr"] = np.float32(options["lr"])
        return options

    def _state_of(self, param: Tensor, grad: Tensor, options: Options) -> State:
        if param.is_complex():
            raise RuntimeError("Muon does not take complex parameters")
        if "momentum_buffer" not in self.state[param]:
            self.state[param].update(zeros(param, "momentum_buffer"))
        return self.state[param]

    @staticmethod
    def _step_parameter(param: Tensor, grad: Tensor, state: State, options: Options) -> None:
        if param.ndim != 2:
            raise ValueError(f"Muon takes matrices only, but a parameter has shape {list(param.shape)}")
        mean = state["momentum_buffer"].lerp_(grad, 1 - options["momentum"])
        direction = grad.lerp(mean, options["momentum"]) if options["nesterov"] else mean
        update = cast(_orthogonalised(direction, options), param.dtype).contiguous()
        factor = _RATE_FACTORS[options["adjust_lr_fn"] or "original"](*param.shape)
        kept, step = float(1 - options["lr"] * options["weight_decay"]), float(options["lr"] * factor)
        add_scaled_(affine_(param, kept), update, -step)


def muon(
    params: list[Tensor],
    grads: list[Tensor],
    muon_momentum_bufs: list[Tensor],
    *,
    foreach: bool | None = None,
    lr: float,
    weight_decay: float,
    momentum: float,
    nesterov: bool,
    ns_coefficients: tuple[float, float, float],
    ns_steps: int,
    eps: float,
    adjust_lr_fn: str | None,
    has_complex: bool,
) -> None:
    states = {"momentum_buffer": muon_momentum_bufs}
    Muon._apply_to_lists(
        params,
        grads,
        states,
        lr=lr,
        weight_decay=weight_decay,
        momentum=momentum,
        nesterov=nesterov,
        ns_coefficients=ns_coefficients,
        ns_steps=ns_steps,
        eps=eps,
        adjust_lr_fn=adjust_lr_fn,
    )
