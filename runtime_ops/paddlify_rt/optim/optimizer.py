"""The base class of optimizers: parameter groups, per-parameter state, hooks and checkpoints."""

from __future__ import annotations

import contextlib
import contextvars
import copy
import functools
import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Callable, Union

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, sparse_gradients
from paddlify_rt.utils.hooks import RemovableHandle

__all__ = [
    "Optimizer",
    "ParamsT",
    "StateDict",
    "_default_to_fused_or_foreach",
    "_get_capturable_supported_devices",
    "_get_scalar_dtype",
    "_get_value",
    "_use_grad_for_differentiable",
    "register_optimizer_step_post_hook",
    "register_optimizer_step_pre_hook",
    "required",
]

ParamsT = Union[Iterable[Any], Iterable[dict[str, Any]]]
StateDict = dict[str, Any]
_Hook = Callable[..., Any]

_HOOK_TABLES = tuple(
    f"_optimizer_{event}_{when}_hooks"
    for event in ("step", "state_dict", "load_state_dict")
    for when in ("pre", "post")
)
_global_pre_hooks: OrderedDict[int, _Hook] = OrderedDict()
_global_post_hooks: OrderedDict[int, _Hook] = OrderedDict()


class _RequiredParameter:
    """The default of an option that every parameter group must set."""

    def __repr__(self) -> str:
        return "<required parameter>"


required = _RequiredParameter()


def _add_hook(table: OrderedDict[int, _Hook], hook: _Hook, prepend: bool = False) -> RemovableHandle:
    handle = RemovableHandle(table)
    table[handle.id] = hook
    table.move_to_end(handle.id, last=not prepend)
    return handle


def register_optimizer_step_pre_hook(hook: _Hook) -> RemovableHandle:
    return _add_hook(_global_pre_hooks, hook)


def register_optimizer_step_post_hook(hook: _Hook) -> RemovableHandle:
    return _add_hook(_global_post_hooks, hook)


def _get_value(x: Any) -> Any:
    return x.item() if is_tensor(x) else x


def _get_scalar_dtype(is_fused: bool | None = None) -> Any:
    return paddle.float64 if not is_fused and rt.get_default_dtype() == paddle.float64 else paddle.float32


def _get_capturable_supported_devices(supports_xla: bool = True) -> list[str]:
    return ["cuda"]


def _default_to_fused_or_foreach(
    params: list[Tensor], differentiable: bool, use_fused: bool = False
) -> tuple[bool, bool]:
    """Neither variant is faster here, so both default to off."""
    return False, False


def _use_grad_for_differentiable(func: _Hook) -> _Hook:
    @functools.wraps(func)
    def step(self: Optimizer, *args: Any, **kwargs: Any) -> Any:
        with rt.set_grad_enabled(bool(self.defaults["differentiable"])):
            return func(self, *args, **kwargs)

    return step


_keeps_state_dtype = contextvars.ContextVar("keeps_state_dtype", default=False)


@contextlib.contextmanager
def preserve_state_dtype_on_load(preserve_dtype: bool = True) -> Iterator[None]:
    token = _keeps_state_dtype.set(preserve_dtype)
    try:
        yield
    finally:
        _keeps_state_dtype.reset(token)


def _follow_parameter(value: Any, param: Tensor, key: Any = None) -> Any:
    """Loaded state, with its tensors in the parameter's dtype and on its device. Step counters stay as they are."""
    if is_tensor(value):
        if key == "step":
            return value
        if param.is_floating_point() and value.dtype != param.dtype and not _keeps_state_dtype.get():
            value = value.to(param.dtype)
        return value if value.place._equals(param.place) else value.to(param.device)
    if isinstance(value, dict):
        return {name: _follow_parameter(item, param, name) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_follow_parameter(item, param) for item in value)
    return value


