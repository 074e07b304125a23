"""Batch, instance, group, layer, RMS and local response normalisation.

Paddle's group_norm and instance_norm kernels are not used: the first loses precision on input with a large mean
and has wrong gradients where the weight is zero, and the second fails when some operands are frozen. Where our own
kernel does not reach, Paddle's batch_norm does their work on a reshaped input. Paddle's kernels round eps to float32,
so float64 input is composed instead.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, autocast, cast, exporting, kernels, native, sizes, write
from paddlify_rt._core.devices import on_cpu
from paddlify_rt._core.gradients import building_higher_order, needs_gradient, with_gradient

from . import _fused_norm
from ._common import Ints, channel_vector, per_axis, require_float, reshape_tail
from ._padding import pad
from ._precision import rounded_once

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "local_response_norm", "rms_norm"]

# Paddle's layer_norm kernel refuses a larger epsilon.
_LARGEST_KERNEL_EPS = 1e-3


def _widened(x: Tensor, name: str) -> Tensor:
    """Statistics of half-precision input are taken in float32."""
    if x.dtype is paddle.float32 or x.dtype is paddle.float64:
        return x
    require_float(x, name)
    return cast(x, paddle.float32)


def _operand(values: Tensor | None, x: Tensor, shape: list[int], name: str) -> Tensor | None:
    if values is None or (values.dtype is x.dtype and list(native.dims(values)) == shape):
        return values
    if list(values.shape) != shape and -1 not in shape:
        if len(shape) > 1 or math.prod(values.shape) != shape[0]:
            raise RuntimeError(f"Expected {name} of shape {shape}, but got {list(values.shape)}")
        values = values.reshape(shape)
    if values.dtype != x.dtype and paddle.float64 in (values.dtype, x.dtype):
        raise RuntimeError(f"Expected {name} of dtype {x.dtype}, but got {values.dtype}")
    return cast(values, x.dtype)


def _moments(x: Tensor, axes: list[int]) -> tuple[Tensor, Tensor, Tensor]:
    """The mean, the deviations from it, and the biased variance."""
    mean = _C_ops.mean(x, axes, True)
    centred = x - mean
    return mean, centred, _C_ops.mean(centred * centred, axes, True)


def _standardize(x: Tensor, axes: list[int], eps: float) -> Tensor:
    if 0 in x.shape:
        return x.clone()
    _, centred, variance = _moments(x, axes)
    return centred * _C_ops.rsqrt(variance + eps)


def _scale_channels(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    if weight is not None:
        x = x * channel_vector(weight, x.ndim)
    return x if bias is None else x + channel_vector(bias, x.ndim)


def _with_batch_statistics(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalise each channel of `x`. Also returns the channels' means and biased variances."""
    # The kernel passes a lone value through unchanged.
    if exporting() or x.ndim > 5 or x.dtype is paddle.float64 or math.prod(x.shape) == x.shape[1]:
        mean, centred, variance = _moments(x, [0, *range(2, x.ndim)])
        output = _scale_channels(centred * _C_ops.rsqrt(variance + eps), weight, bias)
        return output, mean.detach().flatten(), variance.detach().flatten()
    # With momentum 0 the kernel leaves the batch's own statistics in these two.
    mean, variance = (_C_ops.full([x.shape[1]], 0, x.dtype, x.place) for _ in range(2))
    # Its gradients need a weight and a bias that are both frozen, or both trained along with the input.
    fused = (
        weight is not None
        and bias is not None
        and weight.stop_gradient == bias.stop_gradient
        and (weight.stop_gradient or not x.stop_gradient)
    )
    affine = (weight, bias) if fused else (None, None)
    output = _C_ops.batch_norm(x, mean, variance, *affine, False, 0.0, eps, "NCHW", False, False)[0]
    return (output if fused else _scale_channels(output, weight, bias)), mean, variance


def _with_running_statistics(
    x: Tensor, mean: Tensor | None, variance: Tensor | None, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Tensor:
    if mean is None or variance is None:
        raise RuntimeError("running_mean and running_var must be defined in evaluation mode")
    kernel_fits = (
        x.dtype is paddle.float32 and 0 not in x.shape and x.ndim <= 5 and weight is not None and bias is not None
    )
    if kernel_fits and (exporting() or not needs_gradient(x, weight, bias)):
        return _C_ops.batch_norm(x, mean, variance, weight, bias, True, 0.9, eps, "NCHW", True, False)[0]
    scale = _C_ops.rsqrt(variance + eps)
    if weight is not None:
        scale = scale * weight
    # Negating first copies the mean, so a training step may update it before this graph runs backward.
    shift = -mean * scale
    return _scale_channels(x, scale, shift if bias is None else shift + bias)


def _track(running: Tensor | None, latest: Tensor, momentum: float) -> None:
    """`latest` holds a value for each channel, or a row of them for each instance."""
    if running is not None:
        with paddle.no_grad():
            updated = cast(running, latest.dtype) * (1 - momentum) + latest * momentum
            write(running, updated if latest.ndim == 1 else updated.sum(0) / sizes(updated)[0])


def _channel_operands(x: Tensor, **named: Tensor | None) -> list[Tensor | None]:
    channels = list(native.dims(x))[1:2]
    if not channels:
        raise RuntimeError(f"Expected input with at least 2 dimensions, but got {x.ndim}")
    return [_operand(values, x, channels, name) for name, values in named.items()]


def _unbiased(variance: Tensor, count: int | Tensor) -> Tensor:
    return variance * count / (count - 1)


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"batch_norm needs a positive eps in training and no negative one ever, but got {eps}")
    if 0 in input.shape:
        return kernels.blank(input.shape, *(operand for operand in (input, weight, bias) if operand is not None))
    if training and input.ndim > 1 and all(size == 1 for size in (input.shape[0], *list(input.shape)[2:])):
        raise ValueError(f"Expected more than 1 value per channel when training, got input size {list(input.shape)}")
    return normalize_channels(input, running_mean, running_var, weight, bias, training, momentum, eps)


