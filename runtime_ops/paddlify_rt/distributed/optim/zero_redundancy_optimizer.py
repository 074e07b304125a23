"""An optimizer whose state is split among the ranks."""

from __future__ import annotations

from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt import distributed
from paddlify_rt._core import Tensor, UnsupportedError
from paddlify_rt.distributed._buckets import broadcast_all
from paddlify_rt.distributed._group import resolve
from paddlify_rt.distributed.algorithms import Join, Joinable, JoinHook
from paddlify_rt.optim import Optimizer
from paddlify_rt.utils._pytree import tree_map_only

__all__ = ["ZeroRedundancyOptimizer"]


def _copy_options(sources: list[dict[str, Any]], targets: list[dict[str, Any]]) -> None:
    for source, target in zip(sources, targets):
        target.update({key: value for key, value in source.items() if key not in ("params", "param_names")})


class ZeroRedundancyOptimizer(Optimizer, Joinable):
    """Each rank updates its share of the parameters and sends it to the others.

    `parameters_as_bucket_view` tunes how torch sends them, and changes no result.
    """

    def __init__(
        self,
        params: Any,
        optimizer_class: Callable[..., Optimizer],
        process_group: Any = None,
        parameters_as_bucket_view: bool = False,
        overlap_with_ddp: bool = False,
        **defaults: Any,
    ) -> None:
        if overlap_with_ddp:
            raise UnsupportedError("overlap_with_ddp is not supported: call step() after the backward pass")
        self.process_group = resolve(process_group)
        self.rank, self.world_size = self.process_group.rank(), self.process_group.size()
        self._shares: list[list[Tensor]] = [[] for _ in range(self.world_size)]
        self._loads = [0] * self.world_size
        self._own_groups: list[dict[str, Any]] = []
        self._whole_state: dict[int, Any] | None = None
        super().__init__(params, defaults)
        self.optim = optimizer_class(self._own_groups, **defaults)
        _copy_options(self.optim.param_groups, self.param_groups)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        super().add_param_group(param_group)
        own: dict[str, Any] = {"params": []}
        _copy_options([param_group], [own])
        # The largest first, each to the rank with the least so far.
        for parameter in sorted(param_group["params"], key=rt.numel, reverse=True):
            owner = self._loads.index(min(self._loads))
            self._loads[owner] += rt.numel(parameter)
            self._shares[owner].append(parameter)
            own["params"] += [parameter] * (owner == self.rank)
        if hasattr(self, "optim"):
            self.optim.add_param_group(own)
        else:
            self._own_groups.append(own)

    def step(self, closure: Callable[[], Any] | None = None, **kwargs: Any) -> Any:
        Join.notify_join_context(self)
        _copy_options(self.param_groups, self.optim.param_groups)
        loss = self.optim.step(**kwargs) if closure is None else self.optim.step(closure=closure, **kwargs)
        _copy_options(self.optim.param_groups, self.param_groups)
        for owner, share in enumerate(self._shares):
            broadcast_all(share, self.process_group, owner)
        return loss

    def consolidate_state_dict(self, to: int = 0) -> None:
        """Every rank calls this, after which rank `to` can call `state_dict`."""
        own = {place: self.optim.state[each] for place, each in enumerate(self._listed()) if each in self.optim.state}
        parts: Any = [None] * self.world_size if self.rank == to else None
        distributed.gather_object(
            tree_map_only(rt.Tensor, rt.Tensor.cpu, own), parts, group=self.process_group, group_dst=to
        )
        self._whole_state = parts and dict(sorted(item for part in parts for item in part.items()))

    def state_dict(self) -> dict[str, Any]:
        if self._whole_state is None:
            raise RuntimeError(f"the state is not on this rank; first call consolidate_state_dict(to={self.rank})")
        return {**super().state_dict(), "state": self._whole_state}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        listed, own = self._listed(), {id(parameter) for parameter in self._shares[self.rank]}
        state = {place: value for place, value in state_dict["state"].items() if id(listed[place]) in own}
        super().load_state_dict({**state_dict, "state": state})
        self.optim.state.update(self.state)
        self.state.clear()
        _copy_options(self.param_groups, self.optim.param_groups)

    def join_hook(self, **kwargs: Any) -> JoinHook:
        hook = JoinHook()
        hook.main_hook = self.step  # type: ignore[method-assign]
        return hook

    @property
    def join_device(self) -> Any:
        return self._listed()[0].device

    @property
    def join_process_group(self) -> Any:
        return self.process_group

    def _listed(self) -> list[Tensor]:
        return [parameter for group in self.param_groups for parameter in group["params"]]
