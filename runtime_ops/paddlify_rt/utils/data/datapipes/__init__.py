"""Datapipes. Only the base classes are served."""

from . import datapipe

__all__ = ["datapipe"]
