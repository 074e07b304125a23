"""The one write path. Every in-place form ends in `write`.

When nothing needs a gradient, memory is overwritten. While autograd records, and in a graph, the root's new value is
computed out of place, and the root and its live views are pointed at it: Paddle's in-place kernels would break the
backward pass of earlier operations, and exported graphs drop them.
"""

from __future__ import annotations

import ctypes
from typing import Any, Callable

import paddle
from paddle import _C_ops

from . import graphs, kernels, native, reuse, views
from .devices import HAS_GPU_BUILD, move
from .dtypes import FLOAT, KIND, as_operand, check_can_cast, widened
from .errors import UnsupportedError
from .sizes import sizes
from .tensors import Eager, Tensor, is_tensor, notes

_is_grad_enabled = paddle.is_grad_enabled
_TIES = frozenset(("_rt_view", "_rt_copies", "_rt_alias"))
# How often a tensor has got other memory. Compiled extensions read it, to know that their addresses still hold.
moves = ctypes.c_uint64()


def write(target: Tensor, value: Any, *, fresh: bool = False) -> Tensor:
    """Make `target` hold `value`, broadcast and cast. `fresh` promises that nobody else holds `value`."""
    if not paddle.in_dynamic_mode():
        target, value = graphs.current(target), graphs.current(value)
    elif HAS_GPU_BUILD and isinstance(value, Eager):
        value = move(value, target.place)
    given = value
    value = kernels.fit(as_operand(value, target.dtype, target), sizes(target))
    view = views.view_of(target)
    root = target if view is None else view.root
    if not is_recorded(root, value):
        if view is None or view.shares_memory:
            _overwrite(target, value)
        else:
            _overwrite(root, _root_after(view, value))
        memory_changed(root)
        return target
    if isinstance(root, Eager) and not root.stop_gradient and native.is_leaf(root):
        raise RuntimeError("a leaf tensor that requires grad, or a view of one, is being written to in place")
    if view is not None:
        value = _root_after(view, value)
    elif value is given and not fresh:
        value = kernels.clone(value)
    _become(root, value)
    return target


def assign(target: Tensor, value: Any) -> Tensor:
    """Write a value that does not come from `target`. As in torch, what it replaces gets a gradient of zero."""
    if isinstance(target, Eager) and not target.stop_gradient and views.view_of(target) is None and is_recorded(target):
        value = kernels.fit(as_operand(value, target.dtype, target), sizes(target))
        everywhere = kernels.broadcast(as_operand(True, paddle.bool, target), sizes(target))
        return write(target, widened(lambda new, old: _C_ops.where(everywhere, new, old), value, target), fresh=True)
    return write(target, value)


