"""The lazy forms of the linear, convolution and normalisation layers."""

from __future__ import annotations

from typing import Any

from paddlify_rt._core import Tensor
from paddlify_rt.nn.parameter import UninitializedBuffer, UninitializedParameter, is_lazy

from .batchnorm import BatchNorm1d, BatchNorm2d, BatchNorm3d
from .conv import Conv1d, Conv2d, Conv3d, ConvTranspose1d, ConvTranspose2d, ConvTranspose3d
from .instancenorm import InstanceNorm1d, InstanceNorm2d, InstanceNorm3d
from .lazy import LazyModuleMixin
from .linear import Linear

__all__ = [
    "LazyBatchNorm1d", "LazyBatchNorm2d", "LazyBatchNorm3d", "LazyConv1d", "LazyConv2d", "LazyConv3d",
    "LazyConvTranspose1d", "LazyConvTranspose2d", "LazyConvTranspose3d", "LazyInstanceNorm1d", "LazyInstanceNorm2d",
    "LazyInstanceNorm3d", "LazyLinear",
]  # fmt: skip


class _LazyLayer(LazyModuleMixin):
    """Builds the layer for an input size of 0, then swaps placeholders in for its tensors."""

    _size_attribute: str

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, *args, **kwargs)
        for name, parameter in self._parameters.items():
            if parameter is not None:
                self._parameters[name] = UninitializedParameter(device=parameter.device, dtype=parameter.dtype)
        for name, buffer in self._buffers.items():
            if buffer is not None and buffer.ndim:
                self._buffers[name] = UninitializedBuffer(device=buffer.device, dtype=buffer.dtype)

    def reset_parameters(self: Any) -> None:
        if getattr(self, self._size_attribute) and not self.has_uninitialized_params():
            self.cls_to_become.reset_parameters(self)

    def initialize_parameters(self: Any, input: Tensor, *args: Any, **kwargs: Any) -> None:
        size = self._input_size(input)
        setattr(self, self._size_attribute, size)
        if self.has_uninitialized_params():
            for name, tensor in {**self._parameters, **self._buffers}.items():
                if is_lazy(tensor):
                    tensor.materialize(self._shape_of(name, size))
            self.reset_parameters()


class LazyLinear(_LazyLayer, Linear):
    cls_to_become = Linear
    _size_attribute = "in_features"

    def _input_size(self, input: Tensor) -> int:
        return input.shape[-1]

    def _shape_of(self, name: str, size: int) -> list[int]:
        return [self.out_features, size] if name == "weight" else [self.out_features]


class _LazyConv(_LazyLayer):
    _size_attribute = "in_channels"

    def _input_size(self: Any, input: Tensor) -> int:
        spatial = len(self.kernel_size)
        if input.ndim not in (spatial + 1, spatial + 2):
            raise RuntimeError(f"{type(self).__name__} needs {spatial + 1}-D or {spatial + 2}-D input")
        return input.shape[-spatial - 1]

    def _shape_of(self: Any, name: str, size: int) -> list[int]:
        if size % self.groups:
            raise ValueError("in_channels must be divisible by groups")
        first, second = (size, self.out_channels) if self.transposed else (self.out_channels, size)
        return [first, second // self.groups, *self.kernel_size] if name == "weight" else [self.out_channels]


class _LazyNorm(_LazyLayer):
    _size_attribute = "num_features"

    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(eps, momentum, affine, track_running_stats, *args, **kwargs)

    def _input_size(self, input: Tensor) -> int:
        return input.shape[1]

    def _shape_of(self, name: str, size: int) -> list[int]:
        return [size]


class LazyConv1d(_LazyConv, Conv1d):
    cls_to_become = Conv1d


class LazyConv2d(_LazyConv, Conv2d):
    cls_to_become = Conv2d


class LazyConv3d(_LazyConv, Conv3d):
    cls_to_become = Conv3d


class LazyConvTranspose1d(_LazyConv, ConvTranspose1d):
    cls_to_become = ConvTranspose1d


class LazyConvTranspose2d(_LazyConv, ConvTranspose2d):
    cls_to_become = ConvTranspose2d


class LazyConvTranspose3d(_LazyConv, ConvTranspose3d):
    cls_to_become = ConvTranspose3d


class LazyBatchNorm1d(_LazyNorm, BatchNorm1d):
    cls_to_become = BatchNorm1d


class LazyBatchNorm2d(_LazyNorm, BatchNorm2d):
    cls_to_become = BatchNorm2d


class LazyBatchNorm3d(_LazyNorm, BatchNorm3d):
    cls_to_become = BatchNorm3d


class LazyInstanceNorm1d(_LazyNorm, InstanceNorm1d):
    cls_to_become = InstanceNorm1d


class LazyInstanceNorm2d(_LazyNorm, InstanceNorm2d):
    cls_to_become = InstanceNorm2d


class LazyInstanceNorm3d(_LazyNorm, InstanceNorm3d):
    cls_to_become = InstanceNorm3d
