"""Convolutions and transposed convolutions in one to three dimensions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, autocast, cast
from paddlify_rt._core.gradients import building_higher_order, needs_gradient, with_gradient
from paddlify_rt._core.history import needs_both_gradients
from paddlify_rt.autograd import _levels

from ._common import Ints, as_batch, channel_vector, has_values, kernel_axes, packed, per_axis, require_same_dtype
from ._padding import pad
from ._precision import rounded_once

__all__ = ["conv1d", "conv2d", "conv3d", "conv_tbc", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d"]


class _Geometry(NamedTuple):
    stride: list[int]
    padding: list[int]  # Before and after, for each axis in turn.
    dilation: list[int]
    groups: int

    def kernel_arguments(self) -> tuple[Any, ...]:
        if len(self.stride) == 2:
            return self.stride, self.padding, "EXPLICIT", self.dilation, self.groups, "NCHW"
        return self.stride, self.padding, "EXPLICIT", self.groups, self.dilation, "NCDHW"


def same_padding(kernel_size: Sequence[int], dilation: Sequence[int]) -> list[tuple[int, int]]:
    """The padding before and after each axis that keeps its size. An odd cell goes after."""
    totals = [gap * (size - 1) for size, gap in zip(kernel_size, dilation)]
    return [(total // 2, total - total // 2) for total in totals]


def _geometry(weight: Tensor, rank: int, stride: Ints, padding: Ints | str, dilation: Ints, groups: int) -> _Geometry:
    strides = kernel_axes(stride, rank, "stride", 1)
    dilations = kernel_axes(dilation, rank, "dilation", 1)
    if not isinstance(padding, str):
        pairs = [(amount, amount) for amount in kernel_axes(padding, rank, "padding", 0)]
    elif padding == "valid":
        pairs = [(0, 0)] * len(strides)
    elif padding != "same":
        raise RuntimeError(f"Invalid padding string: '{padding}'")
    elif max(strides) > 1:
        raise RuntimeError("padding='same' is not supported for strided convolutions")
    else:
        pairs = same_padding(list(weight.shape)[2:], dilations)
    amounts = [amount for pair in pairs for amount in pair]
    if min(*strides, *dilations, groups) < 1 or min(amounts) < 0:
        raise RuntimeError("stride, dilation and groups must be positive, and padding must not be negative")
    return _Geometry(strides, amounts, dilations, int(groups))


def _kernel_weight(weight: Tensor, rank: int) -> Tensor:
    if weight.ndim != rank + 2:
        raise RuntimeError(f"Expected a {rank + 2}-dimensional weight, but got one of size {list(weight.shape)}")
    return _C_ops.unsqueeze(weight, [2]) if rank == 1 else weight


def _check_channels(x: Tensor, weight: Tensor, groups: int, expected: int) -> None:
    require_same_dtype(x, weight, "convolution")
    if x.shape[1] not in (expected, -1) or weight.shape[0] % groups:
        raise RuntimeError(
            f"Given groups={groups}, weight of size {list(weight.shape)}, expected input {list(x.shape)} "
            f"to have {expected} channels, but got {x.shape[1]} channels instead"
        )


def _add_bias(output: Tensor, bias: Tensor | None) -> Tensor:
    if bias is None:
        return output
    if list(bias.shape) != [output.shape[1]] and -1 not in (output.shape[1], *bias.shape):
        raise RuntimeError(f"Expected a bias of size [{output.shape[1]}], but got {list(bias.shape)}")
    return _C_ops.add(output, channel_vector(cast(bias, output.dtype), output.ndim))


def _weight_gradient(x: Tensor, grad: Tensor, weight: Tensor, geometry: _Geometry) -> Tensor:
    """The gradient of a convolution's weight, as a convolution that sums over the batch."""
    batch, _, *extent = x.shape
    images = x.reshape(batch, geometry.groups, -1, *extent).transpose(0, 2).flatten(1, 2)
    swapped = geometry._replace(stride=geometry.dilation, dilation=geometry.stride)
    result = _convolve_to_any_order(images, grad.transpose(0, 1), swapped).transpose(0, 1)
    return packed(result[(..., *(slice(size) for size in list(weight.shape)[2:]))])


