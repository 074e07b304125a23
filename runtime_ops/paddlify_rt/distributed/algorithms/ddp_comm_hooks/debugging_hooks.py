"""A hook that leaves each rank its own gradients."""

from __future__ import annotations

from typing import Any

from paddlify_rt._core import Tensor
from paddlify_rt.distributed import GradBucket
from paddlify_rt.futures import Future

__all__ = ["noop_hook"]


def noop_hook(_: Any, bucket: GradBucket) -> Future[Tensor]:
    future: Future[Tensor] = Future()
    future.set_result(bucket.buffer())
    return future
