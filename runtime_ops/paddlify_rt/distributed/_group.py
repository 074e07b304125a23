"""Starting, describing and ending the process group."""

from __future__ import annotations

import os
from typing import Any
from urllib.parse import parse_qs, urlparse

import paddlify_rt as rt
from paddlify_rt._core import UnsupportedError

__all__ = [
    "Backend",
    "GroupMember",
    "ProcessGroup",
    "destroy_process_group",
    "get_backend",
    "get_rank",
    "get_world_size",
    "group",
    "init_process_group",
    "is_available",
    "is_gloo_available",
    "is_initialized",
    "is_mpi_available",
    "is_nccl_available",
    "is_torchelastic_launched",
    "new_group",
]


class Backend(str):
    GLOO, MPI, NCCL, UNDEFINED = "gloo", "mpi", "nccl", "undefined"


class ProcessGroup:
    def __init__(self, backend: str) -> None:
        self._backend = backend

    def rank(self) -> int:
        return 0

    def size(self) -> int:
        return 1


class GroupMember:
    WORLD: ProcessGroup | None = None


group = GroupMember


def is_available() -> bool:
    return True


is_gloo_available = is_available


def is_mpi_available() -> bool:
    return False


def is_nccl_available() -> bool:
    return rt.cuda.is_available()


def is_torchelastic_launched() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def is_initialized() -> bool:
    return GroupMember.WORLD is not None


def resolve(group: ProcessGroup | None) -> ProcessGroup:
    if GroupMember.WORLD is None:
        raise ValueError("Default process group has not been initialized: call init_process_group first")
    return group or GroupMember.WORLD


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: Any = None,
    world_size: int = -1,
    rank: int = -1,
    store: Any = None,
    group_name: str = "",
    pg_options: Any = None,
    device_id: Any = None,
) -> None:
    """One process has no peers to meet, so no address is opened and the connection options go unused."""
    if is_initialized():
        raise ValueError("the default process group is already initialized")
    if world_size == -1:
        stated = parse_qs(urlparse(init_method or "").query).get("world_size", [os.environ.get("WORLD_SIZE")])[0]
        if stated is None:
            raise ValueError("init_process_group needs world_size, or the environment variable WORLD_SIZE")
        world_size = int(stated)
    if world_size != 1 or rank > 0:
        raise UnsupportedError(
            f"a process group of {world_size} processes (rank {rank}): only one process is supported"
        )
    GroupMember.WORLD = ProcessGroup(str(backend or Backend.UNDEFINED).lower())


def destroy_process_group(group: ProcessGroup | None = None) -> None:
    if resolve(group) is GroupMember.WORLD:
        GroupMember.WORLD = None


def new_group(
    ranks: Any = None, timeout: Any = None, backend: str | None = None, pg_options: Any = None
) -> ProcessGroup:
    world = resolve(None)
    if ranks is not None and list(ranks) != [0]:
        raise ValueError(f"the only rank is 0, but the new group names {list(ranks)}")
    return ProcessGroup(backend or world._backend)


def get_rank(group: ProcessGroup | None = None) -> int:
    return resolve(group).rank()


def get_world_size(group: ProcessGroup | None = None) -> int:
    return resolve(group).size()


def get_backend(group: ProcessGroup | None = None) -> str:
    return resolve(group)._backend
