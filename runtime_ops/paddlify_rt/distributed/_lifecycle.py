"""Starting and ending process groups."""

from __future__ import annotations

import collections
import os
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import UnsupportedError

from ._collectives import barrier
from ._communicator import Communicator
from ._group import (
    Backend,
    GroupMember,
    ProcessGroup,
    default_pg_timeout,
    get_process_group_ranks,
    is_initialized,
    is_nccl_available,
    is_outsider,
    resolve,
)
from ._rendezvous import Network, check_rank, connect, open_store
from ._stores import FileStore, Store
from ._work import finish_arrived

__all__ = [
    "destroy_process_group",
    "init_process_group",
    "new_group",
    "new_subgroups",
    "new_subgroups_by_enumeration",
]


class _World:
    def __init__(self, store: Store, network: Network) -> None:
        self.store, self.network = store, network
        self.groups: list[ProcessGroup] = []
        # Counted for each set of ranks, so that a group's members agree on its name without asking the others.
        self.made: collections.Counter[str] = collections.Counter()

    def add(self, ranks: list[int], backend: str, timeout: timedelta, description: str) -> ProcessGroup:
        members = ",".join(map(str, ranks))
        self.made[members] += 1
        name = f"{members}/{self.made[members]}"
        communicator = Communicator(self.network, name, ranks, timeout, _wants_nccl(backend))
        self.groups.append(ProcessGroup(communicator, backend, description))
        return self.groups[-1]


_world: list[_World] = []


def _get_default_group() -> ProcessGroup:
    return resolve(None)


def _get_default_store() -> Store:
    resolve(None)
    return _world[0].store


def _wants_nccl(backend: str) -> bool:
    """`backend` is a name, or a list such as "cpu:gloo,cuda:nccl"."""
    names = {part.rpartition(":")[2].strip() for part in backend.split(",")}
    if unknown := names - {"gloo", "nccl", "undefined"}:
        raise UnsupportedError(f"the backend {unknown.pop()!r} is not available; use 'gloo' or 'nccl'")
    if "nccl" in names and not is_nccl_available():
        raise RuntimeError("the 'nccl' backend needs a GPU, and Paddle finds none; use 'gloo'")
    return names != {"gloo"} and is_nccl_available()


def _checked_options(timeout: Any, pg_options: Any) -> timedelta:
    if pg_options is not None:
        raise UnsupportedError("pg_options configure torch's own backends, and cannot be passed on to Paddle's")
    if not isinstance(timeout, (timedelta, type(None))):
        raise TypeError(f"timeout must be a datetime.timedelta, not {timeout!r}")
    return timeout or default_pg_timeout


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: Store | None = None,
    group_name: str = "",
    pg_options: Any = None,
    device_id: Any = None,
) -> None:
    """A world of one process opens no address. `group_name` has no effect in torch either."""
    if is_initialized():
        raise ValueError("the default process group is already initialized")
    backend, timeout = Backend(backend or Backend.UNDEFINED), _checked_options(timeout, pg_options)
    if _wants_nccl(backend) and device_id is not None:
        rt.cuda.set_device(device_id)
    own_store = store is None
    if store is None:
        store, rank, world_size = open_store(init_method or "env://", rank, world_size, timeout)
    elif init_method is not None:
        raise AssertionError("give init_method or store, not both")
    check_rank(rank, world_size)
    world = _World(store, connect(store, rank, world_size, timeout))
    GroupMember.WORLD = world.add(list(range(world_size)), backend, timeout, "default_pg")
    _world[:] = [world]
    # Every rank has read the file by now. A job that found it would look for these processes.
    if own_store and isinstance(store, FileStore) and rank == 0:
        os.unlink(store.path)
    barrier()


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    if is_outsider(group):
        return
    group = resolve(group)
    for each in _world[0].groups if group is GroupMember.WORLD else [group]:
        if not each._destroyed:
            each._communicator.close()
            each._destroyed = True
    finish_arrived()
    if group is GroupMember.WORLD:
        _world.pop().network.mailbox.close()
        GroupMember.WORLD = None


def new_group(
    ranks: Sequence[int] | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    use_local_synchronization: bool = False,
    group_desc: str | None = None,
    device_id: Any = None,
    sort_ranks: bool = True,
) -> Any:
    """Only the members wait for each other. The group uses the current GPU, which `device_id` must name."""
    world, timeout = resolve(None), _checked_options(timeout, pg_options)
    members = [int(rank) for rank in (range(world.size()) if ranks is None else ranks)]
    if len(set(members)) != len(members) or not all(0 <= rank < world.size() for rank in members):
        raise ValueError(f"a group needs distinct ranks below {world.size()}, but got {members}")
    if world.rank() not in members:
        return None if use_local_synchronization else GroupMember.NON_GROUP_MEMBER
    backend = Backend(backend or world._backend)
    if _wants_nccl(backend) and device_id is not None and rt.device(device_id).index != rt.cuda.current_device():
        raise UnsupportedError(f"a group runs on the current GPU, not on {device_id}; call cuda.set_device first")
    return _world[0].add(sorted(members) if sort_ranks else members, backend, timeout, group_desc or "undefined")


def new_subgroups_by_enumeration(
    ranks_per_subgroup_list: Sequence[Sequence[int]],
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    group_desc: str | None = None,
) -> tuple[ProcessGroup | None, list[Any]]:
    listed = [rank for ranks in ranks_per_subgroup_list or () for rank in ranks]
    if not listed or len(set(listed)) != len(listed):
        raise ValueError(f"subgroups must exist and share no rank, but are {ranks_per_subgroup_list}")
    groups = [new_group(ranks, timeout, backend, pg_options, False, group_desc) for ranks in ranks_per_subgroup_list]
    return next((group for group in groups if not is_outsider(group)), None), groups


def new_subgroups(
    group_size: int | None = None,
    group: ProcessGroup | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: Any = None,
    group_desc: str | None = None,
) -> tuple[ProcessGroup | None, list[Any]]:
    ranks, size = get_process_group_ranks(group), rt.cuda.device_count() if group_size is None else group_size
    if size <= 0 or len(ranks) % size:
        raise ValueError(f"group_size, by default the number of GPUs, must divide {len(ranks)} ranks, but is {size}")
    shares = [ranks[start : start + size] for start in range(0, len(ranks), size)]
    return new_subgroups_by_enumeration(shares, timeout, backend, pg_options, group_desc)
