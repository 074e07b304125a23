"""Running the backward pass."""

from __future__ import annotations

import contextlib
import functools
import gc
import threading
from collections.abc import Iterator, Mapping
from typing import Any, Callable, NamedTuple

import paddle

from .._core import kernels, native, nodes, reuse
from .._core.devices import place_of
from .._core.dtypes import cast, filled
from .._core.errors import UnsupportedError
from .._core.sizes import sizes
from .._core.tensors import Eager, Tensor, exporting, gradient_keepers, is_tensor
from .._kernels import calls
from ._higher_order import recorded_pass
from ._levels import carrying_tangents
from .grad_mode import set_grad_enabled

_thread = threading.local()


class GradientEdge(NamedTuple):
    """Stands for a tensor, as it was when the edge was taken, among the inputs or outputs of a backward pass."""

    node: Any
    output_nr: int
    ownership_token: Any = None


def after_pass() -> list[Callable[[], Any]]:
    """The callbacks that will run when the present backward pass ends."""
    callbacks = getattr(_thread, "callbacks", None)
    if callbacks is None:
        raise RuntimeError("callbacks can be queued only during a backward pass")
    return callbacks


def after_backward(callback: Callable[[], Any]) -> None:
    """Runs when the outermost `backward` ends: reentrant checkpoints start passes of their own within it."""
    queue = getattr(_thread, "after_backward", None)
    if queue is None:
        paddle.base.core.eager._add_backward_final_hook(callback)
    elif callback not in queue:
        queue.append(callback)


@contextlib.contextmanager
def _whole_backward() -> Iterator[None]:
    if getattr(_thread, "after_backward", None) is not None:
        yield
        return
    queue = _thread.after_backward = []
    try:
        yield
    finally:
        _thread.after_backward = None
    for callback in queue:
        callback()


def _run_accumulation_hooks(tensor: Tensor) -> None:
    """Paddle runs them only for the gradients that it adds itself."""
    for hook in tensor.__dict__.get("_rt_accumulation_hooks", ()):
        hook()


def _backward_pass(run: Callable[[], Any], create_graph: bool, retain_graph: bool) -> Any:
    outer, _thread.callbacks = getattr(_thread, "callbacks", None), []
    try:
        # Hooks and custom backward functions run in this mode.
        with set_grad_enabled(create_graph):
            found = nodes.run_pass(run, release=not retain_graph)
            for callback in _thread.callbacks:
                callback()
            return found
    finally:
        _thread.callbacks = outer


@contextlib.contextmanager
def _copying_gradients(tensors: list[Tensor], copies: dict[int, Tensor]) -> Iterator[None]:
    """Paddle goes on accumulating into the gradient of an inner tensor as the pass moves on to earlier ones."""

    def keep(key: int, gradient: Tensor) -> None:
        copies[key] = kernels.clone(native.detach(gradient))

    hooks = [(tensor, tensor._register_grad_hook(functools.partial(keep, id(tensor)))) for tensor in tensors]
    try:
        yield
    finally:
        for tensor, hook in hooks:
            tensor._remove_grad_hook(hook)


def _tensor_of(edge: GradientEdge) -> Tensor:
    if not is_tensor(edge.ownership_token):
        raise UnsupportedError("a GradientEdge must come from get_gradient_edge")
    return edge.ownership_token


def _listed(tensors: Any) -> list[Any]:
    if tensors is None or is_tensor(tensors) or isinstance(tensors, GradientEdge):
        tensors = [tensors]
    items = tensors.values() if isinstance(tensors, Mapping) else tensors
    return [_tensor_of(item) if isinstance(item, GradientEdge) else item for item in items]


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
    return [
        filled(list(sizes(output)), 1, output.dtype, place_of(output)) if seed is None else cast(seed, output.dtype)
        for output, seed in zip(outputs, seeds)
    ]


def _needs_own_seeds(outputs: list[Tensor], inputs: list[Tensor], seeds: list[Tensor]) -> bool:
    """Paddle accumulates into a copy of each seed, unless an output is on the memory of an input."""
    if exporting() or not all(map(native.is_contiguous, seeds)):
        return True
    return any(output._is_shared_buffer_with(tensor) for output, tensor in zip(outputs, inputs))


