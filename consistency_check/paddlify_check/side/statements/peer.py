"""What the two ends of a rerun share. torch leads, writing what each statement gives; Paddle follows."""

from __future__ import annotations

import ast
import functools
import sys
import time
from typing import Any, Callable

from ...recording.events import Event
from ..objects import MISSING, flatten, members
from ..patching import wrap
from ..session import Session
from . import watches
from .tracer import Activation, Tracer

RETURNED = "the returned value"
# The last bit of their input can change the result or the gradient of these by a whole step, so the follower takes
# torch's input even in the middle of a statement.
_ABRUPT = """
    relu relu_ relu6 leaky_relu leaky_relu_ prelu selu hardtanh hardswish hardsigmoid hardshrink softshrink threshold
    max_pool1d max_pool2d max_pool3d adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d grid_sample l1_loss
    abs clamp clamp_ clamp_min clamp_max clip sign round floor ceil trunc frac long int bucketize searchsorted
    max min amax amin maximum minimum argmax argmin topk kthvalue sort argsort median
    gt lt ge le __gt__ __lt__ __ge__ __le__
"""
_CLOCKS = ("time", "perf_counter", "monotonic", "process_time", "time_ns", "perf_counter_ns", "monotonic_ns")


class Peer:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.framework = session.framework
        self.tracer = Tracer(session, self)
        self.open = True
        self._module_inputs: list[dict[str, Any]] = []

    def start(self) -> None:
        framework, relu = self.framework, self.framework.functional.relu
        for name in _ABRUPT.split():
            for owner in (framework.api, framework.functional, framework.tensor_types[0]):
                if isinstance(owner, type) or name not in ("long", "int"):
                    wrap(owner, name, functools.partial(self._around_abrupt, name), framework.reads_callers)
        # These layers recognise their default activation by identity.
        for layer in ("TransformerEncoderLayer", "TransformerDecoderLayer", "Transformer"):
            initialiser = getattr(framework.api.nn, layer).__init__
            defaults = initialiser.__defaults__ or ()
            initialiser.__defaults__ = tuple(framework.functional.relu if each is relu else each for each in defaults)
        for name in _CLOCKS:
            wrap(time, name, self._around_clock)
        self.tracer.start()

    def _direct_caller(self) -> Activation | None:
        """The activation that called a wrapped function itself, rather than through a library."""
        if not self.open or not self.session.listening or not self.tracer.stack:
            return None
        activation = self.tracer.stack[-1]
        return activation if sys._getframe(3).f_code.co_filename == activation.frame.f_code.co_filename else None

    def _event_at(self, kind: str, activation: Activation, name: str = "") -> Event:
        place = self.session.project.place(activation.site)
        return self.session.event(kind, name or place, activation.site, True, f"{name} {place}".strip())

    def _around_abrupt(self, name: str, original: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        if (activation := self._direct_caller()) is not None:
            with self.session.working():
                event = self._event_at("operands", activation, name)
                event.values = {str(at): each for at, each in enumerate(args) if self.framework.is_tensor(each)}
                if event.values:
                    self.exchange_operands(event)
        return original(*args, **kwargs)

    def _around_clock(self, original: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
        """The follower reads torch's clock, so that durations are no difference."""
        now = original(*args, **kwargs)
        if (activation := self._direct_caller()) is not None:
            with self.session.working():
                return self.exchange_clock(self._event_at("clock", activation), now)
        return now

    @property
    def probing(self) -> bool:
        return self.session.run.steps in self.session.plan.probe_steps

    def tensors_in(self, values: dict[str, Any]) -> dict[str, Any]:
        return {label: value for label, value in values.items() if self.framework.is_tensor(value)}

    def _note_operands(self, name: str, result: dict[str, Any]) -> None:
        if self.probing and self.tracer.stack:
            operands = self.tracer.stack[-1].operands
            for label, tensor in self.tensors_in(result).items():
                operands.setdefault(f"the {label} of {name}", tensor)

    def observe(self, event: Event, owner: Any) -> None:
        """An event of the plain run. Here it also carries the buffers and options of its module or optimizer."""
        if not self.open:
            return
        own = event.values
        event.values = {**own, **(watches.settings(self.framework, "", owner) if event.kind != "call" else {})}
        if event.kind == "return":
            event.values.update((f"buffer {name}", each) for name, each in members(owner, "_buffers").items())
        self.exchange(event, owner, list(own))
        if event.kind == "call":
            del self._module_inputs[len(self.session.calls) :]
            self._module_inputs.append(self.tensors_in(own) if self.probing else {})
        elif event.kind == "return":
            inputs = {**self._module_inputs[len(self.session.calls)], **members(owner, "_parameters")}
            del self._module_inputs[len(self.session.calls) :]
            if self.probing and not event.optional:
                probe = Event("probe", event.name, f"probe {event.key}", event.step, event.site, True)
                self.exchange_probe(probe, self.tensors_in(own), inputs, owner)
            if not event.optional:
                self._note_operands(event.name, own)

    def stepping(self, event: Event, optimizer: Any, parameters: dict[str, Any]) -> None:
        """After each of an optimizer's two events."""
        if self.open and event.kind == "before step":
            state = Event("state", event.name, f"state {event.key}", event.step, event.site, False, parameters)
            self.exchange(state, optimizer, list(parameters))

    def entered(self, activation: Activation) -> None:
        code, caller = activation.frame.f_code, self.session.project.site_of(activation.frame.f_back)
        # What a library calls, such as `forward`, has no calling line to blame.
        if caller is None or not self.open:
            return
        name = f"{code.co_name}()"
        event = self.session.event("enter", name, caller, True, f"{name} {self.session.project.place(caller)}")
        for parameter in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
            event.values.update(flatten(self.framework, parameter, activation.frame.f_locals.get(parameter, MISSING)))
        event.details["defaults"] = self._literal_defaults(activation, event.values)
        self.exchange_arguments(event, activation)

    def _literal_defaults(self, activation: Activation, values: dict[str, Any]) -> dict[str, int]:
        """The line of each default in the signature that an argument equals."""
        statements, line = self.session.project.statements(activation.file), activation.frame.f_code.co_firstlineno
        # A decorated function starts at its decorator.
        statement = next(filter(None, map(statements.get, range(line, line + 10))), None)
        if statement is None or not isinstance(statement.node, ast.FunctionDef):
            return {}
        signature = statement.node.args
        pairs = [
            *zip(signature.args[::-1], signature.defaults[::-1]),
            *zip(signature.kwonlyargs, signature.kw_defaults),
        ]
        plain = {label: value for label, value in values.items() if not self.framework.is_tensor(value)}
        return {
            name.arg: default.lineno
            for name, default in pairs
            if isinstance(default, ast.Constant) and plain.get(name.arg, MISSING) == default.value
        }

    def starting(self, activation: Activation) -> None:
        if self.probing and activation.statement is not None:
            for chain in activation.statement.reads:
                activation.operands.update(self.tensors_in(watches.read(self.framework, activation.frame, chain)))

    def ran(self, activation: Activation, returned: Any) -> None:
        if self.open:
            event = self._event_at("statement", activation)
            if returned is not MISSING and returned is not None:
                event.values = flatten(self.framework, RETURNED, returned)
            self.exchange_statement(event, activation)

    def returned(self, activation: Activation, value: Any) -> None:
        if self.probing and self.session.project.site_of(activation.frame.f_back) is not None:
            self._note_operands(f"{activation.frame.f_code.co_name}()", flatten(self.framework, "result", value))

    def read_watches(self, event: Event, watched: list[list[Any]]) -> None:
        """Add what is under each (frames up the stack, chain, with state) to the values of `event`."""
        for depth, chain, with_state in watched:
            if depth < len(self.tracer.stack):
                found = watches.read(self.framework, self.tracer.stack[-1 - depth].frame, chain, with_state)
                event.values.update(("the caller's " * depth + label, value) for label, value in found.items())

    def statement_probe(self, event: Event) -> Event:
        return Event("probe", event.name, f"probe {event.key}", event.step, event.site, True)

    def created(self, target: Any) -> None:
        """A module or an optimizer is being made."""

    def calling(self, module: Any, path: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """A module's inputs have been exchanged, and it is about to run."""

    def called(self, module: Any, output: Any) -> None:
        """A module's outputs have been exchanged."""

    def exchange(self, event: Event, owner: Any, own_labels: list[str]) -> None:
        raise NotImplementedError

    def exchange_statement(self, event: Event, activation: Activation) -> None:
        raise NotImplementedError

    def exchange_arguments(self, event: Event, activation: Activation) -> None:
        raise NotImplementedError

    def exchange_operands(self, event: Event) -> None:
        raise NotImplementedError

    def exchange_clock(self, event: Event, now: float) -> float:
        raise NotImplementedError

    def exchange_probe(self, event: Event, outputs: dict[str, Any], inputs: dict[str, Any], owner: Any) -> None:
        raise NotImplementedError

    def finish(self, ending: str) -> None:
        """The run is over."""

    def close(self) -> None:
        self.open = False
        sys.settrace(None)
