"""Running the backward pass, and the tensor members that belong to it."""

from __future__ import annotations

import contextlib
import functools
import gc
import threading
import weakref
from collections.abc import Iterator
from typing import Any, Callable

import paddle

from .._core import kernels, native, nodes, reuse, views
from .._core.callers import called_by_converted, called_by_paddle
from .._core.dtypes import FLOAT, KIND, cast
from .._core.errors import UnsupportedError
from .._core.nodes import user_callback
from .._core.registry import attribute, extend, method
from .._core.sizes import sizes
from .._core.tensors import Eager, Tensor, gradient_keepers, is_tensor, set_requires_grad
from .grad_mode import is_grad_enabled, set_grad_enabled

_thread = threading.local()


@contextlib.contextmanager
def _backward_pass(create_graph: bool, retain_graph: bool) -> Iterator[None]:
    # Hooks and custom backward functions run in this mode.
    with nodes.reporting_callbacks(), set_grad_enabled(create_graph), nodes.releasing(not retain_graph):
        yield


@contextlib.contextmanager
def _only_partial_pass() -> Iterator[None]:
    """Paddle keeps the graph of `paddle.grad` in one global, so an inner call frees the nodes of the outer one."""
    if getattr(_thread, "in_partial_pass", False):
        raise UnsupportedError(
            "autograd.grad cannot run during another autograd.grad; use backward() for the outer one"
        )
    _thread.in_partial_pass = True
    try:
        yield
    finally:
        _thread.in_partial_pass = False


@contextlib.contextmanager
def _copying_gradients(tensors: list[Tensor]) -> Iterator[dict[int, Tensor]]:
    """Paddle goes on accumulating into the gradient of an inner tensor as the pass moves on to earlier ones."""
    copies: dict[int, Tensor] = {}

    def keep(key: int, gradient: Tensor) -> None:
        copies[key] = kernels.clone(native.detach(gradient))

    hooks = [(tensor, tensor._register_grad_hook(functools.partial(keep, id(tensor)))) for tensor in tensors]
    try:
        yield copies
    finally:
        for tensor, hook in hooks:
            tensor._remove_grad_hook(hook)


def _listed(tensors: Any) -> list[Any]:
    if isinstance(tensors, dict):
        return list(tensors.values())
    return [tensors] if tensors is None or is_tensor(tensors) else list(tensors)


def _seeds(outputs: list[Tensor], given: Any) -> list[Tensor]:
    seeds = [None] * len(outputs) if given is None else _listed(given)
    if len(seeds) != len(outputs):
        raise RuntimeError(f"got {len(outputs)} tensors and {len(seeds)} gradients")
    for place, (output, seed) in enumerate(zip(outputs, seeds)):
        if output.stop_gradient:
            raise RuntimeError(f"element {place} of tensors does not require grad and does not have a grad_fn")
        if seed is None and sizes(output).numel() != 1:
            raise RuntimeError("grad can be implicitly created only for scalar outputs")
        if seed is not None and sizes(seed) != sizes(output):
            raise RuntimeError(f"gradient {place} has shape {list(seed.shape)}, but its tensor {list(output.shape)}")
    # Copies, because Paddle accumulates into the tensors that it is given.
    return [
        output.new_ones(sizes(output)) if seed is None else kernels.clone(cast(seed, output.dtype))
        for output, seed in zip(outputs, seeds)
    ]


def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Tensor | None, ...]:
    outputs, inputs = _listed(outputs), _listed(inputs)
    if is_grads_batched:
        raise UnsupportedError("autograd.grad does not support is_grads_batched; loop over the batch instead")
    if not inputs or any(tensor.stop_gradient for tensor in inputs):
        raise RuntimeError("one of the differentiated tensors does not require grad")
    # Paddle refuses a tensor that is listed twice.
    distinct = list({id(tensor): tensor for tensor in inputs}.values())
    with set_grad_enabled(True):
        seeds = _seeds(outputs, grad_outputs)
        ends = [kernels.reshape(output, sizes(output)) for output in outputs]
    keep = (create_graph if retain_graph is None else retain_graph) or reuse.may_run_again()
    passed = [tensor for tensor in distinct if not tensor.is_leaf] if len(distinct) > 1 and not create_graph else []
    with _only_partial_pass(), _backward_pass(create_graph, keep), _copying_gradients(passed) as copies:
        found = paddle.grad(ends, distinct, seeds, bool(keep), bool(create_graph), allow_unused=True)
    by_input = {id(tensor): copies.get(id(tensor), result) for tensor, result in zip(distinct, found)}
    results = []
    for tensor in inputs:
        result = by_input[id(tensor)]
        if result is None and materialize_grads:
            result = tensor.new_zeros(sizes(tensor), requires_grad=create_graph)
        elif result is None and not allow_unused:
            raise RuntimeError("one of the differentiated tensors was not used in the graph; set allow_unused=True")
        elif result is not None and not create_graph:
            result = native.detach(result)
        results.append(result)
    return tuple(results)