def differentiate(
    outputs: list[Tensor], inputs: list[Tensor], given: Any, retain_graph: bool, create_graph: bool
) -> list[Tensor | None]:
    """The gradient of each input, or None for one that the outputs do not lead to."""
    # Paddle refuses a tensor that is listed twice.
    distinct = list({id(tensor): tensor for tensor in inputs}.values())
    plain = given is None and len(outputs) == 1 and not (create_graph or exporting())
    if plain and all(map(native.is_leaf, distinct)) and not native.is_leaf(outputs[0]):
        seeds, ends = _seeds(outputs, None), outputs
    else:
        # An output may be an input too, or lead to another output, so each gets a node of its own.
        with set_grad_enabled(True):
            seeds = _seeds(outputs, given)
            ends = [kernels.reshape(output, sizes(output)) for output in outputs]
            if create_graph or _needs_own_seeds(ends, distinct, seeds):
                seeds = [kernels.clone(seed) for seed in seeds]
    keep = retain_graph or reuse.may_run_again()
    passed = [tensor for tensor in distinct if not tensor.is_leaf] if len(distinct) > 1 and not create_graph else []
    copies: dict[int, Tensor] = {}

    def run(targets: list[Tensor]) -> list[Any]:
        if exporting():
            return paddle.grad(ends, targets, seeds, keep, create_graph, allow_unused=True)
        return paddle.base.core.eager.run_partial_grad(ends, targets, seeds, keep, create_graph, True, True, [], None)

    def partial_pass() -> list[Any]:
        # Paddle keeps the graph of such a pass in one global, so an inner one frees the nodes of the outer one.
        if getattr(_thread, "in_partial_pass", False):
            raise UnsupportedError(
                "autograd.grad cannot run during another autograd.grad; use backward() for the outer one"
            )
        _thread.in_partial_pass = True
        try:
            with _copying_gradients(passed, copies) if passed else contextlib.nullcontext():
                return recorded_pass(ends, distinct, run) if create_graph else run(distinct)
        finally:
            _thread.in_partial_pass = False

    found = _backward_pass(partial_pass, create_graph, keep)
    by_input = {id(tensor): copies.get(id(tensor), result) for tensor, result in zip(distinct, found)}
    results = [by_input[id(tensor)] for tensor in inputs]
    return [result if result is None or create_graph else native.detach(result) for result in results]


def _differentiate_each(
    outputs: list[Tensor], inputs: list[Tensor], given: Any, create_graph: bool
) -> list[Tensor | None]:
    """One backward pass for each row of the seeds."""
    batches = _listed(given)
    lengths = {sizes(batch)[0] if batch is not None and batch.ndim else None for batch in batches}
    if len(lengths) != 1 or not all(lengths):
        raise RuntimeError("with is_grads_batched, every gradient needs a first dimension of the same non-zero size")
    with set_grad_enabled(create_graph):
        rows = [differentiate(outputs, inputs, row, True, create_graph) for row in zip(*batches)]
        return [None if parts[0] is None else paddle.stack(parts) for parts in zip(*rows)]


def _refuse_accumulation_check(wanted: bool) -> None:
    if wanted:
        raise UnsupportedError(
            "disallow_implicit_grad_accumulation is not supported: Paddle does not tell when it adds"
        )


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
    *,
    disallow_implicit_grad_accumulation: bool = False,
) -> Any:
    _refuse_accumulation_check(disallow_implicit_grad_accumulation)
    if materialize_grads and allow_unused is False:
        raise ValueError("materialize_grads=True needs allow_unused to be True or left out")
    names = list(inputs) if isinstance(inputs, Mapping) else None
    outputs, inputs = _listed(outputs), _listed(inputs)
    if not inputs or any(tensor.stop_gradient for tensor in inputs):
        raise RuntimeError("one of the differentiated tensors does not require grad")
    # In forward mode a gradient has a tangent too, which is worked out from its history.
    history = bool(create_graph) or carrying_tangents()
    if is_grads_batched:
        found = _differentiate_each(outputs, inputs, grad_outputs, history)
    else:
        keep = (create_graph if retain_graph is None else retain_graph) or carrying_tangents()
        found = differentiate(outputs, inputs, grad_outputs, bool(keep), history)
    for place, (tensor, result) in enumerate(zip(inputs, found)):
        if result is None and materialize_grads:
            found[place] = tensor.new_zeros(sizes(tensor), requires_grad=create_graph)
        elif result is None and not allow_unused:
            raise RuntimeError("one of the differentiated tensors was not used in the graph; set allow_unused=True")
    return tuple(found) if names is None else dict(zip(names, found))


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
                _run_accumulation_hooks(tensor)


def backward(
    tensors: Any,
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: Any = None,
    inputs: Any = None,
    *,
    disallow_implicit_grad_accumulation: bool = False,
) -> None:
    _refuse_accumulation_check(disallow_implicit_grad_accumulation)
    given = grad_variables if grad_tensors is None else grad_tensors
    with _whole_backward():
        _accumulate(tensors, given, retain_graph, create_graph, inputs)


def _accumulate(tensors: Any, given: Any, retain_graph: bool | None, create_graph: bool, inputs: Any) -> None:
    if create_graph or carrying_tangents():
        _backward_with_history(_listed(tensors), given, retain_graph, inputs)
        return
    if inputs is not None:
        inputs = list({id(tensor): tensor for tensor in _listed(inputs)}.values())
        for tensor, found in zip(inputs, grad(tensors, inputs, given, retain_graph, allow_unused=True)):
            if found is not None:
                tensor.grad = kernels.clone(found) if tensor.grad is None else tensor.grad.add_(found)
                _run_accumulation_hooks(tensor)
        return
    outputs, keep = _listed(tensors), bool(retain_graph) or reuse.may_run_again()
    seeds = [calls.dense(native.detach(seed)) for seed in _seeds(outputs, given)]
    if len(outputs) > 1:
        with set_grad_enabled(True):
            outputs = [kernels.reshape(output, sizes(output)) for output in outputs]
    _backward_pass(lambda: paddle.base.core.eager.run_backward(outputs, seeds, keep, None), False, keep)
