"""One batch's way through the stages of this rank."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor
from paddlify_rt.nn.parallel import DistributedDataParallel
from paddlify_rt.utils._pytree import tree_map_only

from . import _messages
from ._messages import Message
from ._orders import FORWARD, Action
from ._timetable import RECEIVE, SEND, Timetable, consumer_of
from .stage import PipelineStage, PipelineStageInfo


class Flow:
    """`loss_of` gives a micro-batch's loss from its number and its output."""

    def __init__(
        self,
        stages: Mapping[int, PipelineStage],
        args: Sequence[tuple[Any, ...]],
        kwargs: Sequence[dict[str, Any]],
        loss_of: Callable[[int, Any], Tensor] | None,
        *,
        training: bool,
        keep_outputs: bool = False,
        strict_shapes: bool = False,
        rehearsal: bool = False,
    ) -> None:
        self._stages, self._args, self._kwargs, self._loss_of = stages, args, kwargs, loss_of
        self._training, self._keep_outputs = training, keep_outputs
        self._strict_shapes, self._rehearsal = strict_shapes, rehearsal
        self._inbox: dict[Action, Message] = {}  # By the action that will use the message.
        self._pending: dict[tuple[int, int], tuple[list[Tensor], list[Tensor]]] = {}  # A graph's leaves and roots.
        self._backward_passes: collections.Counter[int] = collections.Counter()
        self.outputs: list[Any] = []
        self.losses: list[Tensor] = []

    def run(self, timetable: Timetable) -> None:
        for what, action in timetable:
            consumer = consumer_of(action)
            stage = self._stages[consumer.stage if what == RECEIVE else action.stage]
            rank_of = stage.stage_index_to_group_rank
            if what == SEND:
                _messages.send(self._inbox.pop(consumer), stage.group, rank_of[consumer.stage])
            elif what == RECEIVE:
                self._inbox[consumer] = _messages.receive(stage.group, rank_of[action.stage], stage.device)
            elif action.kind == FORWARD:
                self._forward(stage, action)
            else:
                self._backward(stage, action)

    def _forward(self, stage: PipelineStage, action: Action) -> None:
        index, leaves = action.microbatch, []
        args: Sequence[Any] = self._args[index]
        if not stage.is_first:
            args, wants_gradient = self._inbox.pop(action)
            stage._check("inputs", args, self._strict_shapes)
            leaves = [tensor.requires_grad_() for tensor, wanted in zip(args, wants_gradient) if wanted]
        with contextlib.nullcontext() if self._rehearsal else _unsynchronised(stage.submod):
            output = stage._call(PipelineStageInfo(action.stage, index, self._rehearsal), args, self._kwargs[index])
        roots = self._conclude(stage, index, output) if stage.is_last else self._pass_on(stage, action, output)
        if self._training:
            self._pending[action.stage, index] = leaves, roots

    def _pass_on(self, stage: PipelineStage, action: Action, output: Any) -> list[Tensor]:
        tensors = list(output) if isinstance(output, (tuple, list)) else [output]
        stage._check("outputs", tensors, self._strict_shapes)
        wants_gradient = [self._training and tensor.requires_grad for tensor in tensors]
        self._inbox[consumer_of(action)] = Message([tensor.detach() for tensor in tensors], wants_gradient)
        return [tensor for tensor, wanted in zip(tensors, wants_gradient) if wanted]

    def _conclude(self, stage: PipelineStage, index: int, output: Any) -> list[Tensor]:
        if self._keep_outputs:
            spent = self._training and not stage.is_first  # torch leaves the history of a lone stage attached.
            self.outputs.append(tree_map_only(Tensor, rt.detach, output) if spent else output)
        if self._loss_of is None:
            return []
        loss = self._loss_of(index, output)
        if not is_tensor(loss):
            raise TypeError(f"loss_fn must return one tensor, not a {type(loss).__name__}; add several losses up in it")
        self.losses.append(loss.detach())
        return [loss] if self._training and loss.requires_grad else []

    def _backward(self, stage: PipelineStage, action: Action) -> None:
        leaves, roots = self._pending.pop((action.stage, action.microbatch))
        seeds = None if stage.is_last else self._inbox.pop(action).tensors
        self._backward_passes[action.stage] += 1
        if isinstance(stage.submod, DistributedDataParallel) and self._backward_passes[action.stage] == len(self._args):
            stage.submod.reducer.expect_backward()  # Replicas average their gradients once, after the last pass.
        if roots:
            rt.autograd.backward(roots, seeds)
        if stage.dw_builder is not None:
            stage.dw_builder()()
        if not stage.is_first:
            # Zeros for an unused input, as in torch: the earlier stages then get gradients, and so weight decay.
            gradients = [rt.zeros_like(leaf) if leaf.grad is None else leaf.grad.detach() for leaf in leaves]
            self._inbox[consumer_of(action)] = Message(gradients, [])


def _unsynchronised(module: Any) -> Any:
    return module.no_sync() if isinstance(module, DistributedDataParallel) else contextlib.nullcontext()
