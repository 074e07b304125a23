"""The scheduler protocol, and access to the rates of an optimizer's groups."""

from __future__ import annotations

import types
from collections.abc import Iterable
from typing import Any

from paddlify_rt._core import is_tensor

from ..optimizer import Optimizer, _get_value


def _snapshot(value: Any) -> Any:
    return value.clone() if is_tensor(value) else value


def check_optimizer(optimizer: Any) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
    return optimizer


def per_group(name: str, optimizer: Optimizer, value: Any) -> list[Any]:
    """One value for each parameter group, from a single value or a list."""
    count = len(optimizer.param_groups)
    values = value if isinstance(value, (list, tuple)) else [value] * count
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} values, but the optimizer has {count} parameter groups")
    return [_snapshot(item) for item in values]


def rates_of(optimizer: Optimizer, key: str = "lr") -> list[Any]:
    return [_snapshot(group[key]) for group in optimizer.param_groups]


def set_rates(optimizer: Optimizer, rates: Iterable[Any]) -> None:
    for group, rate in zip(optimizer.param_groups, per_group("the schedule", optimizer, list(rates))):
        if is_tensor(group["lr"]):
            group["lr"].fill_(_get_value(rate))
        else:
            group["lr"] = rate


def callable_state(function: Any) -> dict[str, Any] | None:
    """The attributes of a callable object. A plain function has nothing to save."""
    return None if function is None or isinstance(function, types.FunctionType) else dict(vars(function))


class LRScheduler:
    """Subclasses define `get_lr`, and `_get_closed_form_lr` if the rate follows from the epoch alone."""

    _get_lr_called_within_step = False
    _is_initial = False
    _last_lr: list[Any]

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self.optimizer = check_optimizer(optimizer)
        for index, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", _snapshot(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(f"resuming at epoch {last_epoch} needs 'initial_lr' in param_groups[{index}]")
        self.base_lrs = rates_of(optimizer, "initial_lr")
        self.last_epoch = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count = 0
        self._is_initial = True
        try:
            self.step()
        finally:
            self._is_initial = False

    def state_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)

    def get_last_lr(self) -> list[Any]:
        return self._last_lr

    def get_lr(self) -> list[Any]:
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr()")

    def step(self, epoch: Any = None) -> None:
        self._step_count += 1
        self._update_lr(epoch)

    def _update_lr(self, epoch: Any = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._publish(self.get_lr if epoch is None else getattr(self, "_get_closed_form_lr", self.get_lr))

    def _publish(self, compute: Any) -> None:
        self._get_lr_called_within_step = True
        try:
            set_rates(self.optimizer, compute())
        finally:
            self._get_lr_called_within_step = False
        self._last_lr = rates_of(self.optimizer)


class _LRScheduler(LRScheduler):
    """The base class under its older name."""
