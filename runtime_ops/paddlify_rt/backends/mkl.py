"""Whether Paddle multiplies matrices with MKL."""

from __future__ import annotations

import paddle

__all__ = ["is_available"]


def is_available() -> bool:
    return paddle.base.core.is_compiled_with_mkldnn()  # Paddle's builds have both libraries or neither.
