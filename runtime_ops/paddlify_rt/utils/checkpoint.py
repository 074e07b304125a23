"""Activation checkpointing: forward keeps only a function's inputs, and backward runs it again."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Iterator
from typing import Any, Callable

import paddle
from paddle.base import core

import paddlify_rt as rt
from paddlify_rt._core import Tensor, exporting, is_tensor
from paddlify_rt._core.native import same_memory
from paddlify_rt._core.nodes import user_callback
from paddlify_rt._core.saved import own_handle, saving_through
from paddlify_rt.nn.modules._export import traceable
from paddlify_rt.utils._checkpoint_options import (
    CheckpointPolicy,
    DefaultDeviceType,
    GraphExecGroup,
    SelectiveCheckpointContext,
    create_selective_checkpoint_contexts,
    set_checkpoint_debug_enabled,
    set_checkpoint_early_stop,
)

__all__ = [
    "CheckpointError",
    "CheckpointFunction",
    "CheckpointPolicy",
    "DefaultDeviceType",
    "GraphExecGroup",
    "SelectiveCheckpointContext",
    "check_backward_validity",
    "checkpoint",
    "checkpoint_sequential",
    "create_selective_checkpoint_contexts",
    "detach_variable",
    "get_device_states",
    "noop_context_fn",
    "set_checkpoint_debug_enabled",
    "set_checkpoint_early_stop",
    "set_device_states",
]


class CheckpointError(RuntimeError):
    """The second run of a checkpointed function did not repeat the first."""


def noop_context_fn() -> tuple[Any, Any]:
    return contextlib.nullcontext(), contextlib.nullcontext()


def detach_variable(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    if not isinstance(inputs, tuple):
        raise RuntimeError(f"detach_variable needs a tuple, not {type(inputs).__name__}")
    return tuple(item.detach().requires_grad_(item.requires_grad) if is_tensor(item) else item for item in inputs)


def check_backward_validity(inputs: Any) -> None:
    if not any(is_tensor(item) and item.requires_grad for item in inputs):
        warnings.warn("No input of the checkpoint requires grad, so its gradients will be None", stacklevel=2)


def get_device_states(*args: Any) -> tuple[list[int], list[Any]]:
    """The GPUs that hold the given tensors, and their random states."""
    gpus = sorted(
        {t.place.gpu_device_id() for t in paddle.utils.flatten(args) if is_tensor(t) and t.place.is_gpu_place()}
    )
    return gpus, [core.default_cuda_generator(gpu).get_state() for gpu in gpus]


def set_device_states(devices: list[int], states: list[Any], *, device_type: str | None = None) -> None:
    for gpu, state in zip(devices, states):
        core.default_cuda_generator(gpu).set_state(state)


class _Conditions:
    """What a function's result depends on besides its arguments: random streams and mixed precision."""

    def __init__(self, args: Any, with_random_state: bool) -> None:
        self._args = args if with_random_state else None
        self._random = (rt.get_rng_state(), get_device_states(args)) if with_random_state else None
        self._autocast = {kind: (rt.get_autocast_dtype(kind), rt.is_autocast_enabled(kind)) for kind in ("cpu", "cuda")}

    def _set_random_state(self) -> None:
        if self._random is not None:
            rt.set_rng_state(self._random[0])
            set_device_states(*self._random[1])

    @contextlib.contextmanager
    def restored(self) -> Iterator[None]:
        present = _Conditions(self._args, self._random is not None)
        self._set_random_state()
        try:
            cpu, cuda = (rt.autocast(kind, *settings) for kind, settings in self._autocast.items())
            with paddle.enable_grad(), cpu, cuda:
                yield
        finally:
            present._set_random_state()


class CheckpointFunction(rt.autograd.Function):
    """The reentrant form: one graph node whose backward builds the function's graph and runs backward on it."""

    @staticmethod
    def forward(ctx: Any, run_function: Callable[..., Any], preserve_rng_state: bool, *args: Any) -> Any:
        ctx.run_function, ctx.conditions = run_function, _Conditions(args, preserve_rng_state)
        ctx.other_args = {index: item for index, item in enumerate(args) if not is_tensor(item)}
        ctx.save_for_backward(*filter(is_tensor, args))
        return run_function(*args)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        args = [tensor.detach() for tensor in ctx.saved_tensors]
        for index, item in ctx.other_args.items():
            args.insert(index, item)
        for item, needed in zip(args, ctx.needs_input_grad[2:]):
            if needed:
                item.stop_gradient = False
        with ctx.conditions.restored():
            outputs = ctx.run_function(*args)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        pairs = [(output, grad) for output, grad in zip(outputs, grads) if is_tensor(output) and output.requires_grad]
        if not pairs:
            raise RuntimeError("No output of the checkpointed function requires grad")
        roots, seeds = zip(*pairs)
        rt.autograd.backward(roots, seeds)
        return (None, None, *(item.grad if is_tensor(item) else None for item in args))


