"""A description of the build, which libraries search for features and print in bug reports."""

from __future__ import annotations

import paddle

from ._ops.settings import get_num_threads

__all__ = ["parallel_info", "show"]


def show() -> str:
    return f"paddlify_rt on PaddlePaddle {paddle.__version__}\n"


def parallel_info() -> str:
    """Build scripts look for the back end here, to know whether `parallel_for` gains from `-fopenmp`."""
    return f"threads: {get_num_threads()}\nATen parallel backend: OpenMP\n"
