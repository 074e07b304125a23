"""One part of a model, and its place in the pipeline."""

from __future__ import annotations

import contextlib
import warnings
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt import distributed as dist
from paddlify_rt._core import Tensor, is_tensor
from paddlify_rt._core.dtypes import NAME
from paddlify_rt.utils.hooks import RemovableHandle

__all__ = ["PipelineStage", "PipelineStageInfo", "_PipelineStageBase", "build_stage"]


@dataclass(frozen=True)
class PipelineStageInfo:
    stage_index: int
    microbatch_index: int
    is_metadata_inference: bool = False


def _layouts(tensors: Any, what: str) -> list[str] | None:
    if tensors is None:
        return None
    tensors = tensors if isinstance(tensors, (tuple, list)) else [tensors]
    if not all(map(is_tensor, tensors)):
        kinds = ", ".join(type(tensor).__name__ for tensor in tensors)
        raise RuntimeError(f"{what} must be a tensor, or a tuple or list of tensors, not: {kinds}")
    return [f"{NAME[tensor.dtype]}{list(tensor.shape)}" for tensor in tensors]


class PipelineStage:
    """`output_grads`, `input_grads` and `get_mesh` describe torch's sharded tensors, which never occur here."""

    def __init__(
        self,
        submodule: Any,
        stage_index: int,
        num_stages: int,
        device: Any,
        input_args: Any = None,
        output_args: Any = None,
        output_grads: Any = None,
        input_grads: Any = None,
        group: Any = None,
        dw_builder: Callable[[], Callable[..., None]] | None = None,
        get_mesh: Any = None,
    ) -> None:
        if not 0 <= stage_index < num_stages:
            raise ValueError(f"there is no stage {stage_index} in a pipeline of {num_stages}")
        self.submod, self.stage_index, self.num_stages = submodule, stage_index, num_stages
        self.device, self.group, self.dw_builder = device, group, dw_builder
        self.group_rank, self.group_size = dist.get_rank(group), dist.get_world_size(group)
        if self.group_size > num_stages:
            raise RuntimeError(f"the group has {self.group_size} ranks, but the pipeline only {num_stages} stages")
        self.stage_index_to_group_rank = {index: index % self.group_size for index in range(num_stages)}
        self.has_backward = False
        self._declared = {"inputs": _layouts(input_args, "input_args"), "outputs": _layouts(output_args, "output_args")}
        self._knows_shapes = None not in self._declared.values()
        self._forward_contexts: OrderedDict[int, Callable[[PipelineStageInfo], Any]] = OrderedDict()

    @property
    def is_first(self) -> bool:
        return self.stage_index == 0

    @property
    def is_last(self) -> bool:
        return self.stage_index == self.num_stages - 1

    def register_forward_context(self, context_factory: Callable[[PipelineStageInfo], Any]) -> RemovableHandle:
        if self._forward_contexts:
            raise RuntimeError(f"stage {self.stage_index} has a forward context already; remove that one first")
        handle = RemovableHandle(self._forward_contexts)
        self._forward_contexts[handle.id] = context_factory
        return handle

    def scale_grads(self, grad_scale_factor: int) -> None:
        for parameter in self.submod.parameters():
            if parameter.grad is not None and grad_scale_factor != 1:
                parameter.grad.div_(grad_scale_factor)

    def _call(self, info: PipelineStageInfo, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        with contextlib.ExitStack() as contexts:
            for factory in self._forward_contexts.values():
                contexts.enter_context(factory(info))
            return self.submod(*args, **kwargs)
        raise RuntimeError(f"the forward context of stage {self.stage_index} swallowed an exception")

    def _check(self, side: str, tensors: Sequence[Tensor], strict: bool) -> None:
        """Compare what crosses a border between stages with the examples that the stage was given."""
        found, declared = _layouts(tensors, f"the {side} of stage {self.stage_index}"), self._declared[side]
        if declared is not None and found != declared:
            problem = f"the {side} of stage {self.stage_index} are {found}, but its examples were {declared}"
            if strict:
                raise RuntimeError(problem)
            warnings.warn(problem, stacklevel=2)


_PipelineStageBase = PipelineStage


def build_stage(stage_module: Any, stage_index: int, pipe_info: Any, device: Any, group: Any = None) -> PipelineStage:
    """A stage for a module that `pipeline` cut out, or for a wrapper of one."""
    stage = PipelineStage(stage_module.to(rt.device(device)), stage_index, pipe_info.num_stages, device, group=group)
    stage._knows_shapes = True
    return stage
