"""Limited-memory BFGS over all parameters as one vector."""

from __future__ import annotations

from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor

from . import _kernels as kernels
from ._line_search import Probe, WolfeSearch
from ._stepping import State, add_scaled_, affine
from .optimizer import Optimizer, ParamsT, _get_value

__all__ = ["LBFGS"]


def _dot(a: Tensor, b: Tensor) -> float:
    return kernels.dot(a, b).item()


def _largest(x: Tensor) -> float:
    return rt.max(x.abs()).item()


def _real(x: Tensor) -> Tensor:
    return paddle.as_real(x) if x.is_complex() else x


class LBFGS(Optimizer):
    def __init__(
        self,
        params: ParamsT,
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        *,
        maximize: bool = False,
    ) -> None:
        if not lr >= 0:
            raise ValueError(f"lr must not be negative, but got {lr}")
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
            "maximize": maximize,
        }
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise ValueError("LBFGS takes one parameter group only")
        self._params = self.param_groups[0]["params"]

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._params = self.param_groups[0]["params"]

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        with rt.enable_grad():
            first_loss = closure()
        if self._params:
            with rt.no_grad():
                self._minimise(closure, self._signed(first_loss))
        return first_loss

    def _minimise(self, closure: Callable[[], Any], loss: float) -> None:
        options, state = self.param_groups[0], self.state[self._params[0]]
        if options["line_search_fn"] not in (None, "strong_wolfe"):
            raise RuntimeError(f"line_search_fn must be None or 'strong_wolfe', but got {options['line_search_fn']!r}")
        state["func_evals"] = state.get("func_evals", 0) + 1
        state.setdefault("n_iter", 0)
        grad, evaluations, tolerance = self._gather_flat_grad(), 1, options["tolerance_change"]
        if _largest(grad) <= options["tolerance_grad"]:
            return
        for remaining in reversed(range(options["max_iter"])):
            state["n_iter"] += 1
            length = _get_value(options["lr"])
            if state["n_iter"] == 1:
                state.update(d=affine(grad, -1.0), t=length, old_dirs=[], old_stps=[], ro=[], H_diag=1)
                length *= min(1.0, 1.0 / grad.abs().sum().item())
            else:
                self._remember(state, grad, options["history_size"])
                state.setdefault("al", [None] * options["history_size"])
                state["d"] = self._direction(state, grad)
            # After the first iteration torch stores the rate itself, which may be a tensor.
            state.update(t=length if state["n_iter"] == 1 else options["lr"], prev_flat_grad=grad, prev_loss=loss)
            direction = state["d"]
            slope = _dot(grad, direction)
            if slope > -tolerance:
                return
            spent = 0
            if options["line_search_fn"] is not None:
                origin = Probe(0.0, loss, grad, slope)
                search = WolfeSearch(
                    self._prober(closure, direction), origin, _largest(direction), options["max_eval"] - evaluations
                )
                length, loss, grad, _ = search.run(length)
                state["t"], spent = length, search.evaluations
                self._add_grad(length, direction)
            else:
                self._add_grad(length, direction)
                if remaining:
                    (loss, grad), spent = self._evaluate(closure), 1
            evaluations += spent
            state["func_evals"] += spent
            if (
                evaluations >= options["max_eval"]
                or _largest(grad) <= options["tolerance_grad"]
                or abs(length) * _largest(direction) <= tolerance
                or abs(loss - state["prev_loss"]) < tolerance
            ):
                return

    @staticmethod
    def _remember(state: State, grad: Tensor, history_size: int) -> None:
        """Add the last move and its change of gradient to the history, if they show positive curvature."""
        change, move = kernels.subtract(grad, state["prev_flat_grad"]), affine(state["d"], _get_value(state["t"]))
        curvature = kernels.dot(change, move)
        if curvature.item() > 1e-10:
            for name, newest in (("old_dirs", change), ("old_stps", move), ("ro", kernels.reciprocal(curvature))):
                state[name] = [*state[name], newest][-history_size:]
            state["H_diag"] = kernels.divide(curvature, kernels.dot(change, change))

    @staticmethod
    def _direction(state: State, grad: Tensor) -> Tensor:
        """The two-loop recursion: minus the estimated inverse Hessian times the gradient."""
        history = [(y, s, ro.item()) for y, s, ro in zip(state["old_dirs"], state["old_stps"], state["ro"])]
        direction = affine(grad, -1.0)
        weights = state["al"]
        for index, (change, move, ro) in reversed(list(enumerate(history))):
            weights[index] = affine(kernels.dot(move, direction), ro)
            add_scaled_(direction, change, -weights[index].item())
        direction = affine(direction, _get_value(state["H_diag"]))
        for weight, (change, move, ro) in zip(weights, history):
            add_scaled_(direction, move, weight.item() - _dot(change, direction) * ro)
        return direction

    def _prober(self, closure: Callable[[], Any], direction: Tensor) -> Callable[[float], Probe]:
        start = [param.clone() for param in self._params]

        def probe(length: float) -> Probe:
            self._add_grad(length, direction)
            loss, grad = self._evaluate(closure)
            for param, value in zip(self._params, start):
                param.copy_(value)
            return Probe(length, loss, grad, _dot(grad, direction))

        return probe

    def _signed(self, loss: Any) -> float:
        value = float(_get_value(loss))
        return -value if self.param_groups[0].get("maximize") else value

    def _evaluate(self, closure: Callable[[], Any]) -> tuple[float, Tensor]:
        with rt.enable_grad():
            loss = closure()
        return self._signed(loss), self._gather_flat_grad()

    def _gather_flat_grad(self) -> Tensor:
        grads = [rt.zeros_like(param) if param.grad is None else param.grad for param in self._params]
        flat = rt.cat([_real(grad).reshape([-1]) for grad in grads])
        # Always a copy: the closure may clear the gradients in place.
        return affine(flat, -1.0 if self.param_groups[0].get("maximize") else 1.0)

    def _add_grad(self, step_size: float, update: Tensor) -> None:
        offset = 0
        for param in map(_real, self._params):
            count = rt.numel(param)
            param.add_(update[offset : offset + count].reshape(param.shape), alpha=step_size)
            offset += count
