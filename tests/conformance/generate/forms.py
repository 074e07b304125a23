"""Other ways to write a call. These are guesses: the ones that torch refuses are dropped when it runs them."""

import contextlib
import functools
import inspect
from dataclasses import replace

import torch
from torch.fx.operator_schemas import get_signature_for_torch_op
from torch.utils._pytree import tree_map_only

from conformance.generate.calls import Call, resolve

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


@functools.cache
def signatures(name):
    with contextlib.suppress(TypeError, ValueError):
        own = inspect.signature(resolve(name))
        if not any(parameter.kind in _VARIADIC for parameter in own.parameters.values()):
            return [own]
    prefix = {"linalg": "linalg_", "fft": "fft_", "special": "special_"}.get(name.split(".")[1], "")
    with contextlib.suppress(Exception):
        return get_signature_for_torch_op(getattr(torch.ops.aten, prefix + name.rpartition(".")[2])) or []
    return []


def rewordings(options, args, kwargs, fixed=0):
    """Yield (form, args, kwargs) for each signature that the call fits. The first `fixed` stay positional."""
    for signature in options:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError:
            continue
        named = list(bound.arguments.items())[fixed:]
        yield "keyword", args[:fixed], dict(named)
        yield "reordered", args[:fixed], dict(reversed(named))
        required = {key: value for key, value in named if signature.parameters[key].default is inspect.Parameter.empty}
        yield "defaults", (*args[:fixed], *required.values()), {}
        bound.apply_defaults()
        yield "positional", bound.args, {key: value for key, value in bound.kwargs.items() if key in kwargs}
        yield "defaults", args[:1], dict(list(bound.arguments.items())[len(args[:1]) :])


def _reworded(call):
    for form, args, kwargs in rewordings(signatures(call.name), call.args, call.kwargs, int(call.is_method)):
        yield replace(call, args=args, kwargs=kwargs, form=form)


def _with_out(call):
    plain = replace(call, **tree_map_only(torch.Tensor, lambda x: x.detach().clone(), _arguments(call)))
    try:
        result = plain.run()
    except Exception:
        return
    if getattr(result, "dtype", None) == torch.complex32:
        return
    for make in (torch.zeros_like, lambda tensor: tensor.new_empty(0)):
        if isinstance(result, torch.Tensor) and result.layout == torch.strided:
            yield replace(plain, kwargs={**plain.kwargs, "out": make(result)}, form="out")
        elif isinstance(result, tuple) and result and all(isinstance(item, torch.Tensor) for item in result):
            yield replace(plain, kwargs={**plain.kwargs, "out": tuple(map(make, result))}, form="out")


def _arguments(call):
    return {"args": tuple(call.args), "kwargs": dict(call.kwargs)}


def _on_the_tensor(call):
    """The method, and the in-place method and function."""
    if not call.args or not isinstance(call.args[0], torch.Tensor):
        return
    names = [(f"{call.name}_", "inplace")]
    if call.name.count(".") == 1:
        names += [(f"torch.Tensor.{call.member}", "method"), (f"torch.Tensor.{call.member}_", "inplace")]
    for name, form in names:
        if callable(resolve(name)):
            yield replace(call, name=name, form=form, writes_first=form == "inplace")
    if any("inplace" in signature.parameters for signature in signatures(call.name)):
        yield replace(call, kwargs={**call.kwargs, "inplace": True}, form="inplace", writes_first=True)


def _operators(call, info):
    for function, writes in ((info.operator_variant, False), (info.inplace_operator_variant, True)):
        if function is not None and not call.kwargs and call.args and isinstance(call.args[0], torch.Tensor):
            name = function.__name__.rstrip("_")
            yield Call(f"torch.Tensor.__{name}__", call.args, {}, "method", writes, f"operator.{function.__name__}")


def other_forms(call, info):
    if call.member.startswith("__"):
        return
    yield from _reworded(call)
    yield from _operators(call, info)
    aliases = [replace(call, name=f"torch.{alias.name}", form="alias") for alias in info.aliases]
    for spelling in (call, *aliases):
        if spelling is not call:
            yield spelling
            yield from (each for each in _reworded(spelling) if each.form == "keyword")
        if not spelling.is_method:
            yield from _with_out(spelling)
        for each in _on_the_tensor(spelling):
            yield each
            yield from (replace(one, form=each.form) for one in _reworded(each) if one.form == "keyword")
