"""Collectives that autograd differentiates."""

from . import functional
from .functional import *

__all__ = ["functional", *(name for name in functional.__all__ if not name.startswith("_"))]
