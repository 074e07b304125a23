"""Gradients of gamma and Dirichlet draws by their concentrations. kernels/gamma/formulas.hpp has the mathematics."""

from __future__ import annotations

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, exporting, native
from paddlify_rt._core.gradients import building_higher_order, with_gradient, without_derivative
from paddlify_rt._kernels import calls
from paddlify_rt._ops import draws


def _slope(kernel: str, sample: Tensor, *parameters: Tensor) -> Tensor:
    operands = [native.detach(operand) for operand in (sample, *parameters)]
    if not calls.serves(sample):
        # Half precision on the CPU, or a device without our library.
        wide = paddle.float64 if sample.dtype is paddle.float64 else paddle.float32
        on_host = _slope(kernel, *(cast(operand, wide).cpu() for operand in operands))
        return draws.beside(cast(on_host, sample.dtype), sample)
    shape = native.dims(sample)
    if len(shape) > calls.MOST_AXES:
        merged = [operand.flatten(0, len(shape) - 2) for operand in operands]
        return _slope(kernel, *merged).reshape(shape)
    slope = calls.empty(shape, sample)
    calls.launch(kernel, *map(calls.dense, operands), slope)
    return slope


def _checked_slope(name: str, kernel: str, *operands: Tensor) -> Tensor:
    if exporting():
        raise UnsupportedError(f"{name} cannot be part of a graph")
    draws.require_real(operands[0].dtype, name)
    if any(operand.dtype != operands[0].dtype for operand in operands):
        raise RuntimeError(f"{name} needs one dtype, got {[operand.dtype for operand in operands]}")
    return without_derivative(name, _slope(kernel, *rt.broadcast_tensors(*operands)), *operands)


def _standard_gamma_grad(input: Tensor, output: Tensor) -> Tensor:
    return _checked_slope("_standard_gamma_grad", "gamma_slope", output, input)


def _dirichlet_grad(x: Tensor, alpha: Tensor, total: Tensor) -> Tensor:
    return _checked_slope("_dirichlet_grad", "dirichlet_slope", x, alpha, total)


def _refuse(grad: Tensor, concentration: Tensor) -> Tensor:
    raise UnsupportedError("a gamma or Dirichlet draw has no second derivative by its concentration, as in torch")


def _final(slope: Tensor, concentration: Tensor) -> Tensor:
    return with_gradient(lambda _: slope, _refuse, concentration) if building_higher_order() else slope


def as_gamma_draw(sample: Tensor, concentration: Tensor) -> Tensor:
    def backward(grad: Tensor, shape: Tensor) -> Tensor:
        return grad * _final(_slope("gamma_slope", sample, shape), shape)

    return with_gradient(lambda _: sample.clone(), backward, concentration)


def as_dirichlet_draw(sample: Tensor, concentration: Tensor) -> Tensor:
    def backward(grad: Tensor, shape: Tensor) -> Tensor:
        slope = _final(_slope("dirichlet_slope", sample, shape, native.detach(shape).sum(-1)), shape)
        # One share grows at the cost of all, in proportion.
        return (grad - (grad * sample).sum(-1, keepdim=True)) * slope

    return with_gradient(lambda _: sample.clone(), backward, concentration)