def _convolve_to_any_order(x: Tensor, weight: Tensor, geometry: _Geometry) -> Tensor:
    """Paddle's derivatives stop at the second, and a tangent already takes that one."""
    arguments = geometry.kernel_arguments()
    kernel, gradients = (_C_ops.conv3d, _C_ops.conv3d_grad) if x.ndim == 5 else (_C_ops.conv2d, _C_ops.conv2d_grad)

    def backward(grad: Tensor, x: Tensor, weight: Tensor) -> Sequence[Tensor | None]:
        if not building_higher_order():
            return gradients(x, weight, grad, *arguments)
        input_gradient = with_gradient(
            lambda grad, weight: gradients(x, weight, grad, *arguments)[0],
            lambda seed, grad, weight: (
                _convolve_to_any_order(seed, weight, geometry),
                _weight_gradient(seed, grad, weight, geometry) if trained else None,
            ),
            grad,
            weight,
        )
        return input_gradient, _weight_gradient(x, grad, weight, geometry) if trained else None

    trained = not weight.stop_gradient
    return with_gradient(lambda x, weight: kernel(x, weight, *arguments), backward, x, weight)


def _convolve(x: Tensor, weight: Tensor, geometry: _Geometry) -> Tensor:
    arguments = geometry.kernel_arguments()
    if _levels.state.levels and 0 not in x.shape:
        return _convolve_to_any_order(x, weight, geometry)
    if x.ndim == 5:
        return _C_ops.conv3d(x, weight, *arguments)
    if not x.stop_gradient or 0 in x.shape:
        output = _C_ops.conv2d(x, weight, *arguments)
        both = paddle.in_dynamic_mode() and needs_gradient(x) and needs_gradient(weight)
        return needs_both_gradients(output, x) if both else output

    # When the input needs no gradient, Paddle's second derivative loses the weight's.
    def backward(grad: Tensor, x: Tensor, weight: Tensor) -> tuple[None, Tensor]:
        if building_higher_order():
            return None, _weight_gradient(x, grad, weight, geometry)
        return None, _C_ops.conv2d_grad(x, weight, grad, *arguments)[1]

    return with_gradient(lambda x, weight: _C_ops.conv2d(x, weight, *arguments), backward, x, weight)


def _convolve_transposed(x: Tensor, weight: Tensor, geometry: _Geometry, extra: list[int]) -> Tensor:
    stride, padding, dilation, groups = geometry
    arguments: tuple[Any, ...] = (
        stride,
        padding,
        extra if any(extra) else [],
        [],
        "EXPLICIT",
        groups,
        dilation,
        "NCHW",
    )
    kernel, gradient_kernel = (
        (_C_ops.conv2d_transpose, _C_ops.conv2d_transpose_grad)
        if x.ndim == 4
        else (_C_ops.conv3d_transpose, _C_ops.conv3d_transpose_grad)
    )

    def backward(grad: Tensor, x: Tensor, weight: Tensor) -> Sequence[Tensor]:
        if building_higher_order():
            return _convolve_to_any_order(grad, weight, geometry), _weight_gradient(grad, x, weight, geometry)
        return gradient_kernel(x, weight, grad, *arguments)

    return with_gradient(lambda x, weight: kernel(x, weight, *arguments), backward, x, weight)


def _integer_product(convolve: Any, x: Tensor, weight: Tensor) -> Tensor:
    wide_x, wide_weight = cast(x, paddle.float64), cast(weight, paddle.float64)
    if has_values(x) and has_values(weight) and float(wide_x.abs().max() * wide_weight.abs().sum()) >= 2**53:
        raise UnsupportedError("an integer convolution is computed in float64, which cannot hold sums this large")
    return cast(cast(convolve(wide_x, wide_weight), paddle.int64), x.dtype)


def _product(convolve: Any, x: Tensor, weight: Tensor) -> Tensor:
    """Apply a convolution that has only floating-point kernels to operands of any dtype."""
    if rt.is_floating_point(x):
        return convolve(x, weight)
    if not rt.is_complex(x):
        return _integer_product(convolve, x, weight)
    a, b, c, d = rt.real(x), rt.imag(x), rt.real(weight), rt.imag(weight)
    return rt.complex(convolve(a, c) - convolve(b, d), convolve(a, d) + convolve(b, c))


