"""A counter of floating-point operations that can be made and read, but not run.

Lightning makes one for every model summary, and runs it only if the model has an example input.
"""

from __future__ import annotations

from typing import Any, NoReturn

from .._core import UnsupportedError

__all__ = ["FlopCounterMode"]


class FlopCounterMode:
    def __init__(self, mods: Any = None, depth: int = 2, display: bool = True, custom_mapping: Any = None) -> None:
        self.depth, self.display = depth, display
        self.flop_counts: dict[str, dict[Any, int]] = {}

    def __enter__(self) -> NoReturn:
        raise UnsupportedError("FlopCounterMode cannot count operations on Paddle; use paddle.flops")

    def __exit__(self, *exception: object) -> None:
        """Never reached, but `with` looks it up first."""

    def get_flop_counts(self) -> dict[str, dict[Any, int]]:
        return dict(self.flop_counts)

    def get_total_flops(self) -> int:
        return sum(self.flop_counts.setdefault("Global", {}).values())