def _gradient_keepers() -> list[Tensor]:
    """Every live tensor whose `.grad` a backward pass may fill. Paddle's graph does not lead back to them."""
    tensors = [*gradient_keepers.values(), *(item for item in gc.get_objects() if issubclass(type(item), Eager))]
    return [tensor for tensor in tensors if tensor.requires_grad and (tensor.is_leaf or tensor.retains_grad)]


def _backward_with_history(outputs: list[Tensor], given: Any, retain_graph: bool | None, inputs: Any) -> None:
    # Several objects can stand for one tensor. They share its node and its gradient.
    groups: dict[int, list[Tensor]] = {}
    for tensor in _gradient_keepers() if inputs is None else _listed(inputs):
        node = native.grad_fn(tensor)
        groups.setdefault(id(tensor) if node is None else node.node_ptr(), []).append(tensor)
    keepers = list(groups.values())
    if not keepers:
        return
    earlier = [group[0].grad for group in keepers]
    earlier = [kernels.clone(old) if old is not None and old.stop_gradient else old for old in earlier]
    found = grad(outputs, [group[0] for group in keepers], given, retain_graph, True, allow_unused=True)
    for group, old, new in zip(keepers, earlier, found):
        if new is not None:
            if not group[0].is_leaf:
                raise UnsupportedError("backward(create_graph=True) fills the gradients of leaves only")
            with set_grad_enabled(True):
                total = kernels.clone(new) if old is None else old + new
            group[0].grad = total
            for tensor in group:
                tensor.__dict__["_rt_grad_history"] = total


def backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: Any = None,
    inputs: Any = None,
) -> None:
    given = grad_variables if grad_tensors is None else grad_tensors
    if create_graph:
        _backward_with_history(_listed(tensors), given, retain_graph, inputs)
        return
    if inputs is not None:
        inputs = list({id(tensor): tensor for tensor in _listed(inputs)}.values())
        for tensor, found in zip(inputs, grad(tensors, inputs, given, retain_graph, allow_unused=True)):
            if found is not None:
                tensor.grad = kernels.clone(found) if tensor.grad is None else tensor.grad.add_(found)
        return
    outputs, keep = _listed(tensors), bool(retain_graph) or reuse.may_run_again()
    seeds = [native.detach(seed) for seed in _seeds(outputs, given)]
    if len(outputs) > 1:
        with set_grad_enabled(True):
            outputs = [kernels.reshape(output, sizes(output)) for output in outputs]
    with _backward_pass(False, keep):
        paddle.base.core.eager.run_backward(outputs, seeds, keep, None)


def _backward_method(
    self: Tensor,
    gradient: Tensor = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
    **paddles: Any,
) -> None:
    # Paddle allows what torch refuses here: a frozen tensor, and no gradient for one with several elements.
    lenient = self.stop_gradient or (gradient is None and sizes(self).numel() != 1)
    if paddles or called_by_paddle() or (lenient and not called_by_converted()):
        native.backward(self, **{"grad_tensor": gradient, "retain_graph": bool(retain_graph), **paddles})
    else:
        backward(self, gradient, retain_graph, create_graph, inputs=inputs)


extend("backward", _backward_method, (Eager,))


def _set_grad(self: Tensor, value: Tensor | None) -> None:
    known = native.get_grad(self)
    self.__dict__.pop("_rt_grad_history", None)
    if value is not None:
        if value.dtype is not self.dtype or sizes(value) != sizes(self):
            raise RuntimeError("an assigned gradient must have the shape and dtype of its tensor")
        memory = native.same_memory(value if native.is_contiguous(value) else kernels.clone(value))
    if known is not None:
        # Only lets go of the memory: Paddle's setter would overwrite what earlier readers of .grad still hold.
        self.clear_gradient(False)
    if value is not None:
        native.set_grad(self, memory)
        self._unset_fake_empty()
        native.get_grad(self).get_tensor()._share_data_with(memory.get_tensor())


