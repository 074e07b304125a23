"""Groups of processes that exchange tensors, on Paddle's gloo and NCCL."""

from __future__ import annotations

import importlib as _importlib
import importlib.util as _importlib_util
import typing as _typing

from . import _buckets, _errors, _stores, _tcp_store, device_mesh, distributed_c10d
from ._buckets import *
from ._collectives import *
from ._errors import *
from ._group import *
from ._lifecycle import *
from ._objects import *
from ._point_to_point import *
from ._reductions import *
from ._stores import *
from ._tcp_store import *
from ._work import *
from .device_mesh import *

__all__ = [name for name in distributed_c10d.__all__ if not name.startswith("_get_default")]
for _part in (_buckets, _errors, _stores, _tcp_store, device_mesh):
    __all__ += _part.__all__


def __getattr__(name: str) -> _typing.Any:
    """Sub-packages load on first use."""
    if name.isidentifier() and not name.startswith("__") and _importlib_util.find_spec(f"{__name__}.{name}"):
        return _importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
