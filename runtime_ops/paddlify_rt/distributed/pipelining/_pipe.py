"""`pipeline`, which cuts a model into stages by tracing it."""

from __future__ import annotations

import contextlib
import copy
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, is_tensor
from paddlify_rt.utils._pytree import tree_leaves, tree_map_only

from ._program import StageModule, Value
from ._tracer import SplitPoint, Tracer, refusal
from .stage import PipelineStage, build_stage


@dataclass
class PipeInfo:
    num_stages: int
    has_loss_and_backward: bool = False


class Pipe(rt.nn.Module):
    """A model as a row of stages. Calling it runs them all in this process, and gives a flat tuple, as in torch."""

    def __init__(self, stages: list[StageModule], output_places: list[int]) -> None:
        super().__init__()
        self.split_gm = rt.nn.ModuleDict({f"submod_pp_{index}": stage for index, stage in enumerate(stages)})
        self.num_stages, self.has_loss_and_backward = len(stages), False
        self._output_places = output_places

    def forward(self, *args: Any, **kwargs: Any) -> tuple[Tensor, ...]:
        for stage in self.split_gm.values():
            # Copies, as between processes: a later stage cannot see a write through another tensor's memory.
            args, kwargs = tuple(tensor.clone() for tensor in tree_leaves(stage(*args, **kwargs))), {}
        return tuple(args[place] for place in self._output_places)

    def get_stage_module(self, stage_idx: int) -> Any:
        if not 0 <= stage_idx < self.num_stages:
            raise ValueError(f"there is no stage {stage_idx} in a pipeline of {self.num_stages}")
        return self.split_gm[f"submod_pp_{stage_idx}"]

    def info(self) -> PipeInfo:
        return PipeInfo(self.num_stages)

    def build_stage(self, stage_index: int, device: Any, group: Any = None) -> PipelineStage:
        return build_stage(self.get_stage_module(stage_index), stage_index, self.info(), device, group)


def _in_order(*args: Any) -> list[Any]:
    return list(args)


def _flattener(model: Any) -> Callable[..., list[Any]]:
    """Gives the leaves of the model's inputs in one order, whether they come by position or by keyword."""
    signature = inspect.signature(model.forward)

    def flatten(*args: Any, **kwargs: Any) -> list[Any]:
        bound = signature.bind(*args, **kwargs)
        return tree_leaves([bound.args, [bound.kwargs[name] for name in sorted(bound.kwargs)]])

    return flatten


@contextlib.contextmanager
def _leaving_no_trace(model: Any) -> Iterator[None]:
    """torch traces without data, so it draws no random numbers and updates no statistics."""
    saved = [
        (module, name, buffer, buffer.detach().clone())
        for module in model.modules()
        for name, buffer in module.named_buffers(recurse=False)
    ]
    try:
        with rt.random.fork_rng(), rt.enable_grad():
            yield
    finally:
        with rt.no_grad():
            for module, name, buffer, values in saved:
                setattr(module, name, buffer.copy_(values))


def _stage_modules(model: Any, tracer: Tracer, inputs: list[Any], outputs: list[Value]) -> list[StageModule]:
    stages: list[StageModule] = []
    available = {item for item in inputs if isinstance(item, Value)}
    for index, calls in enumerate(tracer.stages):
        available.update(value for call in calls for value in call.results if isinstance(value, Value))
        # What a distant stage needs is handed along by the stages in between.
        later = [item for rest in tracer.stages[index + 1 :] for call in rest for item in call.operands] + outputs
        passed = list(dict.fromkeys(item for item in later if isinstance(item, Value) and item in available))
        stage = StageModule(model, calls, inputs, passed, _in_order if stages else _flattener(model))
        stages.append(_with_own_parameters(stage, stages))
        inputs = passed
    return stages


def _with_own_parameters(stage: StageModule, earlier: list[StageModule]) -> StageModule:
    """As in torch, a parameter that is tied across stages becomes one for each of them."""
    taken = {id(parameter) for other in earlier for parameter in other.parameters()}
    if taken.isdisjoint(map(id, stage.parameters())):
        return stage
    kept = (*stage.parameters(), *stage.buffers(), stage._pipe_calls)
    return copy.deepcopy(stage, {id(item): item for item in kept if id(item) not in taken})


def pipeline(
    module: Any,
    mb_args: tuple[Any, ...],
    mb_kwargs: dict[str, Any] | None = None,
    split_spec: dict[str, SplitPoint] | None = None,
    split_policy: Any = None,
) -> Pipe:
    if split_policy is not None:
        raise UnsupportedError("split_policy edits a torch.fx graph, and there is none; use split_spec or pipe_split()")
    if not isinstance(mb_args, tuple):
        raise TypeError(f"mb_args must be a tuple of one micro-batch's inputs, not a {type(mb_args).__name__}")

    def examples() -> Any:
        """Copies, since forward may write to its inputs."""
        return tree_map_only(Tensor, lambda tensor: tensor.detach().clone(), (mb_args, mb_kwargs or {}))

    tracer = Tracer(module, split_spec or {})
    with _leaving_no_trace(module):
        expected = [*filter(is_tensor, tree_leaves(tracer.survey(*examples()))), rt.get_rng_state()]
    with _leaving_no_trace(module):
        args, kwargs = examples()
        inputs, outputs = tracer.trace(_flattener(module)(*args, **kwargs), lambda: module(*args, **kwargs))
    distinct = list(dict.fromkeys(outputs))
    pipe = Pipe(_stage_modules(module, tracer, inputs, outputs), list(map(distinct.index, outputs)))
    with _leaving_no_trace(pipe):
        args, kwargs = examples()
        found = [*pipe(*args, **kwargs), rt.get_rng_state()]
    if len(found) != len(expected) or not all(map(_same, found, expected)):
        raise refusal("on the example inputs, the traced stages do not repeat what the model does")
    return pipe


def _same(found: Tensor, expected: Tensor) -> bool:
    """Not bit for bit: a copy has another layout in memory, which can change the order of a sum."""
    if found.shape != expected.shape or found.dtype != expected.dtype:
        return False
    if not found.is_floating_point():
        return rt.equal(found, expected)
    slack = 64 * rt.finfo(found.dtype).eps
    scale = float(expected.detach().nan_to_num(0, 0, 0).abs().max()) if 0 not in expected.shape else 0.0
    return rt.allclose(found, expected, rtol=slack, atol=slack * scale, equal_nan=True)
