"""Options of checkpointing that trade memory for time. Here the whole function always runs again."""

from __future__ import annotations

import contextlib
import enum
import warnings
from collections.abc import Iterator
from typing import Any

from paddlify_rt._core.devices import HAS_GPU_BUILD


@contextlib.contextmanager
def set_checkpoint_early_stop(enable: bool) -> Iterator[None]:
    yield


@contextlib.contextmanager
def set_checkpoint_debug_enabled(enabled: bool | None) -> Iterator[None]:
    yield


class GraphExecGroup(contextlib.nullcontext):  # type: ignore[type-arg]
    """In torch, backward passes inside it share their recomputations."""


class DefaultDeviceType:
    """Only held: the random state of every GPU among the arguments is restored, whatever this says."""

    _device_type = "cuda" if HAS_GPU_BUILD else "cpu"

    @staticmethod
    def set_device_type(device: str = "cuda") -> None:
        DefaultDeviceType._device_type = device

    @staticmethod
    def get_device_type() -> str:
        return DefaultDeviceType._device_type


class CheckpointPolicy(enum.Enum):
    MUST_SAVE = 0
    PREFER_SAVE = 1
    MUST_RECOMPUTE = 2
    PREFER_RECOMPUTE = 3
    MUST_CPU_OFFLOAD = 4
    PREFER_CPU_OFFLOAD = 5


class SelectiveCheckpointContext:
    def __init__(self, *, is_recompute: bool, op_output: Any = None) -> None:
        self.is_recompute, self.op_output = is_recompute, op_output


def create_selective_checkpoint_contexts(
    policy_fn_or_list: Any, allow_cache_entry_mutation: bool = False
) -> tuple[Any, Any]:
    if not (isinstance(policy_fn_or_list, list) or callable(policy_fn_or_list)):
        raise TypeError("a checkpoint policy is a function or a list of operators")
    warnings.warn("a selective checkpoint recomputes everything: Paddle does not run torch's operators", stacklevel=2)
    return contextlib.nullcontext(), contextlib.nullcontext()
