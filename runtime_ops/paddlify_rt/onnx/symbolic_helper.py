"""The decorator on export rules, which libraries define when they are imported."""

from typing import Any

from paddlify_rt._markers import unchanged

__all__ = ["parse_args"]


def parse_args(*arg_descriptors: str) -> Any:
    return unchanged
