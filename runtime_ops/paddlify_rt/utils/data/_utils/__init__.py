"""The parts of the loader that libraries import by torch's private paths."""

from . import collate, worker

__all__ = ["collate", "worker"]
