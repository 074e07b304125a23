"""The schedules: which rank holds which stages, and in what order it runs their micro-batches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

from paddlify_rt._core import Tensor

from . import _orders
from ._orders import Action
from ._schedule import _PipelineSchedule
from .stage import PipelineStage

__all__ = [
    "PipelineScheduleMulti",
    "PipelineScheduleSingle",
    "Schedule1F1B",
    "ScheduleDualPipeV",
    "ScheduleGPipe",
    "ScheduleInterleaved1F1B",
    "ScheduleInterleavedZeroBubble",
    "ScheduleLoopedBFS",
    "ScheduleZBVZeroBubble",
    "_PipelineSchedule",
    "get_schedule_class",
]


class PipelineScheduleSingle(_PipelineSchedule):
    """One stage on each rank."""

    def __init__(
        self,
        stage: PipelineStage,
        n_microbatches: int,
        loss_fn: Callable[..., Tensor] | None = None,
        args_chunk_spec: Any = None,
        kwargs_chunk_spec: Any = None,
        output_merge_spec: Any = None,
        scale_grads: bool = True,
    ) -> None:
        specs = (args_chunk_spec, kwargs_chunk_spec)
        super().__init__([stage], n_microbatches, loss_fn, specs, output_merge_spec, scale_grads)
        self._stage = stage

    def _finish_gradients(self) -> None:
        super()._finish_gradients()
        # torch's schedules of one stage also scale, after `eval`, whatever gradients an earlier `step` left.
        if self.scale_grads and not self._has_backward:
            self._stage.scale_grads(self._n_microbatches)


class PipelineScheduleMulti(_PipelineSchedule):
    """Several stages on each rank. The options after `backward_requires_autograd` tune only FSDP and torch's sends."""

    def __init__(
        self,
        stages: Sequence[PipelineStage],
        n_microbatches: int,
        loss_fn: Callable[..., Tensor] | None = None,
        args_chunk_spec: Any = None,
        kwargs_chunk_spec: Any = None,
        output_merge_spec: Any = None,
        scale_grads: bool = True,
        backward_requires_autograd: bool = True,
        defer_pp_recv: bool = False,
        max_active_stages: int = 3,
        unshard_lookahead: Any = "full",
        *,
        defer_reduce_grad_wait: bool = False,
        max_outstanding_sends: int | None = None,
    ) -> None:
        specs = (args_chunk_spec, kwargs_chunk_spec)
        super().__init__(stages, n_microbatches, loss_fn, specs, output_merge_spec, scale_grads)
        self._backward_requires_autograd = backward_requires_autograd


def _require_a_microbatch_for_each_stage(schedule: _PipelineSchedule) -> None:
    if schedule._n_microbatches < schedule._num_stages:
        raise ValueError(
            f"{type(schedule).__name__} needs at least as many micro-batches as stages, "
            f"but has {schedule._n_microbatches} for {schedule._num_stages}"
        )


class ScheduleGPipe(PipelineScheduleSingle):
    """All forward passes, then all backward passes."""

    def _order_of(self, rank: int) -> list[Action]:
        return _orders.gpipe(rank, self._n_microbatches)


class Schedule1F1B(PipelineScheduleSingle):
    """Backward passes begin as early as they can, so few micro-batches hold their activations at once."""

    def _order_of(self, rank: int) -> list[Action]:
        _require_a_microbatch_for_each_stage(self)
        return _orders.one_forward_one_backward(rank, self.pp_group_size, self._n_microbatches)


class ScheduleLoopedBFS(PipelineScheduleMulti):
    """Each stage runs every micro-batch before the rank turns to its next stage."""

    def __init__(
        self,
        stages: Sequence[PipelineStage],
        n_microbatches: int,
        loss_fn: Callable[..., Tensor] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        # This one takes no chunk specs, so its later arguments come two places earlier.
        super().__init__(stages, n_microbatches, loss_fn, None, None, *args, **kwargs)

    def _order_of(self, rank: int) -> list[Action]:
        return _orders.breadth_first(self._stages_of(rank), self._n_microbatches)


class ScheduleInterleaved1F1B(PipelineScheduleMulti):
    """1F1B, with the stages of a rank taking turns."""

    def _order_of(self, rank: int) -> list[Action]:
        return _orders.interleaved(self._stages_of(rank), self.pp_group_size, self._n_microbatches, lead_per_rank=2)


class ScheduleInterleavedZeroBubble(PipelineScheduleMulti):
    def _order_of(self, rank: int) -> list[Action]:
        return _orders.interleaved(self._stages_of(rank), self.pp_group_size, self._n_microbatches, lead_per_rank=1)


class _VShaped(PipelineScheduleMulti):
    """Two stages on each rank, so that the pipeline goes down the ranks and comes back up."""

    def _stages_of(self, rank: int) -> Sequence[int]:
        return rank, 2 * self.pp_group_size - 1 - rank


class ScheduleZBVZeroBubble(_VShaped):
    def _order_of(self, rank: int) -> list[Action]:
        return _orders.zero_bubble_v(rank, self.pp_group_size, self._n_microbatches)


class ScheduleDualPipeV(_VShaped):
    def _order_of(self, rank: int) -> list[Action]:
        _require_a_microbatch_for_each_stage(self)
        return _orders.dual_pipe_v(rank, self.pp_group_size, self._n_microbatches)


def get_schedule_class(schedule_name: str) -> type[_PipelineSchedule]:
    names = {name.removeprefix("Schedule"): name for name in __all__ if name[0].isupper()}
    for short, name in names.items():
        if short.lower() == schedule_name.lower():
            return globals()[name]
    raise ValueError(f"there is no schedule called {schedule_name!r}; choose from {', '.join(names)}")