def update(target: Tensor, compute: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    """The in-place form of an operation: write `compute(target, ...)` to `target`."""
    operand = target
    if isinstance(target, Eager) and _is_grad_enabled() and views.memory_owner(views.root_of(target)) is not None:
        # Borrowed memory is really overwritten, and the backward pass may need the old values.
        others = [item for item in (target, *args, *kwargs.values()) if isinstance(item, Eager)]
        if any(not item.stop_gradient for item in others):
            operand = kernels.clone(target)
    result = compute(operand, *args, **kwargs)
    if result.dtype is not target.dtype:
        check_can_cast(result.dtype, target.dtype)
    if len(native.dims(result)) > len(native.dims(target)):
        raise RuntimeError(f"a result of shape {list(result.shape)} cannot be written to shape {list(target.shape)}")
    return write(target, result, fresh=result is not target and views.view_of(result) is None)


def is_recorded(root: Tensor, value: Any = None) -> bool:
    """Whether a write to `root` has to be seen by autograd or by a graph."""
    if not isinstance(root, Eager):
        return True
    if not _is_grad_enabled() or KIND[root.dtype] < FLOAT:
        return False
    return not root.stop_gradient or (is_tensor(value) and not value.stop_gradient)


def _overwrite(target: Tensor, value: Tensor) -> None:
    if 0 in native.dims(target):
        return
    if value._is_shared_buffer_with(target):
        value = kernels.clone(native.detach(value))
    # Detached, so that nothing is recorded; the version counter is shared, so stale saved values are still caught.
    _C_ops.assign_out_(native.detach(value), native.detach(target))


def memory_changed(root: Tensor) -> None:
    """Refresh the views that Paddle holds as copies, after the root's memory was overwritten."""
    for copy in root.__dict__.get("_rt_copies") or ():
        if (view := views.view_of(copy)) is not None:
            fresh = views.replay(view.steps(), native.detach(root))
            copy.get_tensor()._share_data_with(fresh.get_tensor())
    owner = views.memory_owner(root)
    if isinstance(owner, Eager) and owner is not root:
        memory_changed(owner)


def overwritten(target: Tensor) -> None:
    """After a compiled kernel has written to memory that `target` shares with its root, and nothing was recorded."""
    target._bump_inplace_version()
    if not _TIES.isdisjoint(target.__dict__):
        memory_changed(views.root_of(target))


def _root_after(view: views.View, value: Tensor) -> Tensor:
    """The root's whole value once the view holds `value`."""
    root, steps = view.root, view.steps()
    if value.dtype is not root.dtype:
        raise UnsupportedError("a write through a view of another dtype cannot be recorded for autograd or export")
    shape = sizes(root)
    plain_slice = len(steps) == 1 and view.make is native.take_basic and len(shape) <= 6
    if isinstance(root, Eager) and plain_slice and min(native.dims(value), default=0) > 0:
        return kernels.put_slice(root, view.arguments[0], value)
    # Any chain of views only picks elements, so replaying it on their numbers tells where the values go.
    numbers = kernels.reshape(kernels.positions(shape.numel(), root), shape)
    picked = kernels.flat(views.replay(steps, numbers))
    return kernels.reshape(kernels.put_rows(kernels.flat(root), picked, kernels.flat(value)), shape)


def point_at(tensor: Tensor, value: Tensor) -> None:
    """Give `tensor` the memory and history of `value`; every holder of the Python object sees the change."""
    if isinstance(tensor, Eager):
        reuse.forget(tensor)
        tensor.reconstruct_from_(value)
        moves.value += 1
    else:
        graphs.rebind(tensor, value)


def _become(root: Tensor, value: Tensor) -> None:
    if isinstance(root, Eager) and views.memory_owner(root) is not None:
        memory = native.same_memory(root)
        _overwrite(root, value)
        value.get_tensor()._share_data_with(memory.get_tensor())
        memory_changed(root)
    _point_family_at(root, value)


def _point_family_at(root: Tensor, value: Tensor) -> None:
    own = notes(root)
    retained = own.get("_rt_retains_grad")
    point_at(root, value)
    if retained:
        root.retain_grads()
    for role in ("_rt_views", "_rt_copies"):
        for relative in own.get(role) or ():
            if (view := views.view_of(relative)) is not None and view.root is root:
                point_at(relative, views.replay(view.steps(), value))
    for alias in own.get("_rt_aliases") or ():
        if alias.stop_gradient and views.memory_owner(alias) is root:
            _point_family_at(alias, views.replay(notes(alias)["_rt_alias"].steps, native.detach(value)))


def set_data(tensor: Tensor, value: Tensor) -> None:
    """`tensor.data = value`: other memory, of any shape and dtype, under the same history."""
    if not isinstance(tensor, Eager):
        write(tensor, native.detach(graphs.current(value)))
        return
    views.forget(tensor)
    tensor._set_impl(native.same_memory(value))
    moves.value += 1
    holder = tensor.__dict__.get("_rt_grad_of")
    if holder is not None and (owner := holder.owner()) is not None:
        owner.grad = tensor


def change_layout(tensor: Tensor, make: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    """The in-place form of a view operation, such as `unsqueeze_`: the tensor becomes a view of its former self."""
    if isinstance(tensor, Eager) and not tensor.stop_gradient and native.is_leaf(tensor):
        if _is_grad_enabled():
            raise RuntimeError("a leaf tensor that requires grad is being reshaped in place")
        set_data(tensor, make(native.detach(tensor), *args, **kwargs))
        return tensor
    former = kernels.reshape(tensor, sizes(tensor)) if not isinstance(tensor, Eager) else Eager()
    if isinstance(tensor, Eager):
        former.reconstruct_from_(tensor)
    views.hand_over(tensor, former)
    result = make(former, *args, **kwargs)
    point_at(tensor, result)
    if result is former:
        views.hand_over(former, tensor)
    elif (view := views.view_of(result)) is not None:
        views.adopt(tensor, view)
    return tensor
