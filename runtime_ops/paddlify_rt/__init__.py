"""torch's interface over PaddlePaddle: what converted programs import in place of torch."""

from __future__ import annotations

import importlib as _importlib
import importlib.util as _importlib_util
import sys as _sys
import typing as _typing

# isort: off
from ._core import UnsupportedError as UnsupportedError
from ._ops.constants import *
from ._ops.layouts import *
from ._ops.creation import *
from ._ops.arithmetic import *
from ._ops.division import *
from ._ops.powers import *
from ._ops.pointwise import *
from ._ops.comparison import *
from ._ops.products import *
from ._ops.shapes import *
from ._ops.assembly import *
from ._ops.indexing import *
from ._ops.reductions import *
from ._ops.scans import *
from ._ops.ordering import *
from ._ops.counting import *
from ._ops.attributes import *
from ._ops.memory import *
from ._ops.strides import *
from ._ops.view_copies import *
from ._ops.in_place import *
from ._ops.calculus import *
from ._ops.control_flow import *
from ._ops import conversion as _conversion, operators as _operators  # noqa: F401
from ._ops.tensor_types import *
from .autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled  # noqa: F401
from .autograd.grad_mode import is_grad_enabled, is_inference_mode_enabled  # noqa: F401
from ._ops.random import *
from ._ops.linear_algebra import *
from ._ops.einsum import *
from ._ops.iterative import *
from ._ops.gamma import *
from ._ops.windows import *
from ._ops.spectral import *
from ._ops.sparse import *
from ._ops.sparse_products import *
from ._ops.foreach import *
from ._ops.neural import *
from ._ops.normalization import *
from ._ops.recurrent import *
from ._ops.fake_quantization import *
from ._ops.quantized_types import *
from ._ops.quantization import *
from ._ops.autocasting import *
from ._ops.settings import *
from ._ops.streams import *
from ._ops.printing import *
from ._ops import meta_device as _meta_device, native_calls as _native_calls  # noqa: F401
from . import __config__ as __config__
from ._conversion_support import bound as bound, unsupported as unsupported
from ._probes import distribution_name as distribution_name, module_name as module_name
from ._core.interception import make_interceptable as _make_interceptable
from .third_party._import_hooks import serve_libraries as _serve_libraries
# isort: on

if _typing.TYPE_CHECKING:  # mypy cannot follow __getattr__ from the modules that this file imports.
    from . import backends, compiler, cuda, random, serialization, utils  # noqa: F401

_serve_libraries()

# torch holds itself under its own name, and some code says `torch.torch.Tensor`.
torch = _sys.modules[__name__]

_FAMILIES = (
    "constants layouts creation arithmetic pointwise comparison products shapes assembly indexing reductions ordering "
    "division powers scans strides view_copies in_place calculus control_flow "
    "normalization recurrent fake_quantization quantized_types quantization autocasting "
    "iterative gamma windows sparse_products "
    "counting attributes memory tensor_types random linear_algebra einsum spectral sparse foreach neural settings "
    "printing streams"
)
__all__ = sorted(
    {name for family in _FAMILIES.split() for name in _sys.modules[f"{__name__}._ops.{family}"].__all__}
    | {"enable_grad", "inference_mode", "is_grad_enabled", "is_inference_mode_enabled", "no_grad", "set_grad_enabled"}
    | {"ScriptModule", "torch", "vmap"}
)
# The other families make tensors from nothing, ask about one, or hold settings.
_PLAIN_FAMILIES = "constants layouts creation control_flow quantized_types autocasting attributes tensor_types settings"
for _family in set(_FAMILIES.split()) - {*_PLAIN_FAMILIES.split(), "printing", "streams"}:
    _make_interceptable(globals(), _sys.modules[f"{__name__}._ops.{_family}"].__all__)


def __getattr__(name: str) -> _typing.Any:
    """Sub-packages load on first use, which keeps the import quick."""
    if name == "vmap":
        return _importlib.import_module(f"{__name__}.func").vmap
    if name == "ScriptModule":
        return _importlib.import_module(f"{__name__}.jit").ScriptModule
    if name == "graph_to_dot":
        return _importlib.import_module(f"{__name__}._drawing.static_graph").graph_to_dot
    if name.isidentifier() and not name.startswith("__") and _importlib_util.find_spec(f"{__name__}.{name}"):
        return _importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
