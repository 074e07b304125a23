"""Stochastic weight averaging and exponential moving averages of a model."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.nn.modules.batchnorm import _BatchNorm
from paddlify_rt.nn.modules.module import Module

from .lr_scheduler._base import LRScheduler, per_group
from .optimizer import Optimizer

__all__ = [
    "AveragedModel",
    "SWALR",
    "get_ema_avg_fn",
    "get_ema_multi_avg_fn",
    "get_swa_avg_fn",
    "get_swa_multi_avg_fn",
    "update_bn",
]

_Average = Callable[[Any, Any, Any], Any]


def _over_lists(average: _Average) -> _Average:
    def update(averaged: list[Tensor], current: list[Tensor], num_averaged: Any) -> None:
        with rt.no_grad():
            for mean, sample in zip(averaged, current):
                mean.copy_(average(mean, sample, num_averaged))

    return update


def get_ema_avg_fn(decay: float = 0.999) -> _Average:
    if not 0.0 <= decay <= 1.0:
        raise ValueError(f"decay must lie in [0, 1], but got {decay}")
    return rt.no_grad()(lambda mean, sample, num_averaged: decay * mean + (1 - decay) * sample)


def get_swa_avg_fn() -> _Average:
    return rt.no_grad()(lambda mean, sample, num_averaged: mean + (sample - mean) / (num_averaged + 1))


def get_ema_multi_avg_fn(decay: float = 0.999) -> _Average:
    return _over_lists(get_ema_avg_fn(decay))


def get_swa_multi_avg_fn() -> _Average:
    return _over_lists(get_swa_avg_fn())


class AveragedModel(Module):
    """A copy of a model whose parameters are a running average of the original's."""

    def __init__(
        self,
        model: Module,
        device: Any = None,
        avg_fn: _Average | None = None,
        multi_avg_fn: _Average | None = None,
        use_buffers: bool = False,
    ) -> None:
        super().__init__()
        if avg_fn is not None and multi_avg_fn is not None:
            raise AssertionError("pass avg_fn or multi_avg_fn, not both")
        self.module = copy.deepcopy(model) if device is None else copy.deepcopy(model).to(device)
        self.register_buffer("n_averaged", rt.tensor(0, device=device))
        self.avg_fn = avg_fn
        self.multi_avg_fn = multi_avg_fn
        self.use_buffers = use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def update_parameters(self, model: Module) -> None:
        averaged = list(zip(self.module.parameters(), model.parameters()))
        copied = list(zip(self.module.buffers(), model.buffers()))
        if self.n_averaged.item() == 0:
            averaged, copied = [], averaged + copied
        elif self.use_buffers:
            averaged, copied = averaged + copied, []
        update = self.multi_avg_fn or _over_lists(self.avg_fn or get_swa_avg_fn())
        with rt.no_grad():
            lists = [[own.detach() for own, _ in averaged], [new.detach().to(own.device) for own, new in averaged]]
            for (device, _), ((means, samples), _) in Optimizer._group_tensors_by_device_and_dtype(lists).items():
                update(means, samples, self.n_averaged.to(device))
            for own, new in copied:
                own.copy_(new)
            self.n_averaged.add_(1)


def update_bn(loader: Iterable[Any], model: Module, device: Any = None) -> None:
    """Recompute batch normalisation statistics as plain averages over one pass of the loader."""
    momenta = [(layer, layer.momentum) for layer in model.modules() if isinstance(layer, _BatchNorm)]
    if not momenta:
        return
    modes = [(layer, layer.training) for layer in model.modules()]
    model.train()
    for layer, _ in momenta:
        layer.reset_running_stats()
        layer.momentum = None
    try:
        with rt.no_grad():
            for batch in loader:
                inputs = batch[0] if isinstance(batch, (list, tuple)) else batch
                model(inputs if device is None else inputs.to(device))
    finally:
        for layer, momentum in momenta:
            layer.momentum = momentum
        for layer, training in modes:
            if layer.training != training:
                layer.train(training)


class SWALR(LRScheduler):
    """Anneal each rate from its present value to `swa_lr`, then hold it."""

    def __init__(
        self,
        optimizer: Optimizer,
        swa_lr: Any,
        anneal_epochs: int = 10,
        anneal_strategy: str = "cos",
        last_epoch: int = -1,
    ) -> None:
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be 'cos' or 'linear', but got {anneal_strategy!r}")
        if not isinstance(anneal_epochs, int) or anneal_epochs < 0:
            raise ValueError(f"anneal_epochs must be an integer of at least 0, but got {anneal_epochs}")
        for group, rate in zip(optimizer.param_groups, per_group("swa_lr", optimizer, swa_lr)):
            group["swa_lr"] = rate
        self._anneal_strategy = anneal_strategy
        self.anneal_epochs = anneal_epochs
        super().__init__(optimizer, last_epoch)

    def _progress(self, step: int) -> float:
        fraction = max(0.0, min(1.0, step / max(1, self.anneal_epochs)))
        return (1 - math.cos(math.pi * fraction)) / 2 if self._anneal_strategy == "cos" else fraction

    def get_lr(self) -> list[Any]:
        step = max(self._step_count - 1, int(self.anneal_epochs == 0))
        before, now = self._progress(step - 1), self._progress(step)
        gap_kept = 0.0 if before == 1 else (1 - now) / (1 - before)
        return [group["swa_lr"] + (group["lr"] - group["swa_lr"]) * gap_kept for group in self.optimizer.param_groups]
