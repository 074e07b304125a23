"""Convolution and transposed convolution layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from paddlify_rt._core import Tensor

from .. import functional as F
from ..functional._common import Ints
from ..functional._conv import same_padding
from ._building import describe, new_parameter, reset_uniform
from .module import Module
from .utils import _pair, _single, _triple

__all__ = [
    "Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d", "_ConvNd",
    "_ConvTransposeNd",
]  # fmt: skip


def _check_settings(in_channels: int, out_channels: int, groups: int, padding_mode: str, transposed: bool) -> None:
    if groups <= 0:
        raise ValueError("groups must be a positive integer")
    for name, channels in (("in_channels", in_channels), ("out_channels", out_channels)):
        if channels % groups:
            raise ValueError(f"{name} must be divisible by groups")
    modes = ("zeros",) if transposed else ("zeros", "reflect", "replicate", "circular")
    if padding_mode not in modes:
        raise ValueError(f"padding_mode must be one of {modes}, but got '{padding_mode}'")


def _edge_amounts(padding: Any, kernel_size: Sequence[int], stride: Sequence[int], dilation: Sequence[int]) -> Any:
    """`padding` in the form that `F.pad` takes."""
    if not isinstance(padding, str):
        return tuple(amount for amount in padding[::-1] for _ in range(2))
    if padding == "valid":
        return [0, 0] * len(kernel_size)
    if padding != "same":
        raise ValueError(f"Invalid padding string '{padding}', should be 'same' or 'valid'")
    if max(stride) > 1:
        raise ValueError("padding='same' is not supported for strided convolutions")
    return [amount for pair in same_padding(kernel_size, dilation)[::-1] for amount in pair]


def _padded_conv(
    layer: _ConvNd, conv: Callable[..., Tensor], input: Tensor, weight: Tensor, bias: Tensor | None
) -> Tensor:
    padding = layer.padding
    if layer.padding_mode != "zeros":
        input, padding = F.pad(input, layer._reversed_padding_repeated_twice, layer.padding_mode), 0
    return conv(input, weight, bias, layer.stride, padding, layer.dilation, layer.groups)


class _ConvNd(Module):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: Any,
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = kernel_size
        self.stride = stride
        self.padding = padding
        self.dilation = dilation
        self.transposed = transposed
        self.output_padding = output_padding
        self.groups = groups
        self.padding_mode = padding_mode
        _check_settings(in_channels, out_channels, groups, padding_mode, transposed)
        self._reversed_padding_repeated_twice = _edge_amounts(padding, kernel_size, stride, dilation)
        whole, grouped = (in_channels, out_channels) if transposed else (out_channels, in_channels)
        self.weight = new_parameter((whole, grouped // groups, *kernel_size), device, dtype)
        self.register_parameter("bias", new_parameter((out_channels,), device, dtype, bias))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_uniform(self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        raise NotImplementedError

    def extra_repr(self) -> str:
        defaults = {"padding": 0, "dilation": 1, "output_padding": 0}
        changed = [
            name for name, usual in defaults.items() if getattr(self, name) != (usual,) * len(getattr(self, name))
        ]
        if self.groups != 1:
            changed.append("groups")
        text = f"{self.in_channels}, {self.out_channels}, " + describe(self, "kernel_size", "stride", *changed)
        if self.bias is None:
            text += ", bias=False"
        return text if self.padding_mode == "zeros" else f"{text}, padding_mode={self.padding_mode}"


class Conv1d(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        amounts = padding if isinstance(padding, str) else _single(padding)
        geometry = _single(kernel_size), _single(stride), amounts, _single(dilation)
        super().__init__(
            in_channels, out_channels, *geometry, False, _single(0), groups, bias, padding_mode, device, dtype
        )

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return _padded_conv(self, F.conv1d, input, weight, bias)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv2d(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        amounts = padding if isinstance(padding, str) else _pair(padding)
        geometry = _pair(kernel_size), _pair(stride), amounts, _pair(dilation)
        super().__init__(
            in_channels, out_channels, *geometry, False, _pair(0), groups, bias, padding_mode, device, dtype
        )

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return _padded_conv(self, F.conv2d, input, weight, bias)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class Conv3d(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        amounts = padding if isinstance(padding, str) else _triple(padding)
        geometry = _triple(kernel_size), _triple(stride), amounts, _triple(dilation)
        super().__init__(
            in_channels, out_channels, *geometry, False, _triple(0), groups, bias, padding_mode, device, dtype
        )

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return _padded_conv(self, F.conv3d, input, weight, bias)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class _ConvTransposeNd(_ConvNd):
    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Sequence[int],
        kernel_size: Sequence[int],
        num_spatial_dims: int,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        if output_size is None:
            return _single(self.output_padding)
        if len(output_size) not in (num_spatial_dims, input.ndim):
            raise ValueError(
                f"output_size must have {num_spatial_dims} or {input.ndim} elements, got {len(output_size)}"
            )
        extra = []
        for axis in range(-num_spatial_dims, 0):
            reach = (dilation[axis] if dilation else 1) * (kernel_size[axis] - 1)
            smallest = (input.shape[axis] - 1) * stride[axis] - 2 * padding[axis] + reach + 1
            if not smallest <= output_size[axis] < smallest + stride[axis]:
                raise ValueError(f"an input of size {list(input.shape)} cannot give size {list(output_size)}")
            extra.append(output_size[axis] - smallest)
        return extra


def _transposed_conv(
    layer: _ConvTransposeNd, conv: Callable[..., Tensor], rank: int, input: Tensor, output_size: Sequence[int] | None
) -> Tensor:
    if layer.padding_mode != "zeros":
        raise ValueError("Only the 'zeros' padding mode is supported for transposed convolutions")
    stride, padding, dilation = layer.stride, layer.padding, layer.dilation
    extra = layer._output_padding(input, output_size, stride, padding, layer.kernel_size, rank, dilation)
    return conv(input, layer.weight, layer.bias, stride, padding, extra, layer.groups, dilation)


class ConvTranspose1d(_ConvTransposeNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Ints = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        geometry = _single(kernel_size), _single(stride), _single(padding), _single(dilation)
        extra = _single(output_padding)
        super().__init__(in_channels, out_channels, *geometry, True, extra, groups, bias, padding_mode, device, dtype)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        return _transposed_conv(self, F.conv_transpose1d, 1, input, output_size)


class ConvTranspose2d(_ConvTransposeNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Ints = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        geometry = _pair(kernel_size), _pair(stride), _pair(padding), _pair(dilation)
        extra = _pair(output_padding)
        super().__init__(in_channels, out_channels, *geometry, True, extra, groups, bias, padding_mode, device, dtype)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        return _transposed_conv(self, F.conv_transpose2d, 2, input, output_size)


class ConvTranspose3d(_ConvTransposeNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Ints,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Ints = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        geometry = _triple(kernel_size), _triple(stride), _triple(padding), _triple(dilation)
        extra = _triple(output_padding)
        super().__init__(in_channels, out_channels, *geometry, True, extra, groups, bias, padding_mode, device, dtype)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        return _transposed_conv(self, F.conv_transpose3d, 3, input, output_size)
