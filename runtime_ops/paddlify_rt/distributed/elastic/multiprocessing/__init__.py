"""What a launched process can use."""

from .errors import record

__all__ = ["record"]
