"""A context that torch needs around indexing by a 0-d tensor under `vmap`. The runtime's indexing needs no help."""

import contextlib

__all__ = ["TransformGetItemToIndex"]

TransformGetItemToIndex = contextlib.nullcontext
