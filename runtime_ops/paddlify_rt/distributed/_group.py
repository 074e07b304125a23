"""Process groups, and the questions that can be asked about them."""

from __future__ import annotations

import os
import warnings
from datetime import timedelta
from typing import Any

import paddlify_rt as rt

from ._communicator import Communicator

__all__ = [
    "Backend",
    "GroupMember",
    "ProcessGroup",
    "default_pg_timeout",
    "get_backend",
    "get_backend_config",
    "get_default_backend_for_device",
    "get_global_rank",
    "get_group_rank",
    "get_node_local_rank",
    "get_process_group_ranks",
    "get_rank",
    "get_world_size",
    "group",
    "is_available",
    "is_backend_available",
    "is_gloo_available",
    "is_initialized",
    "is_mpi_available",
    "is_nccl_available",
    "is_torchelastic_launched",
    "is_ucc_available",
    "is_xccl_available",
]

default_pg_timeout = timedelta(minutes=30)


class Backend(str):
    GLOO, MPI, NCCL, UCC, XCCL, UNDEFINED = "gloo", "mpi", "nccl", "ucc", "xccl", "undefined"

    def __new__(cls, name: str) -> Any:
        if not isinstance(name, str):
            raise ValueError(f"a backend is named by a string, not by {name!r}")
        return name.lower()


class ProcessGroup:
    """Made by `init_process_group` and `new_group`."""

    def __init__(self, communicator: Communicator, backend: str, description: str) -> None:
        self._communicator, self._backend, self._destroyed = communicator, backend, False
        self.group_name, self.group_desc = communicator.name, description

    def rank(self) -> int:
        return self._communicator.rank

    def size(self) -> int:
        return len(self._communicator.ranks)

    def name(self) -> str:
        return "nccl" if self._communicator.nccl else "gloo"

    def __deepcopy__(self, memo: dict[int, Any]) -> ProcessGroup:
        return self

    def __reduce__(self) -> Any:
        raise TypeError("a ProcessGroup cannot be pickled")


class GroupMember:
    WORLD: ProcessGroup | None = None
    NON_GROUP_MEMBER = -100


group = GroupMember


def is_available() -> bool:
    return True


def is_mpi_available() -> bool:
    return False


is_gloo_available = is_available
is_ucc_available = is_xccl_available = is_mpi_available


def is_nccl_available() -> bool:
    return rt.cuda.is_available()


def is_backend_available(backend: str) -> bool:
    return backend.lower() == "gloo" or (backend.lower() == "nccl" and is_nccl_available())


def is_torchelastic_launched() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def is_initialized() -> bool:
    return GroupMember.WORLD is not None


def is_outsider(group: Any) -> bool:
    return isinstance(group, int) and group == GroupMember.NON_GROUP_MEMBER


def resolve(group: ProcessGroup | None) -> ProcessGroup:
    if GroupMember.WORLD is None:
        raise ValueError("Default process group has not been initialized: call init_process_group first")
    if group is None:
        return GroupMember.WORLD
    if not isinstance(group, ProcessGroup) or group._destroyed:
        raise ValueError(f"{group!r} is not a live process group of this rank")
    return group


def communicator_of(group: ProcessGroup | None, caller: str) -> Communicator | None:
    """None, with torch's warning, on a rank outside the group, where a collective does nothing."""
    if is_outsider(group):
        warnings.warn(f"{caller} does nothing on rank {get_rank()}, which is not in the group", stacklevel=3)
        return None
    return resolve(group)._communicator


def place_in(
    communicator: Communicator, role: str, rank: int | None, group_rank: int | None, default: Any = None
) -> int:
    """The rank within the group that `src` and `group_src`, or `dst` and `group_dst`, name."""
    if rank is not None and group_rank is not None:
        raise ValueError(f"give {role} or group_{role}, not both")
    if group_rank is not None:
        if not 0 <= group_rank < len(communicator.ranks):
            raise ValueError(f"group_{role} is {group_rank}, but the group has {len(communicator.ranks)} ranks")
        return int(group_rank)
    rank = default if rank is None else rank
    if rank not in communicator.ranks:
        raise ValueError(f"{role} must be one of the group's ranks {communicator.ranks}, but is {rank}")
    return communicator.ranks.index(rank)


def get_rank(group: ProcessGroup | None = None) -> int:
    return -1 if is_outsider(group) else resolve(group).rank()


def get_world_size(group: ProcessGroup | None = None) -> int:
    return -1 if is_outsider(group) else resolve(group).size()


def get_process_group_ranks(group: ProcessGroup | None) -> list[int]:
    return list(resolve(group)._communicator.ranks)


def get_group_rank(group: ProcessGroup, global_rank: int) -> int:
    return place_in(resolve(group)._communicator, "global_rank", global_rank, None)


def get_global_rank(group: ProcessGroup, group_rank: int) -> int:
    communicator = resolve(group)._communicator
    return communicator.ranks[place_in(communicator, "rank", None, group_rank)]


def get_node_local_rank(fallback_rank: int | None = None) -> int:
    rank = os.environ.get("LOCAL_RANK", fallback_rank)
    if rank is None:
        raise RuntimeError("the environment variable LOCAL_RANK is not set, and there is no fallback_rank")
    return int(rank)


def get_backend(group: ProcessGroup | None = None) -> str:
    return resolve(group)._backend


def get_backend_config(group: ProcessGroup | None = None) -> str:
    backend = get_backend(group)
    default = "cuda:nccl" if is_nccl_available() else "cpu:gloo"
    return {"gloo": "cpu:gloo,cuda:gloo", "nccl": "cuda:nccl", "undefined": default}.get(backend, backend)


def get_default_backend_for_device(device: Any) -> str:
    kind = rt.device(device).type
    if kind not in ("cpu", "cuda"):
        raise ValueError(f"there is no backend for the device {kind!r}")
    return "gloo" if kind == "cpu" else "nccl"
