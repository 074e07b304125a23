"""Calling a module, and the hooks that run around the call."""

from __future__ import annotations

import warnings
from collections import OrderedDict
from typing import Any, Callable

from paddlify_rt.utils.hooks import RemovableHandle

from ._backward_hooks import FullBackwardHooks, LegacyBackwardHooks
from ._export import traceable, traceable_forward, tracing
from ._layer import LayerBase

Hook = Callable[..., Any]

_global_forward_pre_hooks: OrderedDict[int, Hook] = OrderedDict()
_global_forward_hooks: OrderedDict[int, Hook] = OrderedDict()
_global_forward_hooks_with_kwargs: OrderedDict[int, bool] = OrderedDict()
_global_forward_hooks_always_called: OrderedDict[int, bool] = OrderedDict()
_global_backward_pre_hooks: OrderedDict[int, Hook] = OrderedDict()
_global_backward_hooks: OrderedDict[int, Hook] = OrderedDict()
_global_legacy_backward_hooks: OrderedDict[int, bool] = OrderedDict()


def add_hook(hooks: Any, hook: Hook, prepend: bool = False, *options: tuple[Any, bool]) -> RemovableHandle:
    """Each option is a table of hook ids, and whether this hook belongs in it."""
    handle = RemovableHandle(hooks, extra_dict=[table for table, _ in options])
    hooks[handle.id] = hook
    for table, enabled in options:
        if enabled:
            table[handle.id] = True
    if prepend:
        hooks.move_to_end(handle.id, last=False)
    return handle


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    return add_hook(_global_forward_pre_hooks, hook)


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    options = (_global_forward_hooks_with_kwargs, with_kwargs), (_global_forward_hooks_always_called, always_call)
    return add_hook(_global_forward_hooks, hook, False, *options)


def register_module_full_backward_pre_hook(hook: Hook) -> RemovableHandle:
    return add_hook(_global_backward_pre_hooks, hook)


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    return add_hook(_global_backward_hooks, hook)


def register_module_backward_hook(hook: Hook) -> RemovableHandle:
    return add_hook(_global_backward_hooks, hook, False, (_global_legacy_backward_hooks, True))


class ModuleCalls(LayerBase):
    _is_full_backward_hook: bool | None

    def forward(self, *input: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f'Module [{type(self).__name__}] is missing the required "forward" function')

    def _call_impl(self, /, *args: Any, **kwargs: Any) -> Any:
        if (
            self._forward_hooks
            or self._forward_pre_hooks
            or self._backward_hooks
            or self._backward_pre_hooks
            or _global_forward_hooks
            or _global_forward_pre_hooks
            or _global_backward_hooks
            or _global_backward_pre_hooks
            or tracing()
        ):
            return _HookedCall(self, args, kwargs).run()
        return self.forward(*args, **kwargs)

    __call__ = _call_impl
    _wrapped_call_impl = _call_impl

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        return add_hook(self._forward_pre_hooks, hook, prepend, (self._forward_pre_hooks_with_kwargs, with_kwargs))

    def register_forward_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        options = (self._forward_hooks_with_kwargs, with_kwargs), (self._forward_hooks_always_called, always_call)
        return add_hook(self._forward_hooks, hook, prepend, *options)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        return add_hook(self._backward_pre_hooks, hook, prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        _choose_backward_hook_kind(self, full=True)
        return add_hook(self._backward_hooks, hook, prepend)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        _choose_backward_hook_kind(self, full=False)
        return add_hook(self._backward_hooks, hook)


def _choose_backward_hook_kind(module: ModuleCalls, full: bool) -> None:
    if module._is_full_backward_hook not in (None, full):
        raise RuntimeError("A module cannot have both regular and full backward hooks")
    module._is_full_backward_hook = full


class _HookedCall:
    """One call of a module. Global hooks run before the module's own."""

    def __init__(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.args, self.kwargs = module, args, kwargs
        self.result: Any = None
        self.hooks_started: set[int] = set()

    def run(self) -> Any:
        try:
            self._run_pre_hooks()
            watchers = [] if tracing() else self._backward_watchers()
            for watcher in watchers:
                self.args = watcher.watch_inputs(self.args)
            self.result = traceable_forward(self.module.forward)(*self.args, **self.kwargs)
            for key, hook in self._forward_hooks():
                self._run_forward_hook(key, hook)
            for watcher in watchers:
                self.result = watcher.watch_outputs(self.result)
            return self.result
        except Exception:
            self._run_remaining_always_called_hooks()
            raise

    def _run_pre_hooks(self) -> None:
        module = self.module
        for key, hook in (*_global_forward_pre_hooks.items(), *module._forward_pre_hooks.items()):
            if key in module._forward_pre_hooks_with_kwargs:
                changed = traceable(hook)(module, self.args, self.kwargs)
                if changed is not None:
                    if not (isinstance(changed, tuple) and len(changed) == 2):
                        raise RuntimeError(f"A pre-hook with kwargs must return None or (args, kwargs), not {changed}")
                    self.args, self.kwargs = changed
            else:
                changed = traceable(hook)(module, self.args)
                if changed is not None:
                    self.args = changed if isinstance(changed, tuple) else (changed,)

    def _forward_hooks(self) -> list[tuple[int, Hook]]:
        return [*_global_forward_hooks.items(), *self.module._forward_hooks.items()]

    def _run_forward_hook(self, key: int, hook: Hook) -> None:
        self.hooks_started.add(key)
        wants_kwargs = key in self.module._forward_hooks_with_kwargs or key in _global_forward_hooks_with_kwargs
        inputs = (self.args, self.kwargs) if wants_kwargs else (self.args,)
        changed = traceable(hook)(self.module, *inputs, self.result)
        if changed is not None:
            self.result = changed

    def _run_remaining_always_called_hooks(self) -> None:
        for key, hook in self._forward_hooks():
            always = key in self.module._forward_hooks_always_called or key in _global_forward_hooks_always_called
            if always and key not in self.hooks_started:
                try:
                    self._run_forward_hook(key, hook)
                except Exception as error:
                    warnings.warn(f"A forward hook failed while another error was raised: {error}", stacklevel=2)

    def _backward_watchers(self) -> list[FullBackwardHooks]:
        module = self.module
        full: list[Hook] = []
        legacy: list[Hook] = []
        for key, hook in _global_backward_hooks.items():
            (legacy if key in _global_legacy_backward_hooks else full).append(hook)
        (full if module._is_full_backward_hook else legacy).extend(module._backward_hooks.values())
        pre_hooks = [*_global_backward_pre_hooks.values(), *module._backward_pre_hooks.values()]
        watchers = [FullBackwardHooks(module, full, pre_hooks)] if full or pre_hooks else []
        return [*watchers, LegacyBackwardHooks(module, legacy)] if legacy else watchers
