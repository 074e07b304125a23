"""The older name of `ao.quantization`."""

from .ao import quantization as _current
from .ao.quantization import *

__all__ = list(_current.__all__)
