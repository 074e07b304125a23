"""Module backward hooks: identity nodes around one call see its output and input gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import UnsupportedError, is_tensor
from paddlify_rt.autograd.function import Function

_Gradients = tuple[Any, ...]
_Hook = Callable[..., Any]


class _Tap(Function):
    @staticmethod
    def forward(ctx: Any, on_backward: Callable[[_Gradients], _Gradients], *tensors: Any) -> Any:
        ctx.on_backward = on_backward
        ctx.set_materialize_grads(False)
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return (None, *ctx.on_backward(grads))


def _differentiable(values: Sequence[Any]) -> bool:
    return paddle.is_grad_enabled() and any(is_tensor(value) and not value.stop_gradient for value in values)


def _tap(values: tuple[Any, ...], on_backward: Callable[[_Gradients], _Gradients]) -> tuple[Any, ...]:
    """Passes `values` on. `on_backward` maps their gradients, with None for each value that has none."""
    if not _differentiable(values):
        return values
    positions = [index for index, value in enumerate(values) if is_tensor(value) and not value.stop_gradient]
    count = len(values)

    def on_tensors(grads: _Gradients) -> _Gradients:
        by_position = dict(zip(positions, grads))
        result = on_backward(tuple(by_position.get(index) for index in range(count)))
        return tuple(result[index] for index in positions)

    tapped = dict(zip(positions, _Tap.apply(on_tensors, *(values[index] for index in positions))))
    items = [tapped.get(index, value) for index, value in enumerate(values)]
    return tuple(items) if type(values) is tuple else type(values)(*items)


def _replaced(old: _Gradients, new: Any) -> _Gradients:
    if new is None:
        return old
    if len(new) != len(old):
        raise RuntimeError(f"A backward hook returned {len(new)} gradients, but {len(old)} were expected")
    return tuple(new)


class FullBackwardHooks:
    """Runs the full backward hooks and pre-hooks of one call of a module."""

    def __init__(self, module: Any, hooks: list[_Hook], pre_hooks: list[_Hook]) -> None:
        self._module, self._hooks, self._pre_hooks = module, hooks, pre_hooks
        self._grad_output: _Gradients | None = None

    def watch_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        self._input_count = len(args)
        self._inputs_have_grad = _differentiable(args)
        forms = [(list(arg.shape), arg.dtype, arg.device) if is_tensor(arg) else None for arg in args]

        def on_inputs(grads: _Gradients) -> _Gradients:
            """torch shows zeros for a tensor that got no gradient."""
            return self._on_inputs(
                tuple(
                    rt.zeros(form[0], dtype=form[1], device=form[2]) if grad is None and form else grad
                    for grad, form in zip(grads, forms)
                )
            )

        return _tap(args, on_inputs) if self._hooks else args

    def watch_outputs(self, result: Any) -> Any:
        return _tap(result, self._on_outputs) if isinstance(result, tuple) else _tap((result,), self._on_outputs)[0]

    def _on_outputs(self, grad_output: _Gradients) -> _Gradients:
        for hook in self._pre_hooks:
            grad_output = _replaced(grad_output, hook(self._module, grad_output))
        self._grad_output = grad_output
        if not self._inputs_have_grad and any(g is not None for g in self._on_inputs((None,) * self._input_count)):
            raise RuntimeError("A backward hook returned a gradient, but no input of the module requires one")
        return grad_output

    def _on_inputs(self, grad_input: _Gradients) -> _Gradients:
        grad_output, self._grad_output = self._grad_output, None
        for hook in self._hooks if grad_output is not None else ():
            grad_input = _replaced(grad_input, hook(self._module, grad_input, grad_output))
        return grad_input


class _LastOperationGradients(Sequence):
    """The grad_input of a legacy hook, of which only the leading entries are known."""

    def __init__(self, known: _Gradients) -> None:
        self._known = known

    def __getitem__(self, index: Any) -> Any:
        return self._known[index] if isinstance(index, int) and 0 <= index < len(self._known) else self.refuse()

    def __len__(self) -> int:
        return self.refuse()

    @staticmethod
    def refuse() -> Any:
        raise UnsupportedError(
            "grad_input of register_backward_hook belongs to the last operation that torch runs inside the module, "
            "which has no counterpart here. Use register_full_backward_hook."
        )


# The layers that torch runs as one operation with one input; and as one whose first input is the layer's.
_ONE_OPERATION = {
    "AdaptiveAvgPool2d", "AvgPool2d", "AvgPool3d", "CELU", "ELU", "GELU", "Hardsigmoid", "Hardswish", "Hardtanh",
    "LeakyReLU", "LogSoftmax", "MaxPool2d", "MaxPool3d", "Mish", "ReLU", "ReLU6", "SELU", "SiLU", "Sigmoid", "Softmax",
    "Softplus", "Tanh",
}  # fmt: skip
_INPUT_FIRST = {
    *(f"{kind}{rank}d" for kind in ("Conv", "ConvTranspose", "BatchNorm") for rank in (1, 2, 3)),
    "GroupNorm",
    "LayerNorm",
}


class LegacyBackwardHooks(FullBackwardHooks):
    """Hooks of register_backward_hook, which torch hangs on the operation that made the first output."""

    def __init__(self, module: Any, hooks: list[_Hook]) -> None:
        kind = type(module).__name__ if type(module).__module__.startswith("paddlify_rt.") else None
        self._knows_input = kind in _ONE_OPERATION or kind in _INPUT_FIRST
        super().__init__(module, hooks if kind in _ONE_OPERATION else [self._restricted(hook) for hook in hooks], [])

    def _restricted(self, hook: _Hook) -> _Hook:
        def run(module: Any, grad_input: _Gradients, grad_output: _Gradients) -> None:
            known = _LastOperationGradients(grad_input[:1] if self._knows_input else ())
            if hook(module, known, grad_output) is not None:
                known.refuse()

        return run

    def watch_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        if self._knows_input:
            return super().watch_inputs(args)
        self._input_count, self._inputs_have_grad = 0, False
        return args

    def watch_outputs(self, result: Any) -> Any:
        first = result
        while isinstance(first, (tuple, list, dict)) and first:
            first = next(filter(is_tensor, first.values()), None) if isinstance(first, dict) else first[0]
        if _differentiable([first]):
            first.register_hook(lambda grad: self._on_outputs((grad,))[0])
        return result
