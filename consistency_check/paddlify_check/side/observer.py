"""Turns module calls, backward passes and optimizer steps into events."""

from __future__ import annotations

from typing import Any, Callable

from ..compare.events import GRADIENT
from ..recording.events import Event
from .exports import exported_values
from .objects import Notes, flatten
from .patching import wrap
from .recorder import Recorder
from .session import Session


def with_gradients(tensors: dict[str, Any]) -> dict[str, Any]:
    return {label + GRADIENT: tensor.grad for label, tensor in tensors.items() if tensor.is_leaf}


def optimized(optimizer: Any) -> list[Any]:
    return [parameter for group in getattr(optimizer, "param_groups", ()) for parameter in group["params"]]


class Observer:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._framework = session.framework
        # What Paddle computes from torch's values is no run of the program, and is not worth keeping.
        is_led = session.plan.side == "paddle" and session.plan.trace is not None
        self._recorder = None if is_led else Recorder(session)
        self._optimizers: Notes[int] = Notes()
        self._optimizer_count = 0
        self._stepping: list[Any] = []
        self._exported: set[str] = set()

    def install(self) -> None:
        framework, api = self._framework, self._framework.api
        for module_type in framework.module_types:
            wrap(module_type, "__call__", self._around_call)
            wrap(module_type, "__init__", self._around_creation)
            wrap(module_type, "__setstate__", self._around_creation)
        wrap(framework.tensor_types[0], "backward", self._around_backward, framework.reads_callers)
        wrap(api.autograd, "backward", self._around_backward)
        wrap(api.autograd, "grad", self._unobserved)
        wrap(framework.optimizers.Optimizer, "__init__", self._around_creation)
        framework.optimizers.register_optimizer_step_pre_hook(self._before_step)
        framework.optimizers.register_optimizer_step_post_hook(self._after_step)

    def emit(self, event: Event, values: dict[str, Any], owner: Any = None, recorded: bool = True) -> None:
        event.values = values
        if self._recorder is not None and recorded:
            self._recorder.record(event)
        if self._session.peer is not None:
            self._session.peer.observe(event, owner)

    def _around_creation(self, original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        session = self._session
        if session.attentive:
            session.modules.created.set(args[0], session.project.site())
            if not self._framework.is_module(args[0]):
                self._number_of(args[0])
            if session.peer is not None:
                session.peer.created(args[0])
        return original(*args, **kwargs)

    def _is_sealed(self, module: Any) -> bool:
        """Whether the framework decides how this module calls its children, and may have a fused path instead."""
        forward = getattr(type(module), "forward", None)
        return self._framework.owns(forward) and not forward.__qualname__.startswith("Sequential.")  # type: ignore[union-attr]

    def _begin_call(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Event:
        session, modules = self._session, self._session.modules
        session.stop_if_done()
        site = session.project.site()
        parent, outer = session.calls[-1] if session.calls else (None, None)
        inner = outer is not None and (self._is_sealed(parent) or (outer.optional and site == outer.site))
        if (
            modules.path_of(module) is None
            and (root := modules.name(module, outer.name if outer else None)) is not None
        ):
            state = {**modules.state("_parameters", [root]), **modules.state("_buffers", [root])}
            self.emit(session.event("parameters", modules.path_of(root) or "", site, inner), state, root)
        path = modules.path_of(module) or ""
        modules.active.add(path.partition(".")[0])
        event = session.event("call", path, site, inner, f"{path} in {outer.key}" if inner and outer else path)
        inputs: dict[Any, Any] = dict([*enumerate(args), *kwargs.items()])
        self.emit(event, flatten(self._framework, "input", {0: inputs.get(0)} if inner else inputs), module)
        event.values = {}
        if session.peer is not None:
            session.peer.calling(module, path, args, kwargs)
        return event

    def _around_call(self, original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        session, module = self._session, args[0]
        if not session.listening:
            return original(*args, **kwargs)
        with session.working():
            call = self._begin_call(module, args[1:], kwargs)
        session.calls.append((module, call))
        try:
            output = original(*args, **kwargs)
        finally:
            session.calls.pop()
        with session.working():
            event = Event("return", call.name, f"return {call.key}", session.run.steps, call.site, call.optional)
            self.emit(event, flatten(self._framework, "output", output), module)
            if session.peer is not None:
                session.peer.called(module, output)
            if session.plan.export and not session.calls:
                self._export(call, module, args[1:], kwargs)
        return output

    def _export(self, call: Event, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        """Once for each model: a module with parameters that the program calls itself."""
        if self._recorder is None or call.name in self._exported or next(iter(module.parameters()), None) is None:
            return
        self._exported.add(call.name)
        event = self._session.event("export", call.name, call.site)
        event.values = exported_values(self._framework, self._session.plan.side, module, args, kwargs)
        self._recorder.record(event)

    def _unobserved(self, original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not self._session.listening:
            return original(*args, **kwargs)
        self._session.in_backward = True
        try:
            return original(*args, **kwargs)
        finally:
            self._session.in_backward = False

    def _leaves_in_scope(self) -> dict[str, Any]:
        """For code without modules: the tensors that gather a gradient, among the variables of the callers."""
        session = self._session
        found: dict[int, tuple[str, Any]] = {}
        frame = session.project.frame()
        while frame is not None:
            if session.project.name_of(frame.f_code.co_filename) is not None:
                for name, value in [*frame.f_locals.items(), *frame.f_globals.items()]:
                    for label, item in flatten(self._framework, name, value, depth=2).items():
                        if self._framework.is_tensor(item) and self._framework.is_leaf(item):
                            found.setdefault(id(item), (label, item))
            frame = frame.f_back
        return dict(found.values())

    def _around_backward(self, original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        session, modules = self._session, self._session.modules
        if not session.listening:
            return original(*args, **kwargs)
        with session.working():
            session.stop_if_done()
            site = session.project.site()
            loss = flatten(self._framework, "loss", args[0] if args else kwargs.get("tensors"))
            self.emit(session.event("loss", session.project.place(site), site, identity="loss"), loss)
        result = self._unobserved(original, args, kwargs)
        with session.working():
            leaves = modules.state("_parameters", modules.active_roots())
            known = {id(tensor) for tensor in modules.state("_parameters").values()}
            leaves.update((name, leaf) for name, leaf in self._leaves_in_scope().items() if id(leaf) not in known)
            # What an optimizer will step is recorded then, once, and as the optimizer sees it.
            stepped = {id(parameter) for each, _ in self._optimizers.items() for parameter in optimized(each)}
            loose = {name: leaf for name, leaf in leaves.items() if id(leaf) not in stepped and leaf.requires_grad}
            self.emit(session.event("gradients", "the backward pass", site), {**loose, **with_gradients(loose)})
            if session.peer is not None:
                others = with_gradients({name: leaf for name, leaf in leaves.items() if name not in loose})
                self.emit(session.event("gradients", "the backward pass", site, identity="all"), others, None, False)
            if not self._optimizer_count:
                session.next_step()
        return result

    def _number_of(self, optimizer: Any) -> int:
        if self._optimizers.get(optimizer) is None:
            self._optimizer_count += 1
            self._optimizers.set(optimizer, self._optimizer_count)
        return self._optimizers.get(optimizer) or 0

    def _emit_step(self, kind: str, optimizer: Any) -> None:
        session, number = self._session, self._number_of(optimizer)
        names = {id(tensor): name for name, tensor in session.modules.state("_parameters").items()}
        parameters = {
            names.get(id(tensor), f"optimizer {number} parameter {at}"): tensor
            for at, tensor in enumerate(optimized(optimizer))
        }
        event = session.event(kind, type(optimizer).__name__, session.project.site(), identity=str(number))
        if kind == "before step":
            self.emit(event, with_gradients(parameters), optimizer)
        else:
            buffers = session.modules.state("_buffers", session.modules.active_roots())
            self.emit(event, {**parameters, **buffers}, optimizer)
        if session.peer is not None:
            session.peer.stepping(event, optimizer, parameters)

    def _before_step(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        if self._session.listening:
            # One optimizer may wrap another, and a subclass may call its parent's step.
            self._stepping.append(optimizer)
            if len(self._stepping) == 1:
                with self._session.working():
                    self._session.stop_if_done()
                    self._emit_step("before step", optimizer)

    def _after_step(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        if self._session.listening and self._stepping:
            self._stepping.pop()
            if not self._stepping:
                with self._session.working():
                    self._emit_step("step", optimizer)
                    self._session.next_step()

    def end(self, variables: dict[str, Any]) -> None:
        """The state of the modules that ran since the last step, and the script's own variables."""
        modules = self._session.modules
        parameters = modules.state("_parameters", modules.active_roots())
        values = {**parameters, **with_gradients(parameters), **modules.state("_buffers", modules.active_roots())}
        for name, value in variables.items():
            found = flatten(self._framework, name, value).items()
            values.update((label, item) for label, item in found if self._framework.is_tensor(item))
        self.emit(self._session.event("end", "the program", None), values)

    def end_test(self, name: str, outcome: str) -> None:
        self._stepping.clear()
        self.end({})
        self._session.modules.active.clear()
        self.emit(
            self._session.event("test", name, None), {"success": outcome != "failed", "skip": outcome == "skipped"}
        )