class Optimizer:
    """Holds `param_groups` and `state`, both of which callers may change between steps."""

    _optimizer_step_pre_hooks: OrderedDict[int, _Hook]
    _optimizer_step_post_hooks: OrderedDict[int, _Hook]
    _optimizer_state_dict_pre_hooks: OrderedDict[int, _Hook]
    _optimizer_state_dict_post_hooks: OrderedDict[int, _Hook]
    _optimizer_load_state_dict_pre_hooks: OrderedDict[int, _Hook]
    _optimizer_load_state_dict_post_hooks: OrderedDict[int, _Hook]

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if is_tensor(params):
            raise TypeError("params must be an iterable of tensors or of dicts, but got a single tensor")
        self.defaults = defaults
        for table in _HOOK_TABLES:
            setattr(self, table, OrderedDict())
        self._patch_step_function()
        self.state: defaultdict[Any, Any] = defaultdict(dict)
        self.param_groups: list[dict[str, Any]] = []
        entries = list(params)
        if not entries:
            raise ValueError("optimizer got an empty parameter list")
        for group in entries if isinstance(entries[0], dict) else [{"params": entries}]:
            self.add_param_group(group)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("defaults", "state", "param_groups")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for table in _HOOK_TABLES:
            vars(self).setdefault(table, OrderedDict())
        self._patch_step_function()
        self.defaults.setdefault("differentiable", False)

    def __repr__(self) -> str:
        blocks = [
            f"\nParameter Group {index}\n"
            + "".join(f"    {key}: {group[key]}\n" for key in sorted(group) if key != "params")
            for index, group in enumerate(self.param_groups)
        ]
        return f"{type(self).__name__} ({''.join(blocks)})"

    def step(self, closure: Any = None) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    def zero_grad(self, set_to_none: bool = True) -> None:
        for group in self.param_groups:
            for param in group["params"]:
                if set_to_none:
                    param.grad = None
                elif param.grad is None:
                    continue
                elif param.grad.requires_grad:
                    param.grad = rt.zeros_like(param)
                else:
                    param.grad.zero_()
                    sparse_gradients.zeroed(param)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        if not isinstance(param_group, dict):
            raise TypeError(f"a parameter group must be a dict, but got {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("optimizer parameters must keep their order between runs: pass a list, not a set")
        entries = [given] if is_tensor(given) else list(given)
        names = [entry[0] for entry in entries if isinstance(entry, tuple)]
        params = param_group["params"] = [entry[1] if isinstance(entry, tuple) else entry for entry in entries]
        if names:
            if len(names) != len(params):
                raise ValueError("either every optimizer parameter has a name or none has")
            param_group["param_names"] = names
        for param in params:
            if not is_tensor(param):
                raise TypeError(f"an optimizer takes tensors, but one of the params is {type(param).__name__}")
            if not (self.defaults.get("differentiable") or param.is_leaf or getattr(param, "retains_grad", False)):
                raise ValueError("can't optimize a non-leaf Tensor")
        for name, default in self.defaults.items():
            if param_group.setdefault(name, default) is required:
                raise ValueError(f"the parameter group has no value for the required option {name}")
        identities = {id(param) for param in params}
        if len(identities) != len(params):
            warnings.warn("a parameter group holds the same parameter more than once", stacklevel=3)
        for other in self.param_groups:
            if ("param_names" in other) != ("param_names" in param_group):
                raise ValueError("either every parameter group has parameter names or none has")
            if any(id(param) in identities for param in other["params"]):
                raise ValueError("some parameters appear in more than one parameter group")
        self.param_groups.append(param_group)

    def state_dict(self) -> StateDict:
        """The state and options, with each parameter replaced by its position. Tensors are not copied."""
        for hook in self._optimizer_state_dict_pre_hooks.values():
            hook(self)
        positions: dict[int, int] = {}
        groups = []
        count = 0
        for group in self.param_groups:
            indices = [positions.setdefault(id(param), at) for at, param in enumerate(group["params"], count)]
            count += len(indices)
            groups.append({**{key: value for key, value in group.items() if key != "params"}, "params": indices})
        state = {positions[id(key)] if is_tensor(key) else key: value for key, value in self.state.items()}
        result = {"state": state, "param_groups": groups}
        for hook in self._optimizer_state_dict_post_hooks.values():
            replacement = hook(self, result)
            result = result if replacement is None else replacement
        return result

    def load_state_dict(self, state_dict: StateDict) -> None:
        state_dict = state_dict.copy()
        for hook in self._optimizer_load_state_dict_pre_hooks.values():
            replacement = hook(self, state_dict)
            state_dict = state_dict if replacement is None else replacement
        groups = copy.deepcopy(state_dict["param_groups"])
        saved_sizes = [len(group["params"]) for group in groups]
        own_sizes = [len(group["params"]) for group in self.param_groups]
        if saved_sizes != own_sizes:
            raise ValueError(
                f"the loaded parameter groups have sizes {saved_sizes}, but the optimizer's have {own_sizes}"
            )
        params: dict[int, Tensor] = {}
        for saved, own in zip(groups, self.param_groups):
            params.update(zip(saved["params"], own["params"]))
            saved["params"] = own["params"]
            if "param_names" in own:
                saved.setdefault("param_names", own["param_names"])
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in state_dict["state"].items():
            if key in params:
                state[params[key]] = _follow_parameter(value, params[key])
            else:
                state[key] = value
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in self._optimizer_load_state_dict_post_hooks.values():
            hook(self)

    def register_step_pre_hook(self, hook: _Hook) -> RemovableHandle:
        return _add_hook(self._optimizer_step_pre_hooks, hook)

    def register_step_post_hook(self, hook: _Hook) -> RemovableHandle:
        return _add_hook(self._optimizer_step_post_hooks, hook)

    def register_state_dict_pre_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        return _add_hook(self._optimizer_state_dict_pre_hooks, hook, prepend)

    def register_state_dict_post_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        return _add_hook(self._optimizer_state_dict_post_hooks, hook, prepend)

    def register_load_state_dict_pre_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        return _add_hook(self._optimizer_load_state_dict_pre_hooks, hook, prepend)

    def register_load_state_dict_post_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        return _add_hook(self._optimizer_load_state_dict_post_hooks, hook, prepend)

    @staticmethod
    def profile_hook_step(func: _Hook) -> _Hook:
        """Wrap a `step` method so that the step hooks run around it."""

        @functools.wraps(func)
        def step(*args: Any, **kwargs: Any) -> Any:
            optimizer = args[0]
            for hook in (*_global_pre_hooks.values(), *optimizer._optimizer_step_pre_hooks.values()):
                replacement = hook(optimizer, args, kwargs)
                if replacement is not None:
                    if not isinstance(replacement, tuple) or len(replacement) != 2:
                        raise RuntimeError(f"a step pre-hook returns None or (args, kwargs), but got {replacement}")
                    args, kwargs = replacement
            with paddle.profiler.RecordEvent(f"Optimizer.step#{type(optimizer).__name__}.step"):
                result = func(*args, **kwargs)
            for hook in (*optimizer._optimizer_step_post_hooks.values(), *_global_post_hooks.values()):
                hook(optimizer, args, kwargs)
            return result

        return step

    def _patch_step_function(self) -> None:
        # Done at construction, not at class creation: wrappers that never call __init__ have no hook tables.
        cls: Any = type(self)
        if not getattr(cls.step, "hooked", False):
            cls.step = self.profile_hook_step(cls.step)
            cls.step.hooked = True

    def _accelerator_graph_capture_health_check(self) -> None:
        """Subclasses call this before a step. The runtime never captures device graphs, so it always passes."""

    _cuda_graph_capture_health_check = _accelerator_graph_capture_health_check

    @staticmethod
    def _group_tensors_by_device_and_dtype(
        tensorlistlist: list[list[Any]], with_indices: bool = False
    ) -> dict[tuple[Any, Any], tuple[list[list[Any]], list[int]]]:
        """Split parallel lists by the device and dtype of the first. An empty list stays empty in every part."""
        positions = defaultdict(list)
        for at, tensor in enumerate(tensorlistlist[0]):
            positions[tensor.device, tensor.dtype].append(at)
        return {
            key: ([[row[at] for at in ats] if row else [] for row in tensorlistlist], ats if with_indices else [])
            for key, ats in positions.items()
        }
