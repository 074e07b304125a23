"""Observers and fake quantization, for models that place them by hand."""

from . import fake_quantize, observer, qconfig, stubs
from .fake_quantize import *
from .observer import *
from .qconfig import *
from .stubs import *

__all__ = ["fake_quantize", "observer", "qconfig", "stubs"]
__all__ += fake_quantize.__all__
__all__ += observer.__all__
__all__ += qconfig.__all__
__all__ += stubs.__all__
