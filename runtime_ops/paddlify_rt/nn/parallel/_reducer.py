"""Averaging the gradients of a module's copies when a backward pass ends."""

from __future__ import annotations

import functools
import weakref
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt import distributed
from paddlify_rt._core import Tensor, is_tensor, kernels, sparse_gradients
from paddlify_rt.autograd._engine import after_backward
from paddlify_rt.distributed._buckets import GradBucket, into_buckets, pieces
from paddlify_rt.distributed._buffers import fill, flat_copy
from paddlify_rt.futures import Future


def _note_gradient(reducer: weakref.ref[Reducer], place: int, parameter: Tensor) -> None:
    """Paddle cannot remove this hook, so it must not keep the wrapper alive."""
    if (live := reducer()) is not None:
        live.note_gradient(place)


class Reducer:
    def __init__(self, parameters: dict[str, Tensor], group: Any, bucket_limits: list[int]) -> None:
        self.names, self.parameters = list(parameters), list(parameters.values())
        self.group, self.bucket_limits = group, bucket_limits
        self.divisor = distributed.get_world_size(group)
        self.hook: Callable[[GradBucket], Future[Any]] | None = None
        self.allows_unused = False
        self._expecting = False
        # The parameters with a gradient since the last synchronising forward pass, and since the last average.
        self._ready: set[int] = set()
        self._used: set[int] = set()
        for place, parameter in enumerate(self.parameters):
            parameter.register_post_accumulate_grad_hook(functools.partial(_note_gradient, weakref.ref(self), place))

    def check_finished(self) -> None:
        if self._ready:
            missing = [name for place, name in enumerate(self.names) if place not in self._ready]
            raise RuntimeError(
                f"Expected to have finished reduction in the prior iteration, but {missing} got no gradient. "
                "If the loss does not use every parameter, pass find_unused_parameters=True"
            )

    def expect_backward(self) -> None:
        self._expecting = True

    def note_gradient(self, place: int) -> None:
        self._used.add(place)
        if self._expecting:
            self._ready.add(place)
            after_backward(self._backward_ended)

    def shadow_backward(self) -> None:
        """Adds zeros to the average of the other ranks."""
        self._used.clear()
        self._exchange(lambda parameter: None)

    def _backward_ended(self) -> None:
        # A later backward pass, from another loss, may still bring the missing gradients.
        if not self._expecting or (len(self._ready) < len(self.parameters) and not self.allows_unused):
            return
        self._expecting = False
        self._ready.clear()
        with rt.no_grad():
            for parameter, average in self._exchange(lambda parameter: parameter.grad):
                if parameter.grad is None:
                    parameter.grad = kernels.clone(average).to(parameter.dtype).view(parameter.shape)
                else:
                    fill(parameter.grad, average.to(parameter.dtype))
        self._used.clear()

    def _exchange(self, gradient_of: Callable[[Tensor], Any]) -> list[tuple[Tensor, Tensor]]:
        """The flat average for each parameter that some rank used."""
        buckets, futures = into_buckets(reversed(self.parameters), self.bucket_limits), []
        for index, members in enumerate(buckets):
            gradients = [rt.zeros_like(each) if (own := gradient_of(each)) is None else own for each in members]
            bucket = GradBucket(index, index == len(buckets) - 1, members, flat_copy(gradients, keep_device=True))
            futures.append((self.hook or self._average)(bucket))
        unused = self._unused_everywhere()
        self._share_sparse_cells()
        averages = []
        for members, future in zip(buckets, futures):
            flat = future.wait() if isinstance(future, Future) else None
            flat = flat[0] if isinstance(flat, list) else flat
            if not is_tensor(flat):
                raise RuntimeError("a communication hook must return a Future of the bucket's tensor")
            averages += [pair for pair in zip(members, pieces(flat, members)) if id(pair[0]) not in unused]
        return averages

    def _average(self, bucket: GradBucket) -> Future[Any]:
        work: Any = distributed.all_reduce(bucket.buffer() * (1 / self.divisor), group=self.group, async_op=True)
        return work.get_future()

    def _unused_everywhere(self) -> set[int]:
        if not self.allows_unused:
            return set()
        own = [place in self._used and each.grad is not None for place, each in enumerate(self.parameters)]
        users = rt.tensor(own, dtype=rt.int32, device="cpu")
        distributed.all_reduce(users, group=self.group)
        return {id(parameter) for parameter, count in zip(self.parameters, users.tolist()) if not count}

    def _share_sparse_cells(self) -> None:
        """A sparse gradient stores the rows that any rank looked up."""
        for parameter in self.parameters:
            if (cells := sparse_gradients.stored_cells(parameter)) is not None:
                distributed.all_reduce(cells, distributed.ReduceOp.BOR, self.group)
