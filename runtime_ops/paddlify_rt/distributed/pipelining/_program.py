"""A traced forward pass as a list of calls, and the module that runs one stage's share of them."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import paddlify_rt as rt
from paddlify_rt.utils._pytree import TreeSpec, tree_leaves, tree_unflatten


@dataclass(frozen=True)
class Value:
    """An input of the model, or a tensor that a call returned."""

    number: int
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Member:
    """A submodule, parameter or buffer of the model."""

    path: str

    def of(self, module: Any) -> Any:
        return functools.reduce(getattr, self.path.split("."), module)


@dataclass
class Call:
    """`operands` are the leaves of (function, args, kwargs), and `results` those of what it returned."""

    operands: list[Any]
    structure: TreeSpec
    results: list[Any]
    grad_enabled: bool


def bind(values: dict[Value, Any], wanted: Sequence[Any], found: Sequence[Any]) -> None:
    for value, tensor in zip(wanted, found):
        if isinstance(value, Value):
            # Sizes that the traced code read are constants in the calls, so no other shape is safe.
            if tuple(tensor.shape) != value.shape:
                raise RuntimeError(
                    f"the pipeline was traced with a tensor of size {list(value.shape)} where it now has one of size "
                    f"{list(tensor.shape)}; mb_args must have the size of one micro-batch"
                )
            values[value] = tensor
        elif isinstance(value, (int, float, str)) and value != tensor:
            raise RuntimeError(f"the pipeline was traced with {value!r} where it now has {tensor!r}")


class StageModule(rt.nn.Module):
    """Holds the members that its calls use, under the names that they have in the whole model."""

    def __init__(self, model: Any, calls: list[Call], inputs: list[Any], outputs: list[Value], arrange: Any) -> None:
        super().__init__()
        self._pipe_calls, self._pipe_inputs, self._pipe_outputs, self._pipe_arrange = calls, inputs, outputs, arrange
        paths = dict.fromkeys(item.path for call in calls for item in call.operands if isinstance(item, Member))
        for path in paths:
            if not any(path.startswith(other + ".") for other in paths):
                self._adopt(path, Member(path).of(model))
        self._pipe_modes = {name: module.training for name, module in self.named_modules()}

    def _adopt(self, path: str, member: Any) -> None:
        *parents, name = path.split(".")
        owner: Any = self
        for parent in parents:
            if parent not in owner._modules:
                owner.add_module(parent, rt.nn.Module())
            owner = owner._modules[parent]
        if rt.is_tensor(member) and not isinstance(member, rt.nn.Parameter):
            owner.register_buffer(name, member)
        else:
            setattr(owner, name, member)

    @contextlib.contextmanager
    def _in_traced_modes(self) -> Iterator[None]:
        """torch's trace fixes the mode: a later `eval()` turns off neither dropout nor BatchNorm's updates."""
        changed = [m for name, m in self.named_modules() if m.training != self._pipe_modes.get(name, m.training)]
        try:
            for module in changed:
                module.training = not module.training
            yield
        finally:
            for module in changed:
                module.training = not module.training

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        values: dict[Value, Any] = {}
        given = self._pipe_arrange(*args, **kwargs)
        if len(given) != len(self._pipe_inputs):
            raise TypeError(f"the stage was traced with {len(self._pipe_inputs)} inputs, but got {len(given)}")
        for traced, found in zip(self._pipe_inputs, given):
            if isinstance(traced, Value) != rt.is_tensor(found) or not (isinstance(traced, Value) or traced == found):
                raise ValueError(f"the stage was traced with {traced!r} for an input that is now {found!r}")
        bind(values, self._pipe_inputs, given)
        last_use = {item: call for call in self._pipe_calls for item in call.operands if isinstance(item, Value)}
        with self._in_traced_modes():
            for call in self._pipe_calls:
                function, args, kwargs = tree_unflatten(
                    [self._resolve(x, values) for x in call.operands], call.structure
                )
                with rt.set_grad_enabled(call.grad_enabled and rt.is_grad_enabled()):
                    bind(values, call.results, tree_leaves(function(*args, **kwargs)))
                for item in call.operands:
                    if isinstance(item, Value) and last_use[item] is call and item not in self._pipe_outputs:
                        values.pop(item, None)
        outputs = tuple(values[value] for value in self._pipe_outputs)
        return outputs[0] if len(outputs) == 1 else outputs

    def _resolve(self, operand: Any, values: dict[Value, Any]) -> Any:
        if isinstance(operand, Value):
            return values[operand]
        return operand.of(self) if isinstance(operand, Member) else operand
