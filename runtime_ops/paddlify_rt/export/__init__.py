"""`torch.export` over Paddle's graphs. A program can be run, saved and loaded; its graph is not an fx graph."""

from __future__ import annotations

from typing import Any

from .._core import Tensor, UnsupportedError, is_tensor
from .._exporting.archive import Archive
from .._exporting.calls import Call
from .._exporting.graph_module import GraphModule
from ..nn.modules.module import Module
from ..utils._pytree import register_dataclass, tree_leaves

__all__ = ["Dim", "ExportedProgram", "dims", "export", "load", "register_dataclass", "save"]


class Dim:
    """A size that may change. Paddle's graphs keep no bounds, and no relations between sizes."""

    AUTO: Dim
    DYNAMIC: Dim
    STATIC = None

    def __init__(self, name: str, *, min: int | None = None, max: int | None = None) -> None:
        self.__name__, self.min, self.max = name, min, max

    def _derived(self, number: int) -> Dim:
        return Dim(self.__name__)

    __add__ = __radd__ = __sub__ = __mul__ = __rmul__ = _derived

    def __call__(self, min: int | None = None, max: int | None = None) -> Dim:
        return Dim(self.__name__, min=min, max=max)


Dim.AUTO, Dim.DYNAMIC = Dim("auto"), Dim("dynamic")


def dims(*names: str, min: int | None = None, max: int | None = None) -> tuple[Dim, ...]:
    return tuple(Dim(name, min=min, max=max) for name in names)


class ExportedProgram:
    def __init__(self, archive: Archive) -> None:
        self._module = GraphModule(archive)

    def module(self, check_guards: bool = True) -> Module:
        return self._module

    @property
    def state_dict(self) -> dict[str, Tensor]:
        return self._module.state_dict()

    def run_decompositions(self, decomp_table: Any = None) -> ExportedProgram:
        if decomp_table:
            raise UnsupportedError("a Paddle graph cannot be rewritten by torch's decompositions")
        return self

    def __getattr__(self, name: str) -> Any:
        if name in ("graph", "graph_module", "graph_signature", "range_constraints"):
            raise UnsupportedError(f"an exported program has no {name}: it is a Paddle graph, to run or to save")
        raise AttributeError(name)

    def __str__(self) -> str:
        return f"ExportedProgram:\n{self._module._graph.program()}"


def _dynamic_axes(value: Any, shapes: Any) -> list[list[int]]:
    """For each tensor in `value`, the axes for which `shapes` has a `Dim`."""
    leaves = tree_leaves(value)
    if shapes is None or not any(map(is_tensor, leaves)):
        return [[] for leaf in leaves if is_tensor(leaf)]
    if is_tensor(value):
        sizes = shapes.items() if isinstance(shapes, dict) else enumerate(shapes)
        return [[axis % value.ndim for axis, size in sizes if isinstance(size, Dim)]]
    parts = tree_leaves(value, lambda part: part is not value)
    if isinstance(value, dict) and isinstance(shapes, dict):
        if unknown := shapes.keys() - value.keys():
            raise ValueError(f"dynamic_shapes names {sorted(unknown)}, and the inputs are {list(value)}")
        shapes = [shapes.get(key) for key in value]
    if len(shapes) != len(parts):
        raise ValueError(f"dynamic_shapes has {len(shapes)} entries for {len(parts)} inputs")
    return [axes for pair in zip(parts, shapes) for axes in _dynamic_axes(*pair)]


def export(
    mod: Module,
    args: tuple[Any, ...],
    kwargs: dict[str, Any] | None = None,
    *,
    dynamic_shapes: Any = None,
    strict: bool = False,
) -> ExportedProgram:
    """`strict` only chooses between torch's two tracers."""
    if not isinstance(mod, Module) or not isinstance(args, tuple):
        raise ValueError("export takes a module, and a tuple of example inputs")
    call = Call(mod, args, kwargs or {})
    call.warn_if_mode_matters()
    return ExportedProgram(call.build(_dynamic_axes(call.arguments, dynamic_shapes)))


def save(ep: ExportedProgram, f: Any, *, extra_files: dict[str, Any] | None = None) -> None:
    ep._module.current_archive().write(f, extra_files)


def load(f: Any, *, extra_files: dict[str, Any] | None = None) -> ExportedProgram:
    archive = Archive.read(f)
    if "inputs" not in archive.manifest:
        raise UnsupportedError("the file holds a pickled module and no graph; read it with jit.load")
    if extra_files is not None:
        extra_files.update({name: data.decode() for name, data in archive.extras.items()})
    return ExportedProgram(archive)
