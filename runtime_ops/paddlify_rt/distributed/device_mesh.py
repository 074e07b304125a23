"""Ranks laid out in a grid, with a process group along each axis."""

from __future__ import annotations

import copy
import math
import os
from collections.abc import Sequence
from typing import Any

import paddlify_rt as rt

from ._group import GroupMember, ProcessGroup, get_rank, get_world_size, is_initialized
from ._lifecycle import init_process_group, new_group

__all__ = ["DeviceMesh", "init_device_mesh"]


class DeviceMesh:
    def __init__(self, device_type: str, mesh: Any, *, mesh_dim_names: Sequence[str] | None = None) -> None:
        self.device_type, self.mesh = device_type, rt.as_tensor(mesh, dtype=rt.int32, device="cpu")
        self.mesh_dim_names = None if mesh_dim_names is None else tuple(mesh_dim_names)
        if mesh_dim_names is not None and not len(set(mesh_dim_names)) == len(mesh_dim_names) == self.ndim:
            raise RuntimeError(f"a mesh of {self.ndim} dimensions needs as many distinct names, not {mesh_dim_names}")
        if device_type not in ("cpu", "cuda"):
            raise RuntimeError(f"device_type must be 'cpu' or 'cuda', not {device_type!r}")
        if device_type == "cuda" and "LOCAL_RANK" in os.environ:
            rt.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        if not is_initialized():
            init_process_group()
        if self.size() > get_world_size():
            raise RuntimeError(f"a mesh of {self.size()} ranks does not fit a world of {get_world_size()}")
        self._groups = [] if self.get_coordinate() is None else [self._new_group(axis) for axis in range(self.ndim)]

    @property
    def ndim(self) -> int:
        return self.mesh.ndim

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.mesh.shape)

    def size(self, mesh_dim: int | None = None) -> int:
        return math.prod(self.shape) if mesh_dim is None else self.shape[mesh_dim]

    def get_rank(self) -> int:
        return get_rank()

    def get_coordinate(self) -> tuple[int, ...] | None:
        places = rt.nonzero(self.mesh == get_rank()).tolist()
        return tuple(places[0]) if places else None

    def get_group(self, mesh_dim: int | str | None = None) -> ProcessGroup:
        if mesh_dim is None and self.ndim > 1:
            raise RuntimeError(f"a mesh of {self.ndim} dimensions needs mesh_dim")
        self._own_place()
        return self._groups[self._axis(mesh_dim or 0)]

    def get_all_groups(self) -> list[ProcessGroup]:
        return [self.get_group(axis) for axis in range(self.ndim)]

    def get_local_rank(self, mesh_dim: int | str | None = None) -> int:
        return self.get_group(mesh_dim).rank()

    def __getitem__(self, mesh_dim_names: str | tuple[str, ...]) -> DeviceMesh:
        """The part of the mesh, along these dimensions, that this rank lies in."""
        names = (mesh_dim_names,) if isinstance(mesh_dim_names, str) else tuple(mesh_dim_names)
        axes = [self._axis(name) for name in names]
        part = copy.copy(self)
        part.mesh = self._along(axes).permute([sorted(axes).index(axis) for axis in axes])
        part.mesh_dim_names, part._groups = names, [self._groups[axis] for axis in axes]
        return part

    def __repr__(self) -> str:
        return f"DeviceMesh({self.device_type!r}, {self.mesh.tolist()}, mesh_dim_names={self.mesh_dim_names})"

    def _axis(self, dimension: int | str) -> int:
        if isinstance(dimension, int):
            return dimension
        if self.mesh_dim_names is None or dimension not in self.mesh_dim_names:
            raise KeyError(f"{dimension!r} is not among the mesh's dimensions {self.mesh_dim_names}")
        return self.mesh_dim_names.index(dimension)

    def _own_place(self) -> tuple[int, ...]:
        if (place := self.get_coordinate()) is None:
            raise RuntimeError(f"rank {get_rank()} is not in {self}")
        return place

    def _along(self, axes: list[int]) -> Any:
        return self.mesh[tuple(slice(None) if axis in axes else at for axis, at in enumerate(self._own_place()))]

    def _new_group(self, axis: int) -> Any:
        ranks = self._along([axis]).tolist()
        return GroupMember.WORLD if ranks == list(range(get_world_size())) else new_group(ranks)


def init_device_mesh(
    device_type: str, mesh_shape: Sequence[int], *, mesh_dim_names: Sequence[str] | None = None
) -> DeviceMesh:
    ranks = rt.arange(math.prod(mesh_shape), device="cpu").view(tuple(mesh_shape))
    return DeviceMesh(device_type, ranks, mesh_dim_names=mesh_dim_names)
