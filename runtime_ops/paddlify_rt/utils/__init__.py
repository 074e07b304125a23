"""Data loading, checkpointing and other helpers."""

from __future__ import annotations

import importlib
from types import ModuleType

__all__ = [
    "_foreach_utils",
    "_pytree",
    "checkpoint",
    "data",
    "dlpack",
    "flop_counter",
    "hooks",
    "model_zoo",
    "tensorboard",
]


def __getattr__(name: str) -> ModuleType:
    # Children load on first use: `nn` imports `hooks`, and `checkpoint` needs `nn`.
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
