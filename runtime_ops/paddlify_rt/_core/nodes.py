"""Autograd nodes whose backward pass is a Python function.

Paddle's PyLayer cannot serve. It drops its context after one pass, so `backward(retain_graph=True)` followed by
another pass is a segmentation fault, and under `paddle.grad` it refuses gradients that it has silently switched off.

A node here is a small graph of Paddle's own identity operations, which pass a scalar token while hooks carry the
real gradients around it:

    source -> port --\\           /-> tap -> output
                      >-- hub --<
    source -> port --/           \\-> tap -> output

Going backward, each tap keeps its output's gradient, the hub calls the function, and each port hands one result on.
With one source and one output of the same real dtype, a single operation is all three.
"""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Sequence
from typing import Any, Callable

import paddle
from paddle import _C_ops

from . import native
from .tensors import Tensor

Backward = Callable[[list[Any]], Sequence[Any]]

_thread = threading.local()


class user_callback:
    """Around user code that Paddle's engine calls, which would report any exception as an OSError."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            _thread.error = error


def run_pass(run: Callable[[], Any], release: bool) -> Any:
    """Runs a backward pass, and raises what a `user_callback` raised in place of Paddle's report.

    `release` says whether the nodes that run may free what they saved. In a pass started elsewhere they keep it.
    """
    before, _thread.release, _thread.error = getattr(_thread, "release", False), release, None
    try:
        return run()
    except Exception:
        error, _thread.error = _thread.error, None
        if error is None:
            raise
        raise error from None
    finally:
        _thread.release = before


class _Node:
    def __init__(self, backward: Backward, outputs: int) -> None:
        self.backward: Backward | None = backward
        self.arrived: list[Any] = [None] * outputs
        self.results: dict[int, Any] = {}

    def at_tap(self, slot: int, gradient: Tensor) -> Tensor:
        self.arrived[slot] = gradient
        return _C_ops.full([], 0, gradient.dtype, gradient.place)

    def at_hub(self, token: Tensor) -> None:
        backward, arrived = self.backward, self.arrived
        self.arrived = [None] * len(arrived)
        if backward is None:
            raise RuntimeError("this graph has been freed by a backward pass; pass retain_graph=True to the first one")
        if getattr(_thread, "release", False):
            self.backward = None
        self.results = dict(enumerate(backward(arrived)))

    def at_port(self, slot: int, blank: tuple[Any, ...], leaf: Tensor | None, token: Tensor) -> Tensor:
        gradient = self.results.pop(slot)
        if gradient is not None:
            return gradient
        # Paddle's nodes cannot pass on "no gradient".
        if leaf is not None:
            keep_gradient_unset(leaf)
        return _C_ops.full(*blank)

    def at_only_port(self, blank: tuple[Any, ...], leaf: Tensor | None, gradient: Tensor) -> Tensor:
        self.arrived[0] = gradient
        self.at_hub(gradient)
        return self.at_port(0, blank, leaf, gradient)


# By the address of Paddle's node, the taps of complex outputs, which Paddle's graph does not tell from others.
complex_taps: weakref.WeakValueDictionary[int, _Node] = weakref.WeakValueDictionary()


def keep_gradient_unset(leaf: Tensor) -> None:
    """During a backward pass that sends `leaf` zeros in place of no gradient."""
    if native.get_grad(leaf) is None:
        paddle.base.core.eager._add_backward_final_hook(functools.partial(_forget_zeros, leaf))


def _forget_zeros(leaf: Tensor) -> None:
    gradient = native.get_grad(leaf)
    if gradient is not None and not native.to_numpy(gradient).any():
        leaf.grad = None


def alias_of(tensor: Tensor, memory: Tensor) -> Tensor:
    """A tensor on `memory` whose gradient, of the shape of `tensor`, goes to `tensor`."""
    alias = _C_ops.reshape(tensor, list(native.dims(tensor)))
    alias._set_impl(native.same_memory(memory))
    return alias


def _port(node: _Node, slot: int, source: Tensor, token: Tensor) -> Tensor:
    if 0 in native.dims(source):
        # Paddle ignores an empty result of a hook, but a sum turns the token into the same empty gradient.
        return _C_ops.cast(_C_ops.sum(source, [], None, False), token.dtype)
    port = alias_of(source, token)
    port._register_grad_hook(functools.partial(node.at_port, slot, *_in_place_of_none(source)))
    return port


def _in_place_of_none(source: Tensor) -> tuple[tuple[Any, ...], Tensor | None]:
    """How to make zeros for `source`, and the leaf that is not to keep them."""
    return (list(native.dims(source)), 0, source.dtype, source.place), source if native.is_leaf(source) else None


def _needs_no_token(value: Tensor, source: Tensor) -> bool:
    alike = value.dtype is source.dtype and not value.dtype.is_complex and value.place._equals(source.place)
    return alike and 0 not in native.dims(source) and 0 not in native.dims(value)


def attach(values: Sequence[Tensor], sources: Sequence[Tensor], backward: Backward) -> list[Tensor]:
    """The floating-point `values` as outputs computed from `sources`, which all require grad.

    `backward` maps the outputs' gradients to the sources' gradients. On either side, None means that there is none.
    """
    node = _Node(backward, len(values))
    if len(values) == len(sources) == 1 and _needs_no_token(values[0], sources[0]):
        port = alias_of(sources[0], values[0])
        port._register_grad_hook(functools.partial(node.at_only_port, *_in_place_of_none(sources[0])))
        return [alias_of(port, values[0])]
    token = _C_ops.full([], 0, paddle.float32, values[0].place)
    ports = [_port(node, slot, source, token) for slot, source in enumerate(sources)]
    hub = _C_ops.add_n(ports)
    hub._register_grad_hook(node.at_hub)
    outputs = []
    for slot, value in enumerate(values):
        tap = _C_ops.assign(hub) if value.dtype is hub.dtype else _C_ops.cast(hub, value.dtype)
        if value.dtype.is_complex:
            complex_taps[native.grad_fn(tap).node_ptr()] = node
        tap._register_grad_hook(functools.partial(node.at_tap, slot))
        tap._set_impl(native.same_memory(value))
        outputs.append(alias_of(tap, value))
    return outputs