class _Recomputation:
    """The non-reentrant form: the graph is built as usual, but holds numbers in the place of its saved tensors."""

    def __init__(self, run: Callable[[], Any], conditions: _Conditions, context: Any, check_shapes: bool) -> None:
        self._run, self._conditions, self._context, self._check_shapes = run, conditions, context, check_shapes
        self._signatures: list[Any] = []
        self._recomputed: dict[int, Tensor] = {}
        # Held only until the function returns, in case it differentiates inside itself.
        self.first_run: list[Tensor] = []

    def _signature(self, tensor: Tensor) -> Any:
        return (list(tensor.shape), tensor.dtype) if self._check_shapes else None

    def pack(self, tensor: Tensor) -> int:
        self._signatures.append(self._signature(tensor))
        self.first_run.append(same_memory(tensor))
        return len(self._signatures) - 1

    def unpack(self, number: int) -> Tensor:
        if self.first_run:
            return self.first_run[number]
        if number not in self._recomputed:
            with user_callback():
                self._recompute()
        return self._recomputed.pop(number)

    def _recompute(self) -> None:
        saved: list[Tensor] = []

        def keep(tensor: Tensor) -> int:
            saved.append(same_memory(tensor))
            return len(saved) - 1

        with self._conditions.restored(), self._context, saving_through((keep, saved.__getitem__)):
            self._run()
        if [self._signature(tensor) for tensor in saved[: len(self._signatures)]] != self._signatures:
            raise CheckpointError("The checkpointed function saved other tensors for backward when it was run again")
        self._recomputed = dict(enumerate(saved))
        saved.clear()


def _as_decorator(**options: Any) -> Callable[..., Any]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def checkpointed(*args: Any, **kwargs: Any) -> Any:
            return checkpoint(function, *args, **options, **kwargs)

        return checkpointed

    return decorate


def _repeatable_call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[], Any]:
    """A write under autograd points a tensor at new memory. The second run must see its arguments as they were."""
    before = {id(item): own_handle(item) for item in (*args, *kwargs.values()) if is_tensor(item)}

    def call() -> Any:
        moved = {
            id(item): own_handle(before[id(item)])
            for item in (*args, *kwargs.values())
            if id(item) in before and not item._is_shared_buffer_with(before[id(item)])
        }
        keywords = {name: moved.get(id(item), item) for name, item in kwargs.items()}
        return function(*(moved.get(id(item), item) for item in args), **keywords)

    return call


def checkpoint(
    function: Callable[..., Any] | None = None,
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    context_fn: Callable[[], tuple[Any, Any]] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    respect_saved_tensors_hooks: bool | None = None,
    **kwargs: Any,
) -> Any:
    """`debug` only lengthens torch's error reports and `early_stop` only saves it work: the function reruns in full.

    `respect_saved_tensors_hooks` concerns what a selective checkpoint saves, which here is nothing.
    """
    if function is None:
        options = {"use_reentrant": use_reentrant, "preserve_rng_state": preserve_rng_state, "debug": debug}
        return _as_decorator(**options, context_fn=context_fn, determinism_check=determinism_check, **kwargs)
    if exporting():
        return traceable(function)(*args, **kwargs)
    if use_reentrant or use_reentrant is None:
        if kwargs or context_fn is not noop_context_fn or debug:
            raise ValueError("Keyword arguments, context_fn and debug need use_reentrant=False")
        check_backward_validity(args)
        return CheckpointFunction.apply(function, preserve_rng_state, *args)
    if determinism_check not in ("default", "none"):
        raise ValueError(f"determinism_check must be 'default' or 'none', not {determinism_check!r}")
    if not paddle.is_grad_enabled():
        return function(*args, **kwargs)
    run = _repeatable_call(function, args, kwargs)
    forward_context, recompute_context = context_fn()
    conditions = _Conditions((args, kwargs), preserve_rng_state)
    recomputation = _Recomputation(run, conditions, recompute_context, determinism_check == "default")
    try:
        with saving_through((recomputation.pack, recomputation.unpack)), forward_context:
            return function(*args, **kwargs)
    finally:
        recomputation.first_run.clear()


def _run_in_turn(functions: list[Callable[..., Any]], input: Any) -> Any:
    for function in functions:
        input = traceable(function)(input)
    return input


def checkpoint_sequential(
    functions: Any, segments: int, input: Any, use_reentrant: bool | None = None, *, preserve_rng_state: bool = True
) -> Any:
    """Checkpoints every segment but the last, which also takes the remainder."""
    steps = list(functions.children() if isinstance(functions, rt.nn.Sequential) else functions)
    size = len(steps) // segments
    for start in range(0, size * (segments - 1), size):
        segment = functools.partial(_run_in_turn, steps[start : start + size])
        input = checkpoint(segment, input, use_reentrant=use_reentrant, preserve_rng_state=preserve_rng_state)
    return _run_in_turn(steps[size * (segments - 1) :], input)
