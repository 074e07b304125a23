"""The copy of the state that `async_save` writes while training goes on."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from paddlify_rt._core import is_tensor

from ._finished import Finished
from .metadata import STATE_DICT_TYPE

__all__ = ["AsyncStager", "BlockingAsyncStager", "DefaultStager", "StagingOptions"]


def _snapshot(value: Any) -> Any:
    if is_tensor(value):
        return value.detach().cpu().clone()
    if isinstance(value, Mapping):
        return {key: _snapshot(item) for key, item in value.items()}
    return type(value)(map(_snapshot, value)) if type(value) in (list, tuple) else copy.deepcopy(value)


@runtime_checkable
class AsyncStager(Protocol):
    def stage(self, state_dict: STATE_DICT_TYPE) -> Any:
        """A copy of the state that later changes do not reach, or a future of one."""

    def synchronize_staging(self) -> None:
        """The stagers here finish their copy before they return, so they have nothing to wait for."""
        return None

    def close(self) -> None:
        """The stagers here hold no threads and no buffers."""
        return None


class BlockingAsyncStager(AsyncStager):
    def __init__(self, cache_staged_state_dict: bool = False, type_check: bool = False) -> None:
        self.cache_staged_state_dict, self.type_check = cache_staged_state_dict, type_check

    def stage(self, state_dict: STATE_DICT_TYPE) -> STATE_DICT_TYPE:
        return _snapshot(state_dict)


@dataclass
class StagingOptions:
    """Only `use_async_staging` shows in the result; the others choose among torch's kinds of memory."""

    use_pinned_memory: bool = True
    use_shared_memory: bool = True
    use_async_staging: bool = True
    use_non_blocking_copy: bool = True


class DefaultStager(AsyncStager):
    def __init__(self, config: StagingOptions | None = None) -> None:
        self._config = config or StagingOptions()

    def stage(self, state_dict: STATE_DICT_TYPE) -> Any:
        staged = _snapshot(state_dict)
        return Finished(staged) if self._config.use_async_staging else staged
