"""The names under which classes and functions appear in a pickle: torch's in the file, the runtime's in memory."""

from __future__ import annotations

import functools
import importlib
import sys
from typing import Any

import paddlify_rt as rt
from paddlify_rt._core import UnsupportedError
from paddlify_rt._core.dtypes import BY_NAME
from paddlify_rt._ops import quantized_types
from paddlify_rt._weights.layout import STORAGE_GLOBALS
from paddlify_rt.torch_version import TorchVersion

from . import _rebuild

Name = tuple[str, str]

_RUNTIME = rt.__name__
# Modules of other packages that the runtime stands in for.
_THIRD_PARTY = {"einops.layers.torch": f"{_RUNTIME}.third_party.einops_layers"}
# Where the runtime keeps what torch implements in C++.
_NATIVE_MODULES = {"torch._C._nn": f"{_RUNTIME}.nn.functional", "torch._C._linalg": f"{_RUNTIME}.linalg"}


@functools.cache
def builtin_globals() -> dict[Name, Any]:
    """What a checkpoint of tensors may name. The first name of an object is the one that it is saved under."""
    return {
        ("torch._utils", "_rebuild_tensor"): _rebuild.tensor_v1,
        ("torch._utils", "_rebuild_tensor_v2"): _rebuild.tensor_v2,
        ("torch._utils", "_rebuild_tensor_v3"): _rebuild.tensor_v3,
        ("torch._utils", "_rebuild_parameter"): _rebuild.parameter,
        ("torch._utils", "_rebuild_parameter_with_state"): _rebuild.parameter,
        ("torch._utils", "_rebuild_sparse_tensor"): _rebuild.sparse_tensor,
        ("torch._utils", "_rebuild_qtensor"): _rebuild.quantized_tensor,
        ("torch._tensor", "_rebuild_from_type_v2"): _rebuild.tensor_with_attributes,
        ("torch.serialization", "_get_layout"): _rebuild.layout,
        ("torch", "Tensor"): rt.Tensor,
        ("torch", "Size"): rt.Size,
        ("torch", "device"): rt.device,
        ("torch.nn.parameter", "Parameter"): rt.nn.Parameter,
        ("torch.torch_version", "TorchVersion"): TorchVersion,
        **{("torch", name): dtype for name, dtype in BY_NAME.items()},
        **{("torch", name): getattr(rt, name) for name in quantized_types.__all__ if name != "qscheme"},
        **STORAGE_GLOBALS,
    }


def _within(module: str, package: str) -> bool:
    return module == package or module.startswith(package + ".")


def resolve(module: str, name: str) -> Any:
    """The runtime's object for one of torch's names, or None if the name is not torch's."""
    if (module, name) in builtin_globals():
        return builtin_globals()[module, name]
    if (module, name) == ("torch._C", "_VariableFunctionsClass"):  # The owner of `torch.tanh` and its kin.
        return rt
    home = _THIRD_PARTY.get(module) or _NATIVE_MODULES.get(module)
    if home is None and not _within(module, "torch"):
        return None
    try:
        return functools.reduce(
            getattr, name.split("."), importlib.import_module(home or _RUNTIME + module[len("torch") :])
        )
    except (ImportError, AttributeError):
        raise UnsupportedError(f"the checkpoint holds {module}.{name}, which the runtime does not have") from None


def torch_name(value: Any) -> Name | None:
    """torch's name for a class or function of the runtime; None for anything else, private parts included."""
    module, name = getattr(value, "__module__", None) or "", getattr(value, "__qualname__", "")
    if _within(module, "torch"):  # `FloatTensor` and its kin already call themselves by torch's names.
        return module, name
    if not _within(module, _RUNTIME):
        return None
    for theirs, ours in _THIRD_PARTY.items():
        if module == ours:
            return theirs, name
    # The runtime splits some of torch's modules into private files, so the nearest public parent is the one to name.
    parts = module.split(".")
    for depth in range(len(parts), 0, -1):
        home = sys.modules[".".join(parts[:depth])]
        public = (
            not any(part.startswith("_") for part in parts[1:depth])
            and home.__name__ != f"{_RUNTIME}.nn.modules.attention"
        )
        if public and getattr(home, name, None) is value:
            return ".".join(["torch", *parts[1:depth]]), name
    return None
