"""Hooks into what the autograd graph saves and sends."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Iterator, Sequence
from typing import Any, Callable

import paddle

from .._core import kernels, native, saved
from .._core.nodes import user_callback
from .._core.tensors import Tensor, is_tensor
from .._markers import hint
from ._engine import GradientEdge, after_pass
from ._tensor_members import HookHandle

__all__ = [
    "GradientEdge",
    "Node",
    "allow_mutation_on_saved_tensors",
    "disable_saved_tensors_hooks",
    "get_gradient_edge",
    "increment_version",
    "queue_callback",
    "register_multi_grad_hook",
    "save_on_cpu",
    "saved_tensors_hooks",
    "set_override_stale_capture_stream",
    "set_warn_on_accumulate_grad_stream_mismatch",
]

Node = paddle.base.libpaddle.GradNodeBase

# Both concern torch's own handling of CUDA streams.
set_override_stale_capture_stream = set_warn_on_accumulate_grad_stream_mismatch = hint

_thread = threading.local()


class saved_tensors_hooks:
    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook
        self._entered: list[Any] = []

    def _pack(self, tensor: Tensor) -> Any:
        # Paddle empties the tensor that it hands over.
        with paddle.no_grad():
            return [self.pack_hook(native.same_memory(tensor))]

    def _unpack(self, packed: Any) -> Tensor:
        with user_callback(), paddle.no_grad():
            tensor = self.unpack_hook(packed[0])
            if not is_tensor(tensor):
                raise TypeError(f"an unpack hook must return a tensor, not {type(tensor).__name__}")
        return native.same_memory(tensor)

    def __enter__(self) -> None:
        if (message := getattr(_thread, "refusal", None)) is not None:
            raise RuntimeError(message)
        self._entered.append(saved.saving_through((self._pack, self._unpack)))
        self._entered[-1].__enter__()

    def __exit__(self, *exception: object) -> None:
        self._entered.pop().__exit__(None, None, None)


class save_on_cpu(saved_tensors_hooks):
    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        super().__init__(lambda tensor: (tensor.device, tensor.cpu()), lambda packed: packed[1].to(packed[0]))


@contextlib.contextmanager
def disable_saved_tensors_hooks(error_message: str) -> Iterator[None]:
    if saved.hooks_are_open():
        raise RuntimeError(error_message)
    before, _thread.refusal = getattr(_thread, "refusal", None), error_message
    try:
        yield
    finally:
        _thread.refusal = before


@contextlib.contextmanager
def allow_mutation_on_saved_tensors() -> Iterator[None]:
    """Copies every saved tensor, where torch waits until one is written to."""
    with saved_tensors_hooks(kernels.clone, lambda copy: copy):
        yield


def get_gradient_edge(tensor: Tensor) -> GradientEdge:
    if not tensor.requires_grad:
        raise RuntimeError("a tensor that does not require grad has no gradient edge")
    return GradientEdge(native.grad_fn(tensor), 0, tensor if tensor.is_leaf else saved.own_handle(tensor))


def increment_version(tensor: Any) -> None:
    for each in [tensor] if is_tensor(tensor) else tensor:
        each._bump_inplace_version()


def queue_callback(callback: Callable[[], Any]) -> None:
    after_pass().append(callback)


class _Arrivals:
    """The gradients that one backward pass has sent to a group of tensors."""

    def __init__(self, count: int, fn: Callable[[Any], Any], first_only: bool) -> None:
        self._count, self._fn, self._first_only = count, fn, first_only
        self._pass: Any = None
        self._gradients: dict[int, Tensor] = {}

    def arrive(self, slot: int, expected: int, gradient: Tensor) -> None:
        first = self._pass is not after_pass()
        if first:
            self._pass, self._gradients = after_pass(), {}
            # Paddle does not tell which tensors a pass will reach, so a missing one is awaited until the end.
            queue_callback(self._report)
        if not self._first_only:
            self._gradients[slot] = gradient
            if len(self._gradients) == expected:
                self._report()
        elif first:
            self._fn(gradient)

    def _report(self) -> None:
        gradients, self._gradients = self._gradients, {}
        if gradients:
            self._fn([gradients.get(slot) for slot in range(self._count)])


def register_multi_grad_hook(tensors: Sequence[Tensor], fn: Callable[[Any], Any], *, mode: str = "all") -> HookHandle:
    if mode not in ("all", "any"):
        raise ValueError(f"mode must be 'all' or 'any', not {mode!r}")
    tracked = {slot: tensor for slot, tensor in enumerate(tensors) if tensor.requires_grad or mode == "all"}
    arrivals = _Arrivals(len(tensors), fn, mode == "any")
    handles = [
        tensor.register_hook(functools.partial(arrivals.arrive, slot, len(tracked))) for slot, tensor in tracked.items()
    ]
    return HookHandle(lambda: [handle.remove() for handle in handles])
