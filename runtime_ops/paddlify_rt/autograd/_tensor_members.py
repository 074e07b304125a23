"""The tensor members that belong to autograd."""

from __future__ import annotations

import weakref
from typing import Any, Callable

import paddle

from .._core import kernels, native, nodes, sparse_gradients, views
from .._core.callers import called_by_converted, called_by_paddle
from .._core.dtypes import FLOAT, KIND
from .._core.errors import UnsupportedError
from .._core.nodes import user_callback
from .._core.registry import attribute, extend, method
from .._core.sizes import sizes
from .._core.tensors import Eager, Tensor, gradient_keepers, set_requires_grad
from ._engine import backward
from .grad_mode import is_grad_enabled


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
    known, value = native.get_grad(self), sparse_gradients.assigned(self, value)
    self.__dict__.pop("_rt_grad_history", None)
    if value is not None:
        if value.dtype is not self.dtype or sizes(value) != sizes(self):
            raise RuntimeError("an assigned gradient must have the shape and dtype of its tensor")
        value = value if native.is_contiguous(value) else kernels.clone(value)
        memory = native.same_memory(value)
    if known is not None:
        # Only lets go of the memory: Paddle's setter would overwrite what earlier readers of .grad still hold.
        self.clear_gradient(False)
    self.__dict__.pop("_rt_inner_grad", None)
    if value is not None and not native.is_leaf(self):
        # Paddle sets the gradients of leaves only.
        self.__dict__["_rt_inner_grad"] = value
    elif value is not None:
        native.set_grad(self, memory)
        if native.grad_fn(self) is not None:  # The result of an operation on frozen tensors has no node to tell.
            self._unset_fake_empty()
        native.get_grad(self).get_tensor()._share_data_with(memory.get_tensor())
        if not value.stop_gradient:
            self.__dict__["_rt_grad_history"] = value


def _get_grad(self: Tensor) -> Tensor | None:
    found = native.get_grad(self) if isinstance(self, Eager) else None
    if found is None:
        return self.__dict__.get("_rt_inner_grad") if isinstance(self, Eager) else None
    if not found.is_dense():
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


class HookHandle:
    def __init__(self, remove: Callable[[], Any]) -> None:
        self.remove = remove

    def __enter__(self) -> HookHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


@method("register_hook")
def _register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> HookHandle:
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
    return HookHandle(active.clear)


@method("register_post_accumulate_grad_hook")
def _register_post_accumulate_grad_hook(self: Tensor, hook: Callable[[Tensor], None]) -> HookHandle:
    active, owner = [hook], weakref.ref(self)

    def run() -> None:
        with user_callback():
            for each in active:
                each(owner())

    self._register_backward_hook(run)
    self.__dict__.setdefault("_rt_accumulation_hooks", []).append(run)
    return HookHandle(active.clear)
