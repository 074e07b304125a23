"""Symbolic tracing, as far as drawing a model needs it. A trace cannot be read or rewritten."""

from . import passes, proxy
from ._symbolic_trace import symbolic_trace, wrap
from .proxy import Proxy

__all__ = ["Proxy", "passes", "proxy", "symbolic_trace", "wrap"]
