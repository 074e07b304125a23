"""The older, CUDA-only spellings of `amp`."""

from . import common
from .autocast_mode import autocast, custom_bwd, custom_fwd
from .common import amp_definitely_not_available
from .grad_scaler import GradScaler

__all__ = ["GradScaler", "amp_definitely_not_available", "autocast", "common", "custom_bwd", "custom_fwd"]
