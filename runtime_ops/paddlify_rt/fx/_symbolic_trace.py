"""Markers for the symbolic tracer."""

from paddlify_rt._markers import never as is_fx_tracing
from paddlify_rt._markers import unchanged as wrap

__all__ = ["is_fx_tracing", "wrap"]
