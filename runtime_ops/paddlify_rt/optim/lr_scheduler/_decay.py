"""Schedules that scale the current rate, so that they compose with each other and with changes made by hand."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from ..optimizer import Optimizer
from ._base import LRScheduler, callable_state, per_group, rates_of


class _Scaling(LRScheduler):
    """A schedule given twice: as the ratio to the previous epoch's rate, and as the ratio to the initial rate."""

    def _step_ratio(self) -> float:
        raise NotImplementedError

    def _total_ratio(self) -> float:
        raise NotImplementedError

    def get_lr(self) -> list[Any]:
        ratio = self._step_ratio()
        return [rate * ratio for rate in rates_of(self.optimizer)]

    def _get_closed_form_lr(self) -> list[Any]:
        ratio = self._total_ratio()
        return [rate * ratio for rate in self.base_lrs]


class StepLR(_Scaling):
    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1) -> None:
        if not isinstance(step_size, int) or step_size <= 0:
            raise ValueError(f"step_size must be a positive integer, but got {step_size!r}")
        self.step_size = step_size
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _step_ratio(self) -> float:
        return self.gamma if self.last_epoch != 0 and self.last_epoch % self.step_size == 0 else 1

    def _total_ratio(self) -> float:
        return self.gamma ** (self.last_epoch // self.step_size)


class MultiStepLR(_Scaling):
    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones = Counter(milestones)
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _step_ratio(self) -> float:
        return self.gamma ** self.milestones[self.last_epoch] if self.last_epoch in self.milestones else 1

    def _total_ratio(self) -> float:
        return self.gamma ** sum(times for epoch, times in self.milestones.items() if epoch <= self.last_epoch)


class ConstantLR(_Scaling):
    def __init__(
        self, optimizer: Optimizer, factor: float = 1.0 / 3, total_iters: int = 5, last_epoch: int = -1
    ) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(f"factor must lie in [0, 1], but got {factor}")
        self.factor = factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _step_ratio(self) -> float:
        if self.last_epoch == 0:
            return self.factor
        if self.last_epoch != self.total_iters:
            return 1
        if self.factor == 0:
            raise ValueError("the rate cannot be restored after a factor of 0")
        return 1 / self.factor

    def _total_ratio(self) -> float:
        return self.factor if self.last_epoch < self.total_iters else 1.0


class LinearLR(_Scaling):
    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1.0 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 < start_factor <= 1 or not 0 <= end_factor <= 1:
            raise ValueError(
                f"start_factor must lie in (0, 1] and end_factor in [0, 1], but got {start_factor}, {end_factor}"
            )
        self.start_factor = start_factor
        self.end_factor = end_factor
        self.total_iters = total_iters
        super().__init__(optimizer, last_epoch)

    def _step_ratio(self) -> float:
        if self.last_epoch == 0:
            return self.start_factor
        if self._is_initial or self.last_epoch > self.total_iters:
            return 1
        rise = self.end_factor - self.start_factor
        return 1 + rise / (self.total_iters * self.start_factor + (self.last_epoch - 1) * rise)

    def _total_ratio(self) -> float:
        rise = self.end_factor - self.start_factor
        return self.start_factor + rise * min(self.last_epoch, self.total_iters) / self.total_iters


class ExponentialLR(_Scaling):
    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def _step_ratio(self) -> float:
        return 1 if self._is_initial else self.gamma

    def _total_ratio(self) -> float:
        return self.gamma**self.last_epoch


class PolynomialLR(_Scaling):
    def __init__(self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1) -> None:
        self.total_iters = total_iters
        self.power = power
        super().__init__(optimizer, last_epoch)

    def _step_ratio(self) -> float:
        left = self.total_iters - self.last_epoch
        return 1 if self._is_initial or left < 0 else (left / (left + 1)) ** self.power

    def _total_ratio(self) -> float:
        return max(0.0, 1 - self.last_epoch / self.total_iters) ** self.power


class CosineAnnealingLR(LRScheduler):
    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max = T_max
        self.eta_min = eta_min
        super().__init__(optimizer, last_epoch)

    def _height(self, epoch: float) -> float:
        return (1 + math.cos(math.pi * epoch / self.T_max)) / 2

    def get_lr(self) -> list[Any]:
        rates, epoch = rates_of(self.optimizer), self.last_epoch
        if self._is_initial:
            return rates
        if self._step_count == 1 and epoch > 0:
            return self._get_closed_form_lr()
        if (epoch - 1 - self.T_max) % (2 * self.T_max) == 0:
            # Leaving the trough, where the height is zero and a ratio is undefined.
            return [rate + (base - self.eta_min) * (1 - self._height(1)) for rate, base in zip(rates, self.base_lrs)]
        ratio = self._height(epoch) / self._height(epoch - 1)
        return [self.eta_min + (rate - self.eta_min) * ratio for rate in rates]

    def _get_closed_form_lr(self) -> list[Any]:
        return [self.eta_min + (base - self.eta_min) * self._height(self.last_epoch) for base in self.base_lrs]


class _ByFunction(LRScheduler):
    def __init__(self, optimizer: Optimizer, lr_lambda: Any, last_epoch: int = -1) -> None:
        self.lr_lambdas = per_group("lr_lambda", optimizer, lr_lambda)
        if not all(map(callable, self.lr_lambdas)):
            raise TypeError("lr_lambda must be a function, or a list of functions")
        super().__init__(optimizer, last_epoch)

    def _scaled(self, rates: list[Any]) -> list[Any]:
        return [rate * function(self.last_epoch) for rate, function in zip(rates, self.lr_lambdas)]

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "lr_lambdas": [callable_state(function) for function in self.lr_lambdas]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict({**state_dict, "lr_lambdas": self.lr_lambdas})
        for function, saved in zip(self.lr_lambdas, state_dict["lr_lambdas"]):
            if saved:
                vars(function).update(saved)


class LambdaLR(_ByFunction):
    def get_lr(self) -> list[Any]:
        return self._scaled(self.base_lrs)


class MultiplicativeLR(_ByFunction):
    def get_lr(self) -> list[Any]:
        rates = rates_of(self.optimizer)
        return rates if self._is_initial else self._scaled(rates)