def normalize_channels(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    x = _widened(input, "batch_norm")
    mean, variance, weight, bias = _channel_operands(
        x, running_mean=running_mean, running_var=running_var, weight=weight, bias=bias
    )
    if not training:
        return cast(_with_running_statistics(x, mean, variance, weight, bias, eps), input.dtype)
    batch, _, *extent = sizes(x)
    count = math.prod(extent, start=batch)
    output, mean, variance = _with_batch_statistics(x, weight, bias, eps)
    _track(running_mean, mean, momentum)
    if running_var is not None:
        _track(running_var, _unbiased(variance, count), momentum)
    return cast(output, input.dtype)


def _standardize_groups(x: Tensor, groups: int, eps: float) -> Tensor:
    if 0 in x.shape:
        return x.clone()
    if exporting():
        return _C_ops.reshape(_standardize(reshape_tail(x, 1, [groups, -1]), [2], eps), list(sizes(x)))
    rows = _C_ops.reshape(x, [1, x.shape[0] * groups, -1])
    # A shift changes no result. Without it the kernel scales first, and a flat group comes out as rounding noise.
    rows = _C_ops.subtract(rows, _C_ops.mean(rows.detach(), [2], True))
    return _C_ops.reshape(_with_batch_statistics(rows, None, None, eps)[0], x.shape)


def _normalized_groups(x: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    if _fused_norm.fits(x):
        _, channels, *extent = sizes(x)
        return _fused_norm.normalize(x, weight, bias, (channels, math.prod(extent), groups), eps)
    return _scale_channels(_standardize_groups(x, groups, eps), weight, bias)


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    if not use_input_stats:
        return batch_norm(input, running_mean, running_var, weight, bias, False, momentum, eps)
    x = _widened(input, "instance_norm")
    _, _, weight, bias = _channel_operands(
        x, running_mean=running_mean, running_var=running_var, weight=weight, bias=bias
    )
    if all(size == 1 for size in list(x.shape)[2:]):
        raise ValueError(f"Expected more than 1 spatial element when training, got input size {list(x.shape)}")
    if running_mean is not None or running_var is not None:
        mean, _, variance = _moments(x.detach(), list(range(2, x.ndim)))
        _track(running_mean, mean.flatten(1), momentum)
        _track(running_var, _unbiased(variance.flatten(1), math.prod(sizes(x)[2:])), momentum)
    return cast(_normalized_groups(x, x.shape[1], weight, bias, eps), input.dtype)


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    shape = list(native.dims(input))
    if -1 not in shape and math.prod(shape) == num_groups:
        raise ValueError(f"Expected more than 1 value per channel when training, got input size {shape}")
    return normalize_groups(input, num_groups, weight, bias, eps)


def normalize_groups(input: Tensor, num_groups: int, weight: Tensor | None, bias: Tensor | None, eps: float) -> Tensor:
    x = _widened(input, "group_norm")
    weight, bias = _channel_operands(x, weight=weight, bias=bias)
    channels = native.dims(x)[1]
    if num_groups < 1 or (channels != -1 and channels % num_groups):
        raise RuntimeError(f"Expected the {channels} channels to be divisible by num_groups={num_groups}")
    return cast(_normalized_groups(x, num_groups, weight, bias, eps), input.dtype)


def _trailing_shape(x: Tensor, normalized_shape: Ints) -> list[int]:
    if isinstance(normalized_shape, (tuple, list)) and len(normalized_shape) == 1:
        (size,) = normalized_shape
        if type(size) is int and [size] == list(native.dims(x))[-1:]:
            return [size]
    rank = len(normalized_shape) if isinstance(normalized_shape, Sequence) else 1
    shape = per_axis(normalized_shape, rank, "normalized_shape") if rank else []
    trailing = list(x.shape)[-rank:]
    if len(trailing) != rank or any(size not in (wanted, -1) for size, wanted in zip(trailing, shape)):
        raise RuntimeError(f"Given normalized_shape={shape}, expected input with shape [*, {shape}], got {x.shape}")
    return shape


def _layer_norm_rows(x: Tensor, weight: Tensor, bias: Tensor, eps: float) -> Tensor:
    """Paddle's kernel over the last axis. On its own, it gives a wrong input gradient when the weight is frozen."""
    last = x.ndim - 1

    def backward(grad: Tensor, x: Tensor, weight: Tensor, bias: Tensor) -> Sequence[Tensor]:
        mean, centred, variance = _moments(x, [last])
        if not building_higher_order():
            return _C_ops.layer_norm_grad(x, weight, bias, mean.flatten(), variance.flatten(), grad, eps, last)
        inverse = _C_ops.rsqrt(variance + eps)
        unit, pull = centred * inverse, grad * weight
        along = _C_ops.mean(pull * unit, [last], True)
        rows = list(range(last))
        return (
            (pull - _C_ops.mean(pull, [last], True) - unit * along) * inverse,
            (grad * unit).sum(rows),
            grad.sum(rows),
        )

    return with_gradient(lambda *operands: _C_ops.layer_norm(*operands, eps, last), backward, x, weight, bias)


def layer_norm(
    input: Tensor, normalized_shape: Ints, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    x = _widened(input, "layer_norm")
    shape = _trailing_shape(x, normalized_shape)
    weight, bias = _operand(weight, x, shape, "weight"), _operand(bias, x, shape, "bias")
    # A GPU keeps Paddle's own fused kernel.
    if _fused_norm.fits(x) and on_cpu(x):
        return cast(_fused_norm.normalize(x, weight, bias, (math.prod(shape), 1, 1), eps), input.dtype)
    first = x.ndim - len(shape)
    if (
        first == 0
        or len(shape) > 1
        or eps > _LARGEST_KERNEL_EPS
        or x.dtype is paddle.float64
        or 0 in x.shape
        or x.shape[-1] == -1
    ):
        output = _standardize(x, list(range(first, x.ndim)), eps)
    elif exporting() and (weight is None or weight.stop_gradient):
        output = _C_ops.layer_norm(x, None, None, eps, first)
    else:
        weight = rt.ones(shape, dtype=x.dtype, device=x.device) if weight is None else weight
        return cast(_layer_norm_rows(x, weight, rt.zeros_like(weight) if bias is None else bias, eps), input.dtype)
    if weight is not None:
        output = output * weight
    return cast(output if bias is None else output + bias, input.dtype)


def rms_norm(input: Tensor, normalized_shape: Ints, weight: Tensor | None = None, eps: float | None = None) -> Tensor:
    x = input if rt.is_complex(input) else _widened(input, "rms_norm")
    shape = _trailing_shape(x, normalized_shape)
    if eps is None:
        eps = rt.finfo(x.dtype).eps
    output = x * rt.rsqrt(rt.mean(x * x, list(range(x.ndim - len(shape), x.ndim)), True) + eps)
    if weight is not None:
        if list(weight.shape) != shape:
            raise RuntimeError(f"Expected weight of shape {shape}, but got {list(weight.shape)}")
        output = output * weight
    return cast(output, input.dtype)


def channel_sums(x: Tensor, before: int, after: int) -> Tensor:
    """For each channel, the sum over it and so many of its neighbours on either side."""
    channels, padded = x.shape[1], pad(x, [0, 0] * (x.ndim - 2) + [before, after])
    return sum((padded[:, start + 1 : start + 1 + channels] for start in range(before + after)), padded[:, :channels])


@rounded_once
def _channel_means(x: Tensor, size: int) -> Tensor:
    total = channel_sums(x, size // 2, (size - 1) // 2)
    return total / size if rt.is_floating_point(x) else rt.div(total, size, rounding_mode="trunc")


def local_response_norm(input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> Tensor:
    if input.ndim < 3:
        raise ValueError(f"Expected 3D or higher dimensionality input (got {input.ndim} dimensions)")
    if 0 in input.shape:
        return input
    # Above three dimensions torch averages with `avg_pool3d`, which autocast runs in float32.
    average = _channel_means if input.ndim == 3 else autocast.full_precision(_channel_means)
    return input / (average(input * input, size) * alpha + k) ** beta


def cross_map_response_norm(input: Tensor, size: int, alpha: float, beta: float, k: float) -> Tensor:
    """In torch the first channel never leaves the window, and the gradient's window is one channel early."""
    reach = (size - 1) // 2

    def scale(x: Tensor) -> Tensor:
        squares = x * x
        first = squares[:, :1]
        return (channel_sums(pad(squares[:, 1:], [0, 0, 0, 0, 1, 0]), reach, reach) + first) * (alpha / size) + k

    def backward(grad: Tensor, x: Tensor) -> Tensor:
        divisor, before = scale(x), (size + 1) // 2
        direct = grad * divisor**-beta
        return direct - x * channel_sums(direct * x / divisor, before, size - 1 - before) * (2 * alpha * beta / size)

    return with_gradient(lambda x: x * scale(x) ** -beta, backward, input)
