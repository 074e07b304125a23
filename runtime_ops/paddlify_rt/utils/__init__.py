"""Data loading, checkpointing and other helpers."""

from __future__ import annotations

import importlib
from pathlib import Path
from types import ModuleType

__all__ = [
    "_foreach_utils",
    "_pytree",
    "checkpoint",
    "cmake_prefix_path",
    "cpp_extension",
    "data",
    "dlpack",
    "flop_counter",
    "hooks",
    "model_zoo",
    "tensorboard",
]

cmake_prefix_path = str(Path(__file__).resolve().parent.parent / "cmake")


def __getattr__(name: str) -> ModuleType:
    # Children load on first use: `nn` imports `hooks`, and `checkpoint` needs `nn`.
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
