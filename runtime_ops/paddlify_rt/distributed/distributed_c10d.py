"""The module in which torch defines its collectives, and from which programs import some private names."""

from ._collectives import *
from ._group import *
from ._lifecycle import *
from ._lifecycle import _get_default_group as _get_default_group
from ._lifecycle import _get_default_store as _get_default_store
from ._objects import *
from ._point_to_point import *
from ._reductions import *
from ._work import *

from . import _collectives, _group, _lifecycle, _objects, _point_to_point, _reductions, _work  # isort: skip

__all__ = ["_get_default_group", "_get_default_store"]
for _part in (_collectives, _group, _lifecycle, _objects, _point_to_point, _reductions, _work):
    __all__ += _part.__all__
