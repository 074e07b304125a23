"""What all schedules share: `step` and `eval`."""

from __future__ import annotations

import abc
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt import distributed as dist
from paddlify_rt._core import Tensor
from paddlify_rt.nn.parameter import is_lazy
from paddlify_rt.utils.hooks import RemovableHandle

from . import _batch
from ._flow import Flow
from ._orders import FORWARD, Action
from ._timetable import Timetable, timetable
from .microbatch import merge_chunks
from .stage import PipelineStage

LossOf = Callable[[int, Any], Tensor]


class _PipelineSchedule(abc.ABC):
    def __init__(
        self,
        stages: Sequence[PipelineStage],
        n_microbatches: int,
        loss_fn: Callable[..., Tensor] | None,
        chunk_specs: tuple[Any, Any],
        output_merge_spec: Any,
        scale_grads: bool,
    ) -> None:
        if n_microbatches < 1 or not stages:
            raise ValueError(f"a schedule needs stages and micro-batches, but has {len(stages)} and {n_microbatches}")
        self._stages, self._n_microbatches, self._loss_fn = list(stages), n_microbatches, loss_fn
        self._chunk_specs, self._output_merge_spec, self.scale_grads = chunk_specs, output_merge_spec, scale_grads
        self.rank, self.pp_group_size = stages[0].group_rank, stages[0].group_size
        self._num_stages = stages[0].num_stages
        self._by_index = {stage.stage_index: stage for stage in stages}
        self._place_stages()
        self._has_backward = loss_fn is not None
        self._backward_requires_autograd = True
        self._prepared_for: bool | None = None  # Whether the last batch had a backward pass.
        self._shapes_known = False
        self._cleanups: OrderedDict[int, Callable[[], None]] = OrderedDict()
        self._training_timetable = self._timetable(lambda action: True)
        self._forward_timetable = self._timetable(lambda action: action.kind == FORWARD)

    def _stages_of(self, rank: int) -> Sequence[int]:
        return range(rank, self.pp_group_size * len(self._stages), self.pp_group_size)

    @abc.abstractmethod
    def _order_of(self, rank: int) -> list[Action]: ...

    def _place_stages(self) -> None:
        rank_of = {index: rank for rank in range(self.pp_group_size) for index in self._stages_of(rank)}
        held, due = sorted(stage.stage_index for stage in self._stages), list(self._stages_of(self.rank))
        if len(rank_of) != self._num_stages or held != due:
            raise ValueError(
                f"{type(self).__name__} on {self.pp_group_size} ranks runs {len(rank_of)} stages, with {due} on rank "
                f"{self.rank}; that rank has {held} of {self._num_stages}"
            )
        self.stage_index_to_group_rank = rank_of
        for stage in self._stages:
            stage.stage_index_to_group_rank = rank_of

    def _timetable(self, wanted: Callable[[Action], bool]) -> Timetable:
        orders = [list(filter(wanted, self._order_of(rank))) for rank in range(self.pp_group_size)]
        return timetable(orders, self.stage_index_to_group_rank, self.rank)

    def register_post_metadata_inference_cleanup(self, callback: Callable[[], None]) -> RemovableHandle:
        handle = RemovableHandle(self._cleanups)
        self._cleanups[handle.id] = callback
        return handle

    def _prepare(self, batch: _batch.Batch, loss_of: LossOf | None) -> None:
        known = rt.tensor([int(all(stage._knows_shapes for stage in self._stages))], device=self._stages[0].device)
        if self.pp_group_size > 1:
            dist.all_reduce(known, op=dist.ReduceOp.MIN, group=self._stages[0].group)
        self._shapes_known = bool(known.item())
        if not self._shapes_known:
            self._rehearse(batch, loss_of if self._has_backward else None)
        self._prepared_for = self._has_backward

    def _rehearse(self, batch: _batch.Batch, loss_of: LossOf | None) -> None:
        """torch learns shapes from an extra forward pass, and then restores the buffers and the random stream.

        The shapes are not needed here, but hooks, counters and lazy modules show whether that pass took place.
        """
        buffers = [buffer for stage in self._stages for buffer in stage.submod.buffers() if not is_lazy(buffer)]
        saved = [buffer.detach().clone() for buffer in buffers]
        flow = Flow(self._by_index, batch.args, batch.kwargs, loss_of, training=self._has_backward, rehearsal=True)
        try:
            with rt.random.fork_rng(), rt.set_grad_enabled(self._has_backward):
                flow.run(self._timetable(lambda action: action.kind == FORWARD and action.microbatch == 0))
        finally:
            with rt.no_grad():
                for buffer, values in zip(buffers, saved):
                    buffer.copy_(values)
            for cleanup in list(self._cleanups.values()):
                cleanup()

    def _loss_of(self, batch: _batch.Batch, losses: Any, shared: dict[str, Any]) -> LossOf | None:
        if losses is not None and not isinstance(losses, list):
            raise TypeError(f"losses must be a list to fill, not a {type(losses).__name__}")
        loss_fn, targets = self._loss_fn, batch.targets
        if loss_fn is not None and targets is not None:
            return lambda index, output: loss_fn(output, targets[index], **shared, **batch.loss_kwargs[index])
        if self._num_stages - 1 in self._by_index and (self._has_backward or losses is not None):
            raise RuntimeError("the last stage cannot compute losses without both a loss_fn and a target")
        return None

    def step(
        self,
        *args: Any,
        target: Any = None,
        losses: list[Tensor] | None = None,
        return_outputs: bool = True,
        loss_kwargs: dict[str, Any] | None = None,
        arg_mbs: Any = None,
        kwarg_mbs: Any = None,
        target_mbs: Any = None,
        loss_kwarg_mbs: Any = None,
        finalize_gradients: bool = True,
        **kwargs: Any,
    ) -> Any:
        """Run one batch. The rank with the last stage gets the outputs, and in `losses` each micro-batch's loss.

        `finalize_gradients` concerns only stages that FSDP shards, in torch too.
        """
        training, count = self._has_backward, self._n_microbatches
        if training and self._backward_requires_autograd and not rt.is_grad_enabled():
            raise RuntimeError("step() runs a backward pass, so it cannot be used under no_grad(); call eval()")
        pieces = (arg_mbs, kwarg_mbs, target_mbs, loss_kwarg_mbs)
        if all(piece is None for piece in pieces):
            batch = _batch.cut(count, args, kwargs, target, self._chunk_specs)
        elif args or kwargs or target is not None:
            raise ValueError("give either a whole batch, or all of it as arg_mbs, kwarg_mbs and target_mbs")
        else:
            batch = _batch.already_cut(count, *pieces)
        loss_of = self._loss_of(batch, losses, loss_kwargs or {})
        for stage in self._stages:
            stage.has_backward = training
        if self._prepared_for != training:
            self._prepare(batch, loss_of)
        options = {"training": training, "keep_outputs": return_outputs, "strict_shapes": self._shapes_known}
        flow = Flow(self._by_index, batch.args, batch.kwargs, loss_of, **options)
        flow.run(self._training_timetable if training else self._forward_timetable)
        self._finish_gradients()
        if losses is not None and flow.losses:
            losses[:] = flow.losses
        return merge_chunks(flow.outputs, self._output_merge_spec) if flow.outputs else None

    def _finish_gradients(self) -> None:
        for stage in self._stages if self._has_backward else ():
            stage.scale_grads(self._n_microbatches if self.scale_grads else 1)

    def eval(self, *args: Any, **kwargs: Any) -> Any:
        """`step` without the backward pass. It changes neither the modules' mode nor the grad mode."""
        had_backward, self._has_backward = self._has_backward, False
        try:
            return self.step(*args, **kwargs)
        finally:
            self._has_backward = had_backward