def _get_grad(self: Tensor) -> Tensor | None:
    found = native.get_grad(self) if isinstance(self, Eager) else None
    if found is None or not found.is_dense():
        return found
    if not native.is_contiguous(found):
        # get_tensor() does not keep its owner alive, so the copy needs a name.
        packed = kernels.clone(native.detach(found))
        found.get_tensor()._share_data_with(packed.get_tensor())
    tracked = self.__dict__.get("_rt_grad_history")
    if tracked is not None and tracked._is_shared_buffer_with(found):
        return tracked
    # A handle of its own stays valid when the gradient is cleared. It is reused for as long as someone holds it.
    last = self.__dict__.get("_rt_grad")
    handle = None if last is None else last.owner()
    if handle is None or not handle._is_shared_buffer_with(found) or not handle.stop_gradient:
        handle = views.lend_memory(native.same_memory(found), self)
        handle.__dict__["_rt_grad_of"] = views.Alias(self, [])
        self.__dict__["_rt_grad"] = views.Alias(handle, [])
    return handle


attribute("grad", _set_grad, lambda self: _set_grad(self, None))(_get_grad)
attribute("_grad", _set_grad)(_get_grad)
attribute("is_leaf")(lambda self: self.stop_gradient or (isinstance(self, Eager) and native.is_leaf(self)))
attribute("grad_fn")(lambda self: None if self.is_leaf or not isinstance(self, Eager) else native.grad_fn(self))
attribute("retains_grad")(lambda self: bool(self.__dict__.get("_rt_retains_grad")))
attribute("_version")(lambda self: self.inplace_version)


def _drop_late_gradients(leaf: Tensor) -> None:
    """Graphs built before a leaf is frozen still lead to it, and Paddle would accumulate what they send."""
    owner = weakref.ref(leaf)

    def drop(gradient: Tensor) -> Tensor | None:
        frozen = owner()
        if frozen is None or not frozen.stop_gradient:
            return None
        nodes.keep_gradient_unset(frozen)
        return paddle.zeros_like(gradient)

    leaf.__dict__["_rt_frozen_hook"] = leaf._register_grad_hook(drop)


@method("requires_grad_")
def _requires_grad_(self: Tensor, requires_grad: bool = True) -> Tensor:
    if requires_grad and KIND[self.dtype] < FLOAT:
        raise RuntimeError("only floating-point and complex tensors can require gradients")
    if isinstance(self, Eager) and requires_grad and self.stop_gradient:
        if not native.is_leaf(self):
            # Paddle leaves a node behind on some results that need no gradient.
            self.reconstruct_from_(native.detach(self))
        if views.view_of(self) is not None:
            # From here on it has a history of its own.
            views.record_alias(self, self)
            del self.__dict__["_rt_view"]
        if (hook := self.__dict__.pop("_rt_frozen_hook", None)) is not None and native.grad_fn(self) is not None:
            self._remove_grad_hook(hook)
    elif isinstance(self, Eager) and not requires_grad and not self.stop_gradient and native.is_leaf(self):
        _drop_late_gradients(self)
    set_requires_grad(self, requires_grad)
    return self


attribute("requires_grad", _requires_grad_)(lambda self: not self.stop_gradient)


@method("retain_grad")
def _retain_grad(self: Tensor) -> None:
    if self.stop_gradient:
        raise RuntimeError("retain_grad needs a tensor that requires grad")
    if not self.is_leaf:
        self.retain_grads()
        self.__dict__["_rt_retains_grad"] = True
        gradient_keepers[id(self)] = self


class _HookHandle:
    def __init__(self, remove: Callable[[], Any]) -> None:
        self.remove = remove

    def __enter__(self) -> _HookHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


@method("register_hook")
def _register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> _HookHandle:
    if not isinstance(self, Eager):
        raise UnsupportedError("gradient hooks on tensors cannot be part of a static graph")
    active = [hook]

    def run(gradient: Tensor) -> Tensor | None:
        if not active:
            return None
        with user_callback():
            # A copy, because Paddle goes on accumulating into the original and hooks often keep what they get.
            given = kernels.clone(gradient if is_grad_enabled() else native.detach(gradient))
            result = active[0](given)
            return kernels.clone(given if result is None else result)

    native.register_hook(self, run)
    return _HookHandle(active.clear)


@method("register_post_accumulate_grad_hook")
def _register_post_accumulate_grad_hook(self: Tensor, hook: Callable[[Tensor], None]) -> _HookHandle:
    active, owner = [hook], weakref.ref(self)

    def run() -> None:
        with user_callback():
            for each in active:
                each(owner())

    self._register_backward_hook(run)
    return _HookHandle(active.clear)
