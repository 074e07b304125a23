"""torch.nn: layers, their functions and initialisers."""

from . import common_types, init, modules, parameter
from .modules import *
from .parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter

__all__ = [
    "Buffer", "Module", "ModuleDict", "ModuleList", "Parameter", "ParameterDict", "ParameterList", "Sequential",
    "UninitializedBuffer", "UninitializedParameter", "common_types", "init", "modules", "parameter",
]  # fmt: skip
