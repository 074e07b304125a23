"""Hooks that average gradients, in their own dtype or in half precision."""

from __future__ import annotations

from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt import distributed
from paddlify_rt._core import Tensor
from paddlify_rt.distributed import GradBucket
from paddlify_rt.futures import Future

__all__ = [
    "allreduce_hook",
    "bf16_compress_hook",
    "bf16_compress_wrapper",
    "fp16_compress_hook",
    "fp16_compress_wrapper",
]

_Hook = Callable[[Any, GradBucket], Future[Tensor]]


def _average(group: Any, bucket: GradBucket, dtype: Any) -> Future[Tensor]:
    share = bucket.buffer().to(dtype) / distributed.get_world_size(group)
    work: Any = distributed.all_reduce(share, group=group, async_op=True)
    return work.get_future().then(lambda summed: bucket.buffer().copy_(summed.value()[0]))


def allreduce_hook(process_group: Any, bucket: GradBucket) -> Future[Tensor]:
    return _average(process_group, bucket, bucket.buffer().dtype)


def fp16_compress_hook(process_group: Any, bucket: GradBucket) -> Future[Tensor]:
    return _average(process_group, bucket, rt.float16)


def bf16_compress_hook(process_group: Any, bucket: GradBucket) -> Future[Tensor]:
    return _average(process_group, bucket, rt.bfloat16)


def _narrowed(hook: _Hook, dtype: Any) -> _Hook:
    def run(state: Any, bucket: GradBucket) -> Future[Tensor]:
        bucket.set_buffer(bucket.buffer().to(dtype))
        return hook(state, bucket)

    return run


def fp16_compress_wrapper(hook: _Hook) -> _Hook:
    return _narrowed(hook, rt.float16)


def bf16_compress_wrapper(hook: _Hook) -> _Hook:
    return _narrowed(hook, rt.bfloat16)
