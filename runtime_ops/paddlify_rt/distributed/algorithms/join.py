"""Training on ranks that run out of inputs at different times."""

from __future__ import annotations

import abc
from typing import Any, NamedTuple

import paddlify_rt as rt
from paddlify_rt import distributed

__all__ = ["Join", "JoinHook", "Joinable"]


class JoinHook:
    def main_hook(self) -> None:
        """On a rank that has run out, takes part in the collectives of one step of the others."""

    def post_hook(self, is_last_joiner: bool) -> None:
        """Runs once all ranks have run out."""


class _JoinConfig(NamedTuple):
    enable: bool = False
    throw_on_early_termination: bool = False
    is_first_joinable: bool = False


class Joinable(abc.ABC):
    _join_config = _JoinConfig()

    @abc.abstractmethod
    def join_hook(self, **kwargs: Any) -> JoinHook: ...

    @property
    @abc.abstractmethod
    def join_device(self) -> Any: ...

    @property
    @abc.abstractmethod
    def join_process_group(self) -> Any: ...


def _count_active(joinable: Joinable, active: bool) -> distributed.Work:
    """Every step starts with this count of the ranks that still have inputs."""
    group, count = joinable.join_process_group, rt.full((1,), float(active), device=joinable.join_device)
    work: Any = distributed.all_reduce(count, group=group, async_op=True)
    work.wait()
    if joinable._join_config.throw_on_early_termination and 0 < count.item() < distributed.get_world_size(group):
        raise RuntimeError("a rank has exhausted its inputs, so all ranks stop")
    return work


class Join:
    def __init__(
        self, joinables: list[Joinable], enable: bool = True, throw_on_early_termination: bool = False, **kwargs: Any
    ) -> None:
        if not joinables or any(each.join_process_group != joinables[0].join_process_group for each in joinables):
            raise ValueError("Join needs at least one joinable, and all must use one process group")
        self._first, self._enable = joinables[0], enable
        self._hooks = [joinable.join_hook(**kwargs) for joinable in joinables]
        for joinable in joinables:
            joinable._join_config = _JoinConfig(enable, throw_on_early_termination, joinable is self._first)

    def __enter__(self) -> None:
        pass

    def __exit__(self, error_type: Any, *details: object) -> None:
        if error_type is not None or not self._enable:
            return
        is_last = True
        while _count_active(self._first, False).result()[0].item():
            is_last = False
            for hook in self._hooks:
                hook.main_hook()
        for hook in self._hooks:
            hook.post_hook(is_last)

    @staticmethod
    def notify_join_context(joinable: Joinable) -> distributed.Work | None:
        config = joinable._join_config
        return _count_active(joinable, True) if config.enable and config.is_first_joinable else None
