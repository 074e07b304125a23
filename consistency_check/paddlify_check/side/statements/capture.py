"""Keeps the inputs of the statement, layer or optimizer that an earlier rerun found at fault, for a reproducer."""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from ...compare.events import GRADIENT
from ...compare.findings import Finding
from ...compare.tolerances import spacing
from ...recording.events import Event
from ...recording.snapshots import Snapshot
from ..objects import Notes
from ..session import Session
from .blame import differing
from .reproducer import Script, Unreproducible
from .statement_script import StatementScript
from .tracer import Activation, Tracer
from .watches import SETTING


class Capture:
    def __init__(self, session: Session, tracer: Tracer) -> None:
        self._session, self._framework, self._tracer = session, session.framework, tracer
        self._arguments: Notes[dict[str, Any]] = Notes()
        self._statement: StatementScript | None = None
        self._script: Script | None = None
        self._group = 0
        self._obstacle = "it shows in no single statement, layer or optimizer step"

    @contextlib.contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except Unreproducible as error:
            self._statement, self._script, self._obstacle = None, None, str(error)

    def created(self, target: Any) -> None:
        """The outermost of the framework's own constructors has the arguments that the program gave."""
        frame: FrameType | None = sys._getframe()
        while frame is not None and not self._session.project.name_of(frame.f_code.co_filename):
            given = inspect.getargvalues(frame)
            if frame.f_code.co_name == "__init__" and given.args and given.locals.get(given.args[0]) is target:
                named = {name: given.locals[name] for name in given.args[1:] if name in given.locals}
                extra = given.locals.get(given.keywords or "", {})
                self._arguments.set(target, {**named, **extra, "*": given.locals.get(given.varargs or "", ())})
            frame = frame.f_back

    def starting(self, activation: Activation) -> None:
        if self._session.project.place(activation.site) == self._session.plan.capture:
            with self._trying():
                self._statement = StatementScript(self._session, activation)
                self._script = self._statement.script

    def answered(self, callee: Any, result: Any) -> None:
        stack = self._tracer.stack
        if self._statement is not None and stack and stack[-1] is self._statement.activation:
            with self._trying():
                self._statement.answered(callee, result)

    def calling(self, module: Any, path: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if path != self._session.plan.capture:
            return
        with self._trying():
            if (arguments := self._arguments.get(module)) is None or not self._framework.owns(type(module)):
                raise Unreproducible("the layer was not made by a call of its constructor")
            self._script = script = Script(self._framework)
            named = [f"{name}={script.express(value)}" for name, value in arguments.items() if name != "*"]
            given = ", ".join([*map(script.express, arguments["*"]), *named])
            state = {name: tensor.detach() for name, tensor in module.state_dict().items()}
            script.lines += [
                f"layer = _framework.nn.{type(module).__name__}({given}).train({module.training})",
                f"layer.load_state_dict({script.express(state)}, assign=True)",
                f"args, kwargs = {script.express(args)}, {script.express(kwargs)}",
                f"_framework.set_rng_state({script.express(self._framework.api.get_rng_state())})",
            ]

    def stepping(self, optimizer: Any, parameters: dict[str, Any]) -> None:
        """Called once the parameters and gradients are torch's."""
        label = self._session.plan.capture.removeprefix("step ")
        if not self._session.plan.capture.startswith("step ") or label not in parameters:
            return
        with self._trying():
            if not self._framework.owns(type(optimizer)):
                raise Unreproducible("the optimizer is the project's own")
            parameter, groups = parameters[label], optimizer.param_groups
            at = next(at for at, group in enumerate(groups) if any(each is parameter for each in group["params"]))
            self._script, self._group = (script := Script(self._framework)), at
            options = {name: value for name, value in groups[at].items() if name not in ("params", "param_names")}
            script.lines += [
                f"before = {script.express(parameter.detach())}",
                "parameter = before.clone().requires_grad_()",
                f"parameter.grad = {script.express(parameter.grad)}",
                f"options, kind = {script.express(options)}, {type(optimizer).__name__!r}",
                f"state = {script.express(dict(optimizer.state.get(parameter, {})))}",
            ]

    def _torch_options(self, reference: Event, values: dict[str, Any], prefix: str) -> dict[str, Any]:
        pairs = differing(reference, values).items()
        return {label.removeprefix(prefix): pair[0] for label, pair in pairs if label.startswith(prefix)}

    def _complete_layer(self, script: Script, reference: Event, values: dict[str, Any], label: str) -> None:
        options = self._torch_options(reference, values, SETTING)
        if "class" in options:
            raise Unreproducible("the two sides use different layers")
        script.either([f"layer.{name} = {script.express(value)}" for name, value in options.items()], [])
        script.lines += ["input = {**dict(enumerate(args)), **kwargs}", "output = layer(*args, **kwargs)"]
        name = label.removesuffix(GRADIENT).removeprefix("buffer ")
        value = name if name.startswith(("input[", "output")) else f"layer.{name}"
        is_probe = reference.kind == "probe"
        script.lines.append(
            f"_finish(_gradient([{', '.join(reference.details['outputs'])}], {value}))"
            if is_probe
            else f"_finish({value})"
        )

    def _complete_step(self, script: Script, reference: Event, values: dict[str, Any]) -> None:
        options = self._torch_options(reference, values, f"{SETTING}param_groups[{self._group}].")
        script.either([f"options.update({script.express(options)})", f"kind = {reference.name!r}"], [])
        script.lines += [
            "optimizer = getattr(_framework.optim, kind)([{'params': [parameter], **options}])",
            "optimizer.state[parameter].update(state)",
            "optimizer.step()",
            "_finish(parameter - before)",
        ]

    def write(self, finding: Finding, reference: Event, values: dict[str, Any], owner: Any, before: Any) -> str:
        """Returns why there is no reproducer, or nothing. `before` is a parameter's value before its step."""
        with self._trying():
            script, expected = self._script, reference.values.get(finding.label)
            if script is None:
                return self._obstacle
            if not isinstance(expected, Snapshot) or not expected.whole:
                raise Unreproducible("torch's value is no tensor, or was only sampled")
            cells = expected.cells
            rtol, atol = self._session.plan.tolerances.of(expected.dtype) if spacing(expected.dtype) else (0.0, 0.0)
            if self._statement is not None:
                self._statement.complete(reference, values, finding.label, owner)
            elif reference.kind == "step":
                self._complete_step(script, reference, values)
                cells, atol = cells - before.cells, 2 * spacing(expected.dtype) * float(abs(cells).max())
            else:
                self._complete_layer(script, reference, values, finding.label)
            script.save(Path(self._session.plan.reproducer), cells.reshape(expected.shape), rtol, atol)
            return ""
        return self._obstacle
