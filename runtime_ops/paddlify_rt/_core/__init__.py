"""The mechanisms under every operation: dtypes, shapes, views, the write path and the tensor extensions."""

from . import deep_graphs as deep_graphs
from . import processor as processor

# isort: split
from . import first_import as first_import
from .arrays import from_array, to_array
from .devices import finish
from .dtypes import cast, promote, to_float
from .errors import UnsupportedError
from .registry import method, op
from .results import named_result
from .sizes import shape_args, sizes, wrap_dim
from .tensors import Tensor, exporting, is_tensor
from .write import write

__all__ = [
    "Tensor",
    "UnsupportedError",
    "cast",
    "exporting",
    "finish",
    "from_array",
    "is_tensor",
    "method",
    "named_result",
    "op",
    "promote",
    "shape_args",
    "sizes",
    "to_array",
    "to_float",
    "wrap_dim",
    "write",
]
