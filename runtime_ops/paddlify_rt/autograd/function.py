"""Operations with a backward pass written by the user."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

import paddle

from .._core import graphs, kernels, native, nodes, saved, views
from .._core.dtypes import FLOAT, KIND, cast
from .._core.errors import UnsupportedError
from .._core.nodes import user_callback
from .._core.sizes import sizes
from .._core.tensors import Sparse, Tensor, Value, exporting, is_tensor
from .._core.write import point_at
from . import _levels
from .grad_mode import is_grad_enabled, no_grad

__all__ = ["Function", "FunctionCtx", "InplaceFunction", "once_differentiable"]


class FunctionCtx:
    """What `forward` hands on to `backward`."""

    needs_input_grad: tuple[bool, ...] = ()
    _saved: tuple[Any, ...] = ()
    _saved_for_forward: tuple[Any, ...] = ()
    _dirty: tuple[Tensor, ...] = ()
    _non_differentiable: tuple[Tensor, ...] = ()
    _materialize_grads = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        if not all(tensor is None or is_tensor(tensor) or isinstance(tensor, Sparse) for tensor in tensors):
            raise TypeError("save_for_backward can only save tensors; keep other values as attributes of ctx")
        self._saved = tensors

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        self._saved_for_forward = tensors

    @property
    def saved_tensors(self) -> tuple[Tensor | None, ...]:
        return self._saved

    saved_variables = saved_tensors

    def mark_dirty(self, *args: Tensor) -> None:
        self._dirty = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        self._non_differentiable = args

    def set_materialize_grads(self, value: bool) -> None:
        self._materialize_grads = value


def _among(tensor: Any, tensors: tuple[Any, ...]) -> bool:
    return any(tensor is other for other in tensors)


def _tupled(values: Any) -> tuple[Any, ...]:
    return values if isinstance(values, tuple) else (values,)


def _blank(item: Any) -> Any:
    return (sizes(item), item.dtype, item.device) if is_tensor(item) else None


def _zeros(blank: Any) -> Tensor:
    shape, dtype, device = blank
    return paddle.zeros(list(shape), dtype).to(device)


def _reader(tensor: Tensor | None) -> Callable[[], Tensor | None]:
    if tensor is None or isinstance(tensor, Sparse):
        return lambda: tensor
    read = saved.save(tensor)
    if tensor.stop_gradient or not native.is_leaf(tensor):
        return read

    hooked = saved.hooks_are_open()

    def read_parameter() -> Tensor:
        # The very object, so that its class and attributes are there; reading still checks for writes.
        found = read()
        return found if hooked and not found._is_shared_buffer_with(tensor) else tensor

    return read_parameter


class _Call:
    """One application of a Function, between the user's view of it and the tensors that Paddle tracks."""

    def __init__(
        self, function: type[Function], ctx: FunctionCtx, args: tuple[Any, ...], outputs: tuple[Any, ...]
    ) -> None:
        self.function, self.ctx = function, ctx
        self.inputs = {
            place: (sizes(args[place]), args[place].dtype)
            for place, needed in enumerate(ctx.needs_input_grad)
            if needed
        }
        self.blanks = [_blank(item) for item in outputs]
        self.tracked = [
            place
            for place, item in enumerate(outputs)
            if is_tensor(item) and KIND[item.dtype] >= FLOAT and not _among(item, ctx._non_differentiable)
        ]
        self.follows_jvp = function.jvp is not Function.jvp and _levels.carrying_tangents()
        if self.follows_jvp:
            _levels.note_tangent_rule()
            self.argument_blanks = [_blank(item) for item in args]
        self.saved_count = len(ctx._saved)
        kept = (*ctx._saved, *(ctx._saved_for_forward if self.follows_jvp else ()))
        # Saved outputs are kept by position: holding the outputs themselves would be a cycle that is never freed.
        self.saved_outputs = {
            slot: place for slot, tensor in enumerate(kept) for place in self.tracked if tensor is outputs[place]
        }
        self.readers = [
            _reader(native.detach(tensor) if slot in self.saved_outputs else tensor) for slot, tensor in enumerate(kept)
        ]
        ctx._saved = ctx._saved_for_forward = ()
        self.sources: tuple[Tensor, ...] = ()

    def output_grads(self, found: tuple[Any, ...]) -> list[Any]:
        return self._spread(found, self.tracked, self.blanks)

    def _spread(self, found: Any, places: Any, blanks: list[Any]) -> list[Any]:
        grads: list[Any] = [None] * len(blanks)
        for place, gradient in zip(places, found):
            if gradient is not None:
                # A copy: backward functions often write to it, and Paddle shares one tensor between branches.
                grads[place] = kernels.clone(gradient if is_grad_enabled() else native.detach(gradient))
        for place, blank in enumerate(blanks):
            if grads[place] is None and blank is not None and self.ctx._materialize_grads:
                grads[place] = _zeros(blank)
        return grads

    def _run(self, rule: Callable[..., Any], visible: slice, arguments: list[Any]) -> tuple[Any, ...]:
        kept = tuple(read() for read in self.readers)
        self.ctx._saved = (self._saved_with_history(kept) if is_grad_enabled() and self.saved_outputs else kept)[
            visible
        ]
        try:
            return _tupled(rule(self.ctx, *arguments))
        finally:
            self.ctx._saved = ()

    def _transposed_jvp(self, found: tuple[Any, ...]) -> list[Any]:
        """Forward mode differentiates this pass by its seeds and ignores its values, so `jvp` is their gradient."""
        seeds = {place: seed for place, seed in zip(self.tracked, found) if seed is not None and not seed.stop_gradient}

        def push(tangents: list[Any]) -> list[Any]:
            with user_callback():
                given = self._spread(tangents, self.inputs, self.argument_blanks)
                results = self._run(self.function.jvp, slice(self.saved_count, None), given)
                return [_reduced(results[place], *self.blanks[place][:2]) for place in seeds]

        zeros = [_zeros(self.argument_blanks[place]) for place in self.inputs]
        return nodes.attach(zeros, list(seeds.values()), push) if seeds else zeros

    def backward(self, found: tuple[Any, ...]) -> list[Tensor | None]:
        if self.follows_jvp and _levels.state.transposing:
            return self._transposed_jvp(found)
        results = self._run(_backward_rule(self.function), slice(self.saved_count), self.output_grads(found))
        _check_gradient_count(self.function, self.ctx, results)
        return [_reduced(results[place], *form) for place, form in self.inputs.items()]

    def _saved_with_history(self, kept: tuple[Any, ...]) -> tuple[Any, ...]:
        """For second derivatives, the saved outputs must depend on the inputs again."""
        values = {place: kept[slot] for slot, place in self.saved_outputs.items()}
        for place in self.tracked:
            values.setdefault(place, _zeros(self.blanks[place]))
        linked = dict(zip(self.tracked, self.link([values[place] for place in self.tracked], self.sources)))
        return tuple(
            linked[self.saved_outputs[slot]] if slot in self.saved_outputs else item for slot, item in enumerate(kept)
        )

    def link(self, values: list[Tensor], sources: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        """The values as outputs of a node whose backward pass is this call's."""
        if self.saved_outputs:
            self.sources = sources
        return tuple(nodes.attach(values, sources, self._reporting_backward))

    def _reporting_backward(self, found: list[Any]) -> list[Tensor | None]:
        with user_callback():
            return self.backward(tuple(found))


def _reduced(gradient: Tensor | None, shape: Any, dtype: Any) -> Tensor | None:
    """torch sums a gradient over the axes that its input was broadcast along, and casts it."""
    if gradient is None:
        return None
    if sizes(gradient) != shape:
        gradient = gradient.sum_to_size(shape)
    return kernels.clone(cast(gradient, dtype))


class Function(FunctionCtx):
    """Subclasses define static `forward` and `backward` methods, and are called through `apply`."""

    generate_vmap_rule = False

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a Function must define forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        raise NotImplementedError("setup_context is not defined")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError("a Function must define backward to be differentiated")

    vjp = backward

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        raise NotImplementedError("jvp is not defined")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        separate_setup = cls.setup_context is not Function.setup_context
        if separate_setup or kwargs:
            bound = inspect.signature(cls.forward).bind(*(() if separate_setup else (None,)), *args, **kwargs)
            bound.apply_defaults()
            args = bound.args[0 if separate_setup else 1 :]
        if is_grad_enabled() and any(isinstance(item, Sparse) and item.requires_grad for item in args):  # type: ignore[attr-defined]
            raise UnsupportedError(f"{cls.__name__} cannot differentiate a sparse tensor; pass its values instead")
        ctx = FunctionCtx()
        ctx.needs_input_grad = tuple(is_tensor(item) and not item.stop_gradient for item in args)
        recording = is_grad_enabled() and any(ctx.needs_input_grad)
        if exporting():
            return _apply_in_graph(cls, ctx, args, recording and not graphs.saving())
        result = _forward(cls, cls.forward, ctx, args)
        outputs = [
            native.detach(item) if is_tensor(item) and not item.stop_gradient else item for item in _tupled(result)
        ]
        if recording:
            call = _Call(cls, ctx, args, _tupled(result))
            if call.tracked:
                linked = call.link(
                    [outputs[place] for place in call.tracked], tuple(args[place] for place in call.inputs)
                )
                for place, tensor in zip(call.tracked, linked):
                    outputs[place] = _adopted(_tupled(result)[place], tensor, ctx)
            ctx._dirty = ctx._non_differentiable = ()
        return tuple(outputs) if isinstance(result, tuple) else outputs[0]


def _forward(function: type[Function], forward: Callable[..., Any], ctx: FunctionCtx, args: tuple[Any, ...]) -> Any:
    with no_grad():
        if function.setup_context is Function.setup_context:
            return forward(ctx, *args)
        result = forward(*args)
        function.setup_context(ctx, args, result)
        return result


def _backward_rule(function: type[Function]) -> Callable[..., Any]:
    return function.backward if function.vjp is Function.vjp else function.vjp


def _check_gradient_count(function: type[Function], ctx: FunctionCtx, results: tuple[Any, ...]) -> None:
    count = len(ctx.needs_input_grad)
    if len(results) < count or any(extra is not None for extra in results[count:]):
        raise RuntimeError(f"{function.__name__}.backward returned {len(results)} gradients for {count} inputs")


def _apply_in_graph(function: type[Function], ctx: FunctionCtx, args: tuple[Any, ...], recording: bool) -> Any:
    from ..nn.modules._export import traceable
    from . import _in_graph

    args = tuple(graphs.current(item) if is_tensor(item) else item for item in args)
    if not recording:
        return _forward(function, traceable(function.forward), ctx, args)
    places = [place for place, needed in enumerate(ctx.needs_input_grad) if needed]
    # New handles, since a write in forward points an argument at another value.
    sources = [Value(args[place]) for place in places]
    result = _forward(function, traceable(function.forward), ctx, args)
    rule, dirty = traceable(_backward_rule(function)), ctx._dirty

    def backward(grads: list[Any]) -> list[Any]:
        results = _tupled(rule(ctx, *grads))
        _check_gradient_count(function, ctx, results)
        return [results[place] for place in places]

    outputs = _in_graph.link(function.__name__, ctx, sources, _tupled(result), backward)
    for output, linked in zip(_tupled(result), outputs):
        if _among(output, dirty):
            output.copy_(linked)
    return tuple(outputs) if isinstance(result, tuple) else outputs[0]


def _adopted(output: Tensor, linked: Tensor, ctx: FunctionCtx) -> Tensor:
    """An input that was written to in place is itself the output."""
    if not _among(output, ctx._dirty):
        return linked
    if views.view_of(output) is not None:
        return output.copy_(kernels.clone(linked))
    point_at(output, linked)
    return output


class InplaceFunction(Function):
    """An old base class; it adds nothing."""


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(fn)
    def backward(ctx: Any, *grads: Any) -> Any:
        with no_grad():
            results = fn(ctx, *grads)
        sources = [grad for grad in grads if is_tensor(grad) and not grad.stop_gradient]
        if not is_grad_enabled() or not sources or exporting():
            return results
        return tuple(item if item is None else _NotTwice.apply(item, *sources) for item in _tupled(results))

    return backward


class _NotTwice(Function):
    @staticmethod
    def forward(ctx: Any, value: Tensor, *sources: Tensor) -> Tensor:
        return value

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise RuntimeError("trying to differentiate twice a function that was marked with @once_differentiable")
