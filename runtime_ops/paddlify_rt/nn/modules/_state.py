"""state_dict and load_state_dict."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

import paddle
from paddle.nn import Layer

import paddlify_rt as rt
from paddlify_rt._core import Tensor
from paddlify_rt.nn.parameter import Parameter, is_lazy
from paddlify_rt.utils.hooks import RemovableHandle

from ._calls import Hook, add_hook
from ._layer import LayerBase

_EXTRA_STATE_KEY_SUFFIX = "_extra_state"


class _IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


class _WrappedHook:
    """A load pre-hook that may want its module first. The reference is weak, to make no cycle."""

    def __init__(self, hook: Hook, module: Layer | None = None) -> None:
        self.__setstate__({"hook": hook, "module": module})

    def __call__(self, *args: Any) -> Any:
        return self.hook(*args) if self.module is None else self.hook(self.module(), *args)

    def __getstate__(self) -> dict[str, Any]:
        return {"hook": self.hook, "module": self.module and self.module()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.hook: Hook = state["hook"]
        self.module: Any = None if state.get("module") is None else weakref.ref(state["module"])


class _InPlaceHook:
    """A hook of register_state_dict_post_hook, which may edit the state but not replace it."""

    def __init__(self, hook: Hook) -> None:
        self.hook = hook

    def __call__(self, *args: Any) -> None:
        if self.hook(*args) is not None:
            raise RuntimeError("state_dict post-hook must return None")


def _saved_tensors(layer: Layer) -> dict[str, Tensor]:
    persistent = {k: v for k, v in layer._buffers.items() if k not in layer._non_persistent_buffers_set}
    return {name: tensor for name, tensor in {**layer._parameters, **persistent}.items() if tensor is not None}


def _save_tensors(layer: Layer, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
    for name, tensor in _saved_tensors(layer).items():
        destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()


def _save_children(layer: Layer, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
    for name, child in layer._modules.items():
        if isinstance(child, LayerBase):
            child.state_dict(destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        elif child is not None:
            _save_tensors(child, destination, f"{prefix}{name}.", keep_vars)
            _save_children(child, destination, f"{prefix}{name}.", keep_vars)


def _overrides(layer: Layer, method: str) -> bool:
    return isinstance(layer, LayerBase) and getattr(type(layer), method) is not getattr(ModuleState, method)


def _load_tensor(layer: Layer, name: str, key: str, source: Any, assign: bool) -> str | None:
    """Returns what went wrong, if anything."""
    target = layer._parameters[name] if name in layer._parameters else layer._buffers[name]
    if not rt.is_tensor(source):
        return (
            f'While copying the parameter named "{key}", expected a tensor from checkpoint but received {type(source)}'
        )
    if is_lazy(target) and is_lazy(source):
        return None
    if target.ndim == 0 and list(source.shape) == [1]:  # Very old checkpoints have no 0-d tensors.
        source = source[0]
    if list(source.shape) != list(target.shape):
        return (
            f"size mismatch for {key}: copying a param with shape torch.Size({list(source.shape)}) from checkpoint, "
            f"the shape in current model is torch.Size({list(target.shape)})."
        )
    try:
        with paddle.no_grad():
            if not assign:
                target.copy_(source)
            elif not isinstance(target, Parameter):
                setattr(layer, name, source)
            elif isinstance(source, Parameter):
                setattr(layer, name, source.requires_grad_(target.requires_grad))
            else:
                setattr(layer, name, Parameter(source, target.requires_grad))
    except Exception as error:
        return f'While copying the parameter named "{key}", an exception occurred: {error.args}.'
    return None


def _load_own_state(
    layer: Layer,
    state: Mapping[str, Any],
    prefix: str,
    metadata: dict[str, Any],
    strict: bool,
    missing: list[str],
    unexpected: list[str],
    errors: list[str],
) -> None:
    own = _saved_tensors(layer)
    for name in own:
        key = prefix + name
        if key in state:
            error = _load_tensor(layer, name, key, state[key], metadata.get("assign_to_params_buffers", False))
            errors.extend([error] if error else [])
        elif strict:
            missing.append(key)

    extra_key = prefix + _EXTRA_STATE_KEY_SUFFIX
    if not _overrides(layer, "set_extra_state"):
        unexpected.extend([extra_key] if strict and extra_key in state else [])
    elif extra_key in state:
        layer.set_extra_state(state[extra_key])
    elif strict:
        missing.append(extra_key)

    for key in state if strict else ():
        if key.startswith(prefix) and key != extra_key:
            head, dot, _ = key[len(prefix) :].partition(".")
            if head not in (layer._modules if dot else own):
                unexpected.append(key)


class _Loader:
    """One run of load_state_dict. Each module sees only the keys under its prefix, and may edit them."""

    def __init__(self, metadata: Mapping[str, Any] | None, assign: bool) -> None:
        self.metadata, self.assign = metadata or {}, assign
        self.keys = _IncompatibleKeys([], [])
        self.errors: list[str] = []

    def load(self, layer: Layer, state: dict[str, Any], prefix: str) -> None:
        metadata = dict(self.metadata.get(prefix[:-1], {}))
        if self.assign:
            metadata["assign_to_params_buffers"] = True
        arguments = state, prefix, metadata, True, self.keys.missing_keys, self.keys.unexpected_keys, self.errors
        if isinstance(layer, LayerBase):
            layer._load_from_state_dict(*arguments)
        else:
            _load_own_state(layer, *arguments)
        for name, child in layer._modules.items():
            if child is not None:
                inner = f"{prefix}{name}."
                self.load(child, {key: value for key, value in state.items() if key.startswith(inner)}, inner)
        for hook in vars(layer).get("_load_state_dict_post_hooks", {}).values():
            if hook(layer, self.keys) is not None:
                raise AssertionError("A load_state_dict post-hook must edit the keys in place and return None")


class ModuleState(LayerBase):
    _version = 1

    def get_extra_state(self) -> Any:
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state")

    def set_extra_state(self, state: Any) -> None:
        raise RuntimeError(f"{type(self).__name__} does not define set_extra_state")

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        return add_hook(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        return add_hook(self._state_dict_hooks, _InPlaceHook(hook))

    def _register_state_dict_hook(self, hook: Hook) -> RemovableHandle:
        return add_hook(self._state_dict_hooks, hook)

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def _register_load_state_dict_pre_hook(self, hook: Hook, with_module: bool = False) -> RemovableHandle:
        return add_hook(self._load_state_dict_pre_hooks, _WrappedHook(hook, self if with_module else None))

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        return add_hook(self._load_state_dict_post_hooks, hook)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        _save_tensors(self, destination, prefix, keep_vars)
        if _overrides(self, "get_extra_state"):
            destination[prefix + _EXTRA_STATE_KEY_SUFFIX] = self.get_extra_state()

    def state_dict(
        self, destination: Any = None, prefix: str = "", keep_vars: bool = False, **paddle_options: Any
    ) -> dict[str, Any]:
        if paddle_options:
            return self._state_dict_impl(destination, **paddle_options)
        if destination is None:
            destination = OrderedDict()
            destination._metadata = OrderedDict()
        metadata = {"version": self._version}
        if hasattr(destination, "_metadata"):
            destination._metadata[prefix[:-1]] = metadata
        for hook in self._state_dict_pre_hooks.values():
            hook(self, prefix, keep_vars)
        self._save_to_state_dict(destination, prefix, keep_vars)
        _save_children(self, destination, prefix, keep_vars)
        for hook in self._state_dict_hooks.values():
            replacement = hook(self, destination, prefix, metadata)
            if replacement is not None:
                destination = replacement
        return destination

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        arguments = state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs
        for hook in list(self._load_state_dict_pre_hooks.values()):
            hook(*arguments)
        _load_own_state(self, *arguments)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"Expected state_dict to be dict-like, got {type(state_dict)}.")
        state: Any = OrderedDict(state_dict)
        if hasattr(state_dict, "_metadata"):
            state._metadata = state_dict._metadata
        loader = _Loader(getattr(state, "_metadata", None), assign)
        loader.load(self, state, "")

        # Programs search these reports for torch's phrases.
        reports = [
            "{} key(s) in state_dict: {}. ".format(kind, ", ".join(f'"{key}"' for key in keys))
            for kind, keys in zip(("Missing", "Unexpected"), loader.keys)
            if strict and keys
        ]
        if reports or loader.errors:
            heading = f"Error(s) in loading state_dict for {type(self).__name__}:"
            raise RuntimeError("\n\t".join([heading, *reports, *loader.errors]))
        return loader.keys
