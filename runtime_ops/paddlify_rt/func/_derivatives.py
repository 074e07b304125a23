"""Transforms that turn a function into one of its derivatives."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from typing import Any, Callable

import paddlify_rt as rt
from paddlify_rt._core import Tensor, is_tensor, sizes
from paddlify_rt._ops.batched_draws import Batch
from paddlify_rt.autograd._derivative import Derivative
from paddlify_rt.autograd._levels import Level
from paddlify_rt.utils._pytree import TreeSpec, tree_flatten

from ._vmap import check_chunk_size, check_randomness

Function = Callable[..., Any]


def _positions(argnums: Any, count: int) -> list[int]:
    listed = argnums if isinstance(argnums, tuple) else (argnums,)
    if not listed or not all(isinstance(number, int) for number in listed):
        raise RuntimeError(f"argnums must be an integer or a non-empty tuple of them, not {argnums!r}")
    if not all(-count <= number < count for number in listed):
        raise RuntimeError(f"argnums={argnums} is out of range for {count} positional arguments")
    positions = [number % count for number in listed]
    if len(set(positions)) < len(positions):
        raise RuntimeError(f"argnums={argnums} names an argument twice")
    return positions


def _matching(tree: Any, spec: TreeSpec, likes: Sequence[Tensor], what: str) -> list[Tensor]:
    leaves, found = tree_flatten(tree)
    if found != spec:
        raise RuntimeError(f"the {what} must have the structure of the tensors that they belong to")
    if not all(is_tensor(leaf) and sizes(leaf) == sizes(like) for leaf, like in zip(leaves, likes)):
        raise RuntimeError(f"the {what} must have the shapes of the tensors that they belong to")
    return leaves


class _Run:
    """One recorded call of a function."""

    def __init__(self, func: Function, args: Sequence[Any], argnums: Any, has_aux: bool, forward: bool = False) -> None:
        positions, args = _positions(argnums, len(args)), list(args)
        several = isinstance(argnums, tuple)
        leaves, self.input_spec = tree_flatten(tuple(args[at] for at in positions) if several else args[positions[0]])
        self.level = Level(forward)
        with self.level.recording():
            tracked = self.input_spec.unflatten([self.level.track(leaf) for leaf in leaves])
            for position, value in zip(positions, tracked if several else [tracked]):
                args[position] = value
            result = func(*args)
        self.aux: tuple[Any, ...] = ()
        if has_aux:
            if not (isinstance(result, tuple) and len(result) == 2):
                raise RuntimeError("with has_aux=True the function must return a tuple (output, aux)")
            result, (extras, spec) = result[0], tree_flatten(result[1])
            self.aux = (spec.unflatten(self.level.release(extras)),)
        self.outputs, self.output_spec = tree_flatten(result)
        if not self.outputs or not all(map(is_tensor, self.outputs)):
            raise RuntimeError(f"the function must return tensors, or containers of them, not {result!r}")
        self.derivative = Derivative(self.level, self.outputs)

    def value(self) -> Any:
        return self.output_spec.unflatten(self.level.release(self.outputs))

    def with_aux(self, result: Any) -> Any:
        return (result, *self.aux) if self.aux else result

    def _finished(self, parts: Sequence[Any], likes: Sequence[Tensor], spec: TreeSpec) -> Any:
        whole = [rt.zeros_like(like) if part is None else part for part, like in zip(parts, likes)]
        return spec.unflatten(self.level.release(whole))

    def pull(self, cotangents: Any) -> Any:
        found = self.derivative.pull(_matching(cotangents, self.output_spec, self.outputs, "cotangents"))
        return self._finished(found, self.level.sources, self.input_spec)

    def push(self, tangents: Any, strict: bool = False) -> Any:
        found = self.derivative.push(_matching(tangents, self.input_spec, self.level.sources, "tangents"))
        if strict and any(part is None for part in found):
            raise RuntimeError("an output does not depend on the inputs, which strict=True does not allow")
        return self._finished(found, self.outputs, self.output_spec)

    def jacobian(self, forward: bool) -> Any:
        if any(tensor.is_complex() for tensor in (*self.level.sources, *self.outputs)):
            raise RuntimeError("a Jacobian needs real inputs and outputs")
        blocks = self.derivative.filled(self.derivative.columns() if forward else self.derivative.rows())
        return self.with_aux(self.output_spec.unflatten([self.input_spec.unflatten(parts) for parts in blocks]))


def _gradient(func: Function, args: Any, kwargs: Any, argnums: Any, has_aux: bool) -> tuple[Any, _Run]:
    run = _Run(functools.partial(func, **kwargs), args, argnums, has_aux)
    if not run.output_spec.is_leaf() or run.outputs[0].ndim:
        raise RuntimeError("grad needs a function that returns one 0-d tensor; use vjp or jacrev for others")
    return run.pull(rt.ones_like(run.outputs[0])), run


def grad(func: Function, argnums: Any = 0, has_aux: bool = False) -> Function:
    @functools.wraps(func, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        gradient, run = _gradient(func, args, kwargs, argnums, has_aux)
        return run.with_aux(gradient)

    return differentiated


def grad_and_value(func: Function, argnums: Any = 0, has_aux: bool = False) -> Function:
    @functools.wraps(func, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        gradient, run = _gradient(func, args, kwargs, argnums, has_aux)
        return gradient, run.with_aux(run.value())

    return differentiated


def vjp(func: Function, *primals: Any, has_aux: bool = False) -> Any:
    run = _Run(func, primals, tuple(range(len(primals))), has_aux)
    if not all(output.is_floating_point() or output.is_complex() for output in run.outputs):
        raise RuntimeError("vjp needs floating-point or complex outputs; return others with has_aux=True")

    def pull_back(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        with contextlib.nullcontext() if create_graph is None else rt.set_grad_enabled(create_graph):
            return run.pull(cotangents)

    return (run.value(), pull_back, *run.aux)


def jvp(func: Function, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False) -> Any:
    if not isinstance(primals, tuple):
        raise RuntimeError(f"primals must be a tuple, not {type(primals).__name__}")
    run = _Run(func, primals, tuple(range(len(primals))), has_aux, forward=True)
    return (run.value(), run.push(tangents, strict), *run.aux)


def linearize(func: Function, *primals: Any) -> tuple[Any, Function]:
    run = _Run(func, primals, tuple(range(len(primals))), False, forward=True)
    return run.value(), lambda *tangents: run.push(tangents)


def jacrev(
    func: Function,
    argnums: Any = 0,
    *,
    has_aux: bool = False,
    chunk_size: int | None = None,
    _preallocate_and_copy: bool = False,
) -> Function:
    """The rows are computed one by one, whatever `chunk_size`."""
    check_chunk_size(chunk_size)

    @functools.wraps(func, updated=())
    def differentiated(*args: Any) -> Any:
        return _Run(func, args, argnums, has_aux).jacobian(forward=False)

    return differentiated


def jacfwd(func: Function, argnums: Any = 0, has_aux: bool = False, *, randomness: str = "error") -> Function:
    check_randomness(randomness)

    @functools.wraps(func, updated=())
    def differentiated(*args: Any) -> Any:
        with Batch(1, "unsupported" if randomness == "different" else randomness).sample(0):
            run = _Run(func, args, argnums, has_aux, forward=True)
        return run.jacobian(forward=True)

    return differentiated


def hessian(func: Function, argnums: Any = 0) -> Function:
    return jacfwd(jacrev(func, argnums), argnums)
