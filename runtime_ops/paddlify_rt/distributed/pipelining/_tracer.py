"""Recording a forward pass on example inputs.

Only the modules in which a split falls are looked into. Any other module is one call, which runs its own code later.
Whatever cannot be accounted for, such as a tensor that came from a call that was not seen, is refused.
"""

from __future__ import annotations

import contextlib
import enum
import numbers
from collections.abc import Iterator
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, is_tensor
from paddlify_rt.nn.modules._calls import ModuleCalls
from paddlify_rt.utils._pytree import tree_flatten, tree_leaves

from ._interception import Interception
from ._program import Call, Member, Value

_CONSTANTS = (numbers.Number, str, type, enum.Enum, paddle.dtype, rt.layout, rt.memory_format, type(None), type(...))
# What these return depends on a tensor's size and type, which a trace fixes, but not on its values.
_QUERIES = {
    *("size", "dim", "ndimension", "numel", "nelement", "stride", "element_size", "type", "result_type"),
    *("is_tensor", "is_floating_point", "is_complex", "is_contiguous", "get_device"),
}
_tracers: list[Tracer] = []


class SplitPoint(enum.Enum):
    BEGINNING = 1
    END = 2


def pipe_split() -> None:
    """Ends a stage while `pipeline` traces the model, and does nothing at any other time."""
    if _tracers:
        _tracers[-1].split()


def refusal(cause: str) -> UnsupportedError:
    return UnsupportedError(
        f"pipeline() cannot split this model exactly: {cause}. Move that code into a submodule in which no split "
        "falls, or build each stage's module yourself and give it to PipelineStage"
    )


def _is_constant(value: Any) -> bool:
    if isinstance(value, slice):
        return all(map(_is_constant, (value.start, value.stop, value.step)))
    return isinstance(value, (*_CONSTANTS, rt.device))


def _autocast_state() -> tuple[bool, bool]:
    return rt.is_autocast_enabled("cpu"), rt.is_autocast_enabled("cuda")


class Tracer:
    def __init__(self, model: Any, split_spec: dict[str, SplitPoint]) -> None:
        self._model = model
        self._points = {id(model.get_submodule(path)): point for path, point in split_spec.items()}
        if not all(isinstance(point, SplitPoint) for point in split_spec.values()):
            raise ValueError(f"every value of split_spec must be a SplitPoint, but it is {split_spec}")
        self._running: list[Any] = []
        self._opened = {id(model): model}
        self._interception: Interception | None = None
        self._values: dict[int, tuple[Value, Tensor]] = {}  # The tensor is kept so that its id is not used again.
        self._members: dict[int, Member] = {}
        self._held: list[Any] = []  # The members, for the same reason: a submodule may replace a tensor of its own.
        self._count = 0
        self._autocast = _autocast_state()
        self.stages: list[list[Call]] = [[]]

    def split(self) -> None:
        self._opened.update({id(module): module for module in self._running})
        if self.stages[-1]:
            self.stages.append([])

    def survey(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run the model as it is, to learn in which modules the splits fall."""
        with self._seeing_modules():
            return self._model(*args, **kwargs)

    def trace(self, inputs: list[Any], run: Callable[[], Any]) -> tuple[list[Any], list[Value]]:
        """Fill `stages`, and give what stands for the inputs and the outputs."""
        self._members = self._find_members()
        self._held = [member.of(self._model) for member in self._members.values()]
        traced = [self._new_value(item) if is_tensor(item) else self._operand(item, "forward") for item in inputs]
        self._interception = Interception(self._record, self._opened.values())
        with self._seeing_modules(), self._interception.switched(True):
            output = run()
        if rebound := sorted(member.path for key, member in self._find_members().items() if self._rebinds(key, member)):
            raise refusal(f"forward assigns to {rebound[0]}")
        outputs = [self._operand(item, "the return of forward") for item in tree_leaves(output) if item is not None]
        if not outputs or not all(isinstance(item, Value) for item in outputs):
            raise refusal("forward must return tensors that it computed")
        self.stages = list(filter(None, self.stages)) or [[]]
        return traced, outputs

    def _rebinds(self, key: int, member: Member) -> bool:
        """Whether the traced code itself replaced a tensor of the model, which its calls would not do again."""
        owner = self._model.get_submodule(member.path.rpartition(".")[0])
        return key not in self._members and id(owner) in self._opened

    def _find_members(self) -> dict[int, Member]:
        members: dict[int, Member] = {}
        for path, module in self._model.named_modules():
            own = [*module.named_parameters(recurse=False), *module.named_buffers(recurse=False), *vars(module).items()]
            for name, item in [*own, *module.named_children()]:
                if is_tensor(item) or isinstance(item, paddle.nn.Layer):
                    members.setdefault(id(item), Member(f"{path}.{name}".lstrip(".")))
        return members

    @contextlib.contextmanager
    def _seeing_modules(self) -> Iterator[None]:
        call = ModuleCalls.__call__
        ModuleCalls.__call__ = lambda module, /, *args, **kwargs: self._call_module(call, module, args, kwargs)  # type: ignore[assignment]
        _tracers.append(self)
        try:
            yield
        finally:
            _tracers.pop()
            ModuleCalls.__call__ = call  # type: ignore[method-assign]

    def _call_module(self, call: Any, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        point, interception = self._points.get(id(module)), self._interception
        if point is SplitPoint.BEGINNING:
            self.split()
        self._running.append(module)
        if interception is None or not interception.is_on or id(module) in self._opened:
            output = call(module, *args, **kwargs)
        else:
            with interception.switched(False):
                output = self._record(
                    type(module).__name__, module, args, kwargs, lambda: call(module, *args, **kwargs)
                )
        self._running.pop()
        if point is SplitPoint.END:
            self.split()
        return output

    def _new_value(self, tensor: Tensor) -> Value:
        self._count += 1
        value = Value(self._count, tuple(tensor.shape))
        self._values[id(tensor)] = value, tensor
        return value

    def _operand(self, item: Any, user: str) -> Any:
        if id(item) in self._members:
            return self._members[id(item)]
        if id(item) in self._values:
            return self._values[id(item)][0]
        if is_tensor(item):
            raise refusal(f"{user} is given a tensor that the trace did not see being made")
        if not _is_constant(item):
            raise refusal(f"{user} is given a {type(item).__name__}")
        return item

    def _record(self, name: str, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], run: Any = None) -> Any:
        leaves, structure = tree_flatten((function, args, kwargs))
        stage = self.stages[-1]
        output = run() if run else function(*args, **kwargs)
        results = tree_leaves(output)
        if not any(map(is_tensor, results)):
            if name in _QUERIES or not (run or any(map(is_tensor, leaves))):
                return output
            if output is not None:
                raise refusal(f"{name} turns tensors into a {type(output).__name__}")
        if _autocast_state() != self._autocast:
            raise refusal(f"{name} runs under an autocast that forward itself begins")
        if run and id(function) not in self._members and function.state_dict():
            raise refusal(f"forward calls a {name} that is not one of the model's submodules")
        operands = [self._members.get(id(function), function), *(self._operand(item, name) for item in leaves[1:])]
        values = [self._new_value(item) if is_tensor(item) else item for item in results]
        stage.append(Call(operands, structure, values, rt.is_grad_enabled()))
        return output
