"""ATen's `*_backward` operations, which extensions call from their own backward passes."""

from __future__ import annotations

from typing import Any

import paddlify_rt as rt

from .._core.tensors import Tensor
from ..nn import functional
from .aten_forms import FORMS, Function, form


@form
def _sigmoid_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    return grad_output * (output * (1 - output)).conj()


@form
def _tanh_backward(grad_output: Tensor, output: Tensor) -> Tensor:
    return grad_output * (1 - output * output).conj()


@form
def _threshold_backward(grad_output: Tensor, self: Tensor, threshold: Any) -> Tensor:
    return grad_output.masked_fill(self <= threshold, 0)


@form
def __softmax_backward_data(grad_output: Tensor, output: Tensor, dim: int, input_dtype: Any) -> Tensor:
    return (output * (grad_output - (grad_output * output).sum(dim, keepdim=True))).to(input_dtype)


@form
def __log_softmax_backward_data(grad_output: Tensor, output: Tensor, dim: int, input_dtype: Any) -> Tensor:
    return (grad_output - output.exp() * grad_output.sum(dim, keepdim=True)).to(input_dtype)


def _gradients(forward: Function, inputs: list[Any], wanted: Any, grad_output: Tensor) -> list[Any]:
    """The gradients of `forward` by those of its inputs that are wanted, and None for the others."""
    recording = rt.is_grad_enabled() and any(each is not None and each.requires_grad for each in (*inputs, grad_output))
    with rt.enable_grad():
        sources = [
            each if not asked else each.clone() if recording and each.requires_grad else each.detach().requires_grad_()
            for each, asked in zip(inputs, wanted)
        ]
        chosen = [source for source, asked in zip(sources, wanted) if asked]
        found = iter(rt.autograd.grad(forward(*sources), chosen, grad_output, create_graph=recording) if chosen else ())
    return [next(found) if asked else None for asked in wanted]


@form
def _convolution_backward(grad_output: Tensor, input: Tensor, weight: Tensor, bias_sizes: Any, *rest: Any) -> Any:
    *geometry, wanted = rest
    bias = grad_output.new_zeros(grad_output.shape[1])
    return _gradients(lambda *tensors: rt.convolution(*tensors, *geometry), [input, weight, bias], wanted, grad_output)


@form
def _grid_sampler_2d_backward(grad_output: Tensor, input: Tensor, grid: Tensor, *rest: Any) -> Any:
    *modes, wanted = rest
    return _gradients(lambda *tensors: rt.grid_sampler(*tensors, *modes), [input, grid], [wanted[0], True], grad_output)


@form
def _leaky_relu_backward(grad_output: Tensor, self: Tensor, negative_slope: float, self_is_result: bool) -> Tensor:
    return rt.where(self > 0, grad_output, grad_output * negative_slope)


def _backward_of(forward: Function) -> Function:
    def backward(grad_output: Tensor, self: Tensor, *args: Any, **kwargs: Any) -> Any:
        return _gradients(lambda input: forward(input, *args, **kwargs), [self], [True], grad_output)[0]

    return backward


FORMS["grid_sampler_3d_backward"] = _grid_sampler_2d_backward
for _name in (
    "avg_pool2d",
    "avg_pool3d",
    "gelu",
    "glu",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "mish",
    "silu",
    "softplus",
):
    FORMS[f"{_name}_backward"] = _backward_of(getattr(functional, _name))
for _name in (f"{mode}_pad{rank}d" for mode in ("reflection", "replication") for rank in (1, 2, 3)):
    FORMS[f"{_name}_backward"] = _backward_of(FORMS[_name])
