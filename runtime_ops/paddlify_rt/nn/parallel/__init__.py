"""Wrappers that spread a module over devices. Only one device is supported."""

from . import distributed
from .data_parallel import DataParallel, data_parallel
from .distributed import DistributedDataParallel

__all__ = ["DataParallel", "DistributedDataParallel", "data_parallel", "distributed"]
