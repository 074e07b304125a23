"""A description of the build, which libraries search for features and print in bug reports."""

from __future__ import annotations

import paddle

__all__ = ["show"]


def show() -> str:
    return f"paddlify_rt on PaddlePaddle {paddle.__version__}\n"
