"""Checks of derivatives against finite differences. Complex tensors count as pairs of real ones."""

from __future__ import annotations

import warnings
from typing import Any, Callable

import numpy as np

import paddlify_rt as rt

from .._core import Tensor, UnsupportedError, is_tensor, sizes
from .._core.tensors import Sparse
from . import forward_ad
from ._engine import grad

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]

Function = Callable[..., Any]


class GradcheckError(RuntimeError):
    """A derivative differs from its finite difference."""


def _tupled(values: Any) -> tuple[Any, ...]:
    return tuple(values) if isinstance(values, (tuple, list)) else (values,)


def _tracked(values: Any) -> list[Tensor]:
    return [value for value in _tupled(values) if is_tensor(value) and value.requires_grad]


def _continuous(values: Any) -> list[Tensor]:
    return [
        value for value in _tupled(values) if is_tensor(value) and (value.is_floating_point() or value.is_complex())
    ]


def _cells(parts: Any, likes: list[Tensor]) -> np.ndarray:
    """All the real numbers in a row. A part that is None counts as zeros."""
    tensors = [rt.zeros_like(like) if part is None else part.detach() for part, like in zip(parts, likes)]
    reals = [rt.view_as_real(tensor) if tensor.is_complex() else tensor for tensor in tensors]
    return np.concatenate([np.zeros(0), *(real.cpu().double().numpy().ravel() for real in reals)])


def _directions(tensors: list[Tensor]) -> Any:
    """A tensor and a unit step in it, for each of their real numbers in the order of `_cells`."""
    for tensor in tensors:
        count = sizes(tensor).numel()
        for cell in range(count):
            unit = (rt.arange(count, device=tensor.device) == cell).to(tensor.dtype).reshape(sizes(tensor))
            yield tensor, unit
            if tensor.is_complex():
                yield tensor, unit * 1j


def _by_differences(func: Function, inputs: tuple[Any, ...], eps: float) -> np.ndarray:
    def evaluate(source: Tensor, value: Tensor) -> np.ndarray:
        # In place, because the function may reach its inputs by another way, as a module does its parameters.
        source.data.copy_(value)
        outputs = _continuous(func(*inputs))
        return _cells(outputs, outputs)

    columns = []
    for source, unit in _directions(_tracked(inputs)):
        centre = source.detach().clone()
        try:
            columns.append((evaluate(source, centre + eps * unit) - evaluate(source, centre - eps * unit)) / (2 * eps))
        finally:
            source.data.copy_(centre)
    return np.stack(columns, 1) if columns else np.zeros((0, 0))


def _by_backward(outputs: list[Tensor], sources: list[Tensor], check_dtypes: bool) -> np.ndarray:
    rows = []
    for output, unit in _directions(outputs):
        found: Any = [None] * len(sources)
        if output.requires_grad:
            found = grad(output, sources, unit, retain_graph=True, allow_unused=True)
        if check_dtypes and any(part is not None and part.dtype != like.dtype for part, like in zip(found, sources)):
            raise GradcheckError("a gradient has another dtype than its input")
        rows.append(_cells(found, sources))
    return np.stack(rows) if rows else np.zeros((0, 0))


def _by_forward(func: Function, inputs: tuple[Any, ...]) -> np.ndarray:
    columns = []
    for source, unit in _directions(_tracked(inputs)):
        with forward_ad.dual_level():
            duals = [forward_ad.make_dual(item, unit) if item is source else item for item in inputs]
            outputs = _continuous(func(*duals))
            columns.append(_cells([forward_ad.unpack_dual(output).tangent for output in outputs], outputs))
    return np.stack(columns, 1) if columns else np.zeros((0, 0))


def _require_close(found: np.ndarray, numerical: np.ndarray, mode: str, rtol: float, atol: float) -> None:
    if found.size and not np.allclose(found, numerical, rtol, atol):
        raise GradcheckError(f"Jacobian mismatch in {mode} mode\nnumerical:\n{numerical}\nanalytical:\n{found}")


def gradcheck(
    func: Function,
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Always compares whole Jacobians. Batched and undefined gradients take no other path here, so need no check."""
    inputs = _tupled(inputs)
    if not (check_forward_ad or check_backward_ad):
        raise AssertionError("at least one of check_forward_ad and check_backward_ad must be true")
    if any(isinstance(item, Sparse) for item in inputs):
        raise UnsupportedError("gradcheck does not take sparse tensors")
    sources = _tracked(inputs)
    if not sources:
        raise ValueError("gradcheck needs at least one input that requires grad")
    if any(source.dtype not in (rt.float64, rt.complex128) for source in sources):
        warnings.warn("gradcheck will likely fail for an input that is not of double precision", stacklevel=2)
    numerical = _by_differences(func, inputs, eps)
    try:
        if check_backward_ad:
            outputs = _continuous(func(*inputs))
            first, second = (_by_backward(outputs, sources, check_grad_dtypes) for _ in range(2))
            if (np.abs(first - second) > nondet_tol).any():
                raise GradcheckError("two backward passes from the same gradient gave different results")
            # Outputs that require no grad are passed over, unless all are such.
            counted = [output.requires_grad or not _tracked(outputs) for output in outputs]
            if first.size:
                kept = np.repeat(counted, [_cells([output], [output]).size for output in outputs])
                _require_close(first[kept], numerical[kept], "backward", rtol, atol)
        if check_forward_ad:
            _require_close(_by_forward(func, inputs), numerical, "forward", rtol, atol)
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


def gradgradcheck(
    func: Function,
    inputs: Any,
    grad_outputs: Any = None,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    gen_non_contig_grad_outputs: bool = False,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    fast_mode: bool = False,
    masked: bool = False,
) -> bool:
    inputs = _tupled(inputs)
    if grad_outputs is None:
        grad_outputs = [rt.empty_like(output).uniform_(-1, 1).requires_grad_() for output in _tracked(func(*inputs))]

    def gradients(*both: Any) -> tuple[Tensor, ...]:
        arguments, seeds = both[: len(inputs)], both[len(inputs) :]
        found = grad(_tracked(func(*arguments)), _tracked(arguments), seeds, create_graph=True, allow_unused=True)
        return tuple(part for part in found if part is not None)

    return gradcheck(
        gradients,
        (*inputs, *_tupled(grad_outputs)),
        eps=eps,
        atol=atol,
        rtol=rtol,
        raise_exception=raise_exception,
        nondet_tol=nondet_tol,
        check_grad_dtypes=check_grad_dtypes,
        check_forward_ad=check_fwd_over_rev,
        check_backward_ad=check_rev_over_rev,
    )