@autocast.low_precision
@rounded_once
def _conv(
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    groups: int,
) -> Tensor:
    x, restore = as_batch(input, rank, "conv")
    weight = _kernel_weight(weight, rank)
    geometry = _geometry(weight, rank, stride, padding, dilation, groups)
    _check_channels(x, weight, groups, weight.shape[1] * groups)
    for axis, (size, window) in enumerate(zip(list(x.shape)[2:], list(weight.shape)[2:])):
        padded = size + geometry.padding[2 * axis] + geometry.padding[2 * axis + 1]
        if size != -1 and padded <= geometry.dilation[axis] * (window - 1):
            raise RuntimeError(f"Kernel size can't be greater than the padded input size {padded}")
    output = _product(lambda x, weight: _convolve(x, weight, geometry), x, weight)
    if weight.shape[1] == 0 and bias is not None:
        # As in torch, no channels in gives no channels out.
        return restore(output + bias.sum())
    return restore(_add_bias(output, bias))


@autocast.low_precision
@rounded_once
def _conv_transpose(
    rank: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Ints,
    output_padding: Ints,
    groups: int,
    dilation: Ints,
) -> Tensor:
    x, restore = as_batch(input, rank, "conv_transpose")
    weight = _kernel_weight(weight, rank)
    geometry = _geometry(weight, rank, stride, padding, dilation, groups)
    _check_channels(x, weight, groups, weight.shape[0])
    extra = kernel_axes(output_padding, rank, "output_padding", 0)
    amounts = geometry.padding[::2]
    axes = zip(list(x.shape)[2:], list(weight.shape)[2:], geometry.stride, amounts, geometry.dilation, extra)
    for size, window, step, amount, gap, more in axes:
        if not 0 <= more < max(step, gap):
            raise RuntimeError("output padding must be smaller than either stride or dilation")
        if size != -1 and (size - 1) * step + gap * (window - 1) + more < 2 * amount:
            raise RuntimeError(f"Given input of size {list(input.shape)}, the output size is too small")

    def convolve(x: Tensor, weight: Tensor) -> Tensor:
        if all(more < step for more, step in zip(extra, geometry.stride)):
            return _convolve_transposed(x, weight, geometry, extra)
        # Paddle's kernel cannot grow the output by a whole stride, so trim the unpadded result.
        whole = _convolve_transposed(x, weight, geometry._replace(padding=[0] * len(geometry.padding)), [])
        return pad(whole, [n for amount, more in zip(amounts[::-1], extra[::-1]) for n in (-amount, more - amount)])

    return restore(_add_bias(_product(convolve, x, weight), bias))


def input_gradient(
    rank: int,
    input_size: Sequence[int],
    weight: Tensor,
    grad: Tensor,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    groups: int,
) -> Tensor:
    settings = (per_axis(value, rank, "a convolution's setting") for value in (stride, padding, dilation))
    axes = zip(list(input_size)[-rank:], list(grad.shape)[-rank:], list(weight.shape)[2:], *settings)
    extra = [
        size + 2 * amount - (count - 1) * step - gap * (window - 1) - 1
        for size, count, window, step, amount, gap in axes
    ]
    return autocast.uncast(_conv_transpose)(rank, grad, weight, None, stride, padding, extra, groups, dilation)


@rounded_once
def weight_gradient(
    rank: int,
    input: Tensor,
    weight_size: Sequence[int],
    grad: Tensor,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    groups: int,
) -> Tensor:
    weight = input.new_empty(list(weight_size))
    shaped = _kernel_weight(weight, rank)
    x, grad = as_batch(input, rank, "conv")[0], as_batch(grad, rank, "conv")[0]
    geometry = _geometry(shaped, rank, stride, padding, dilation, groups)
    _check_channels(x, shaped, groups, shaped.shape[1] * groups)
    return _weight_gradient(x, grad, shaped, geometry).reshape(weight.shape)


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    return _conv(1, input, weight, bias, stride, padding, dilation, groups)


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    return _conv(2, input, weight, bias, stride, padding, dilation, groups)


def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints | str = 0,
    dilation: Ints = 1,
    groups: int = 1,
) -> Tensor:
    return _conv(3, input, weight, bias, stride, padding, dilation, groups)


def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Tensor:
    return _conv_transpose(1, input, weight, bias, stride, padding, output_padding, groups, dilation)


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Tensor:
    return _conv_transpose(2, input, weight, bias, stride, padding, output_padding, groups, dilation)


def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Ints = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
) -> Tensor:
    return _conv_transpose(3, input, weight, bias, stride, padding, output_padding, groups, dilation)


def conv_tbc(input: Tensor, weight: Tensor, bias: Tensor, pad: int = 0) -> Tensor:
    return packed(conv1d(input.permute(1, 2, 0), weight.permute(2, 1, 0), bias, padding=pad).permute(2, 0, 1))
