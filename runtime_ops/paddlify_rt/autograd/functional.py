"""Jacobians, Hessians and their products with vectors, by repeated backward passes."""

from __future__ import annotations

from typing import Any, Callable

import paddlify_rt as rt

from .._core.tensors import Tensor
from ._derivative import Derivative
from ._engine import grad
from ._levels import Level
from .grad_mode import enable_grad

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

Function = Callable[..., Any]
Tensors = tuple[Tensor, ...]


def _tupled(value: Any) -> Tensors:
    return value if isinstance(value, tuple) else (value,)


def _like(pattern: Any, items: Any) -> Any:
    return tuple(items) if isinstance(pattern, tuple) else items[0]


def _tracked(inputs: Any, create_graph: bool) -> Tensors:
    return tuple(
        item.clone() if create_graph and item.requires_grad else item.detach().requires_grad_()
        for item in _tupled(inputs)
    )


def _finished(pattern: Any, items: Tensors, create_graph: bool) -> Any:
    return _like(pattern, items if create_graph else [item.detach() for item in items])


def _vectors(v: Any, against: Tensors) -> Tensors:
    if v is None and (len(against) != 1 or rt.numel(against[0]) != 1):
        raise RuntimeError("v can be left out only where it would have a single element")
    vectors = (rt.ones_like(against[0]),) if v is None else _tupled(v)
    if [item.size() for item in vectors] != [item.size() for item in against]:
        raise RuntimeError("v must have the shapes of the tensors that it multiplies")
    return vectors


def _pull_back(outputs: Tensors, inputs: Tensors, vectors: Tensors, create_graph: bool, strict: bool) -> Tensors:
    """Unless `strict`, a derivative that the graph does not hold is zero."""
    pairs = [(output, vector) for output, vector in zip(outputs, vectors) if output.requires_grad]
    found: Tensors = (None,) * len(inputs)
    if pairs:
        ends, seeds = zip(*pairs)
        found = grad(ends, inputs, seeds, retain_graph=True, create_graph=create_graph, allow_unused=True)
    if strict and (len(pairs) < len(outputs) or any(item is None for item in found)):
        raise RuntimeError("an output does not depend on an input, which strict=True does not allow")
    zeros = (rt.zeros_like(source, requires_grad=create_graph) for source in inputs)
    return tuple(zero if item is None else item for item, zero in zip(found, zeros))


def _push_forward(outputs: Tensors, inputs: Tensors, vectors: Tensors, create_graph: bool, strict: bool) -> Tensors:
    """Pulling back is linear in what is pulled, so doing it twice transposes it."""
    probes = tuple(rt.zeros_like(output, requires_grad=True) for output in outputs)
    return _pull_back(_pull_back(outputs, inputs, probes, True, strict), probes, vectors, create_graph, strict)


def _slopes(output: Tensor, inputs: Tensors, strict: bool) -> Tensors:
    if not rt.is_tensor(output) or rt.numel(output) != 1:
        raise RuntimeError("the function must return a tensor with a single element")
    return _pull_back((output,), inputs, (rt.ones_like(output),), True, strict)


def _rows(output: Tensor, inputs: Tensors, create_graph: bool, strict: bool) -> Tensors:
    flat = output.reshape(-1)
    rows = [_pull_back((cell,), inputs, (rt.ones_like(cell),), create_graph, strict) for cell in flat.unbind(0)]
    return tuple(rt.stack(parts).reshape(output.size() + source.size()) for source, parts in zip(inputs, zip(*rows)))


def _forward_jacobian(func: Function, inputs: Any) -> Any:
    level = Level(forward=True)
    with level.recording():
        result = func(*(level.track(item) for item in _tupled(inputs)))
    derivative = Derivative(level, _tupled(result))
    blocks = derivative.filled(derivative.columns())
    if isinstance(inputs, tuple):
        # In this one case torch gives lists.
        return blocks if isinstance(result, tuple) else blocks[0]
    return _like(result, [parts[0] for parts in blocks])


@enable_grad()
def vjp(func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    sources = _tracked(inputs, create_graph)
    result = func(*sources)
    found = _pull_back(_tupled(result), sources, _vectors(v, _tupled(result)), create_graph, strict)
    return _finished(result, _tupled(result), create_graph), _finished(inputs, found, create_graph)


@enable_grad()
def jvp(func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    sources = _tracked(inputs, create_graph)
    result = func(*sources)
    found = _push_forward(_tupled(result), sources, _vectors(v, sources), create_graph, strict)
    return _finished(result, _tupled(result), create_graph), _finished(result, found, create_graph)


@enable_grad()
def vhp(func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    sources = _tracked(inputs, create_graph)
    result = func(*sources)
    found = _pull_back(_slopes(result, sources, strict), sources, _vectors(v, sources), create_graph, strict)
    return _finished(result, (result,), create_graph), _finished(inputs, found, create_graph)


@enable_grad()
def hvp(func: Function, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False) -> Any:
    """A Hessian is symmetric, so this is `vhp`."""
    return vhp(func, inputs, v, create_graph, strict)


@enable_grad()
def jacobian(
    func: Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """`vectorize` changes only the speed in torch; here the rows are always computed one by one."""
    if strategy not in ("forward-mode", "reverse-mode"):
        raise AssertionError(f"the strategy must be 'forward-mode' or 'reverse-mode', not {strategy!r}")
    if vectorize and strict:
        raise RuntimeError("strict=True needs vectorize=False")
    if strategy == "forward-mode":
        if create_graph or not vectorize:
            raise NotImplementedError("the strategy 'forward-mode' needs vectorize=True and create_graph=False")
        return _forward_jacobian(func, inputs)
    sources = _tracked(inputs, create_graph)
    result = func(*sources)
    blocks = [_rows(output, sources, create_graph, strict) for output in _tupled(result)]
    return _like(result, [_finished(inputs, block, create_graph) for block in blocks])


def hessian(
    func: Function,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    def gradient(*sources: Tensor) -> Any:
        return _like(inputs, _slopes(func(*sources), sources, strict))

    return jacobian(gradient, inputs, create_graph, strict, vectorize, outer_jacobian_strategy)
