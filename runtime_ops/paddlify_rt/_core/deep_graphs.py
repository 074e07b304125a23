"""Paddle frees an autograd graph by recursion, which overflows the usual 8 MB of stack near 100,000 nodes in a row."""

from __future__ import annotations

import resource

# Linux leaves the main thread's stack 128 MB to grow into, whatever the limit was at the start.
_STACK_BYTES = 112 * 2**20


def make_room() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    wanted = _STACK_BYTES if hard == resource.RLIM_INFINITY else min(_STACK_BYTES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_STACK, (wanted, hard))


make_room()
