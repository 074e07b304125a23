"""Quantized tensors, held as an integer tensor and its grid.

Paddle refuses an object of this class with an exception, so whatever is not implemented here is loud. A function such
as `transpose` whose first operand is quantized goes to the method of its name.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import Any, Callable

import paddle

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, is_tensor
from paddlify_rt._core.tensors import Quantized
from paddlify_rt._ops import printing
from paddlify_rt._ops import quantized_types as types
from paddlify_rt._ops.quantized_grids import Grid


class QuantizedTensor(Quantized):
    __array_ufunc__ = None
    is_quantized = is_leaf = True
    is_sparse = requires_grad = False
    grad = grad_fn = None

    def __init__(self, levels: Tensor, grid: Grid) -> None:
        self._levels, self._grid = levels, grid

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{name!r} is not implemented for quantized tensors; call dequantize() first")

    def __repr__(self) -> str:
        scale, zero_point, axis = self._grid
        remarks = [f"size={tuple(self.shape)}", f"dtype={self.dtype}", f"quantization_scheme={self.qscheme()}"]
        remarks += [f"scale={scale!s}", f"zero_point={zero_point!s}"] + [f"axis={axis}"] * (axis is not None)
        return printing.text_of(self.dequantize(), remarks)

    dtype = property(lambda self: types.BY_STORAGE[self._levels.dtype])
    shape = property(lambda self: self._levels.size())
    data = property(lambda self: self.detach())
    T = property(lambda self: self._moved(lambda levels: levels.T))

    def dequantize(self) -> Tensor:
        return self._grid.values_of(self._levels)

    def int_repr(self) -> Tensor:
        return self._levels.clone()

    def qscheme(self) -> types.qscheme:
        return self._grid.scheme

    def _grid_if(self, per_channel: bool) -> Grid:
        if per_channel == (self._grid.axis is None):
            raise RuntimeError(f"this needs a tensor that is quantized per {'channel' if per_channel else 'tensor'}")
        return self._grid

    def q_scale(self) -> float:
        return self._grid_if(per_channel=False).scale

    def q_zero_point(self) -> int:
        return self._grid_if(per_channel=False).zero_point

    def q_per_channel_scales(self) -> Tensor:
        return self._grid_if(per_channel=True).scale

    def q_per_channel_zero_points(self) -> Tensor:
        return self._grid_if(per_channel=True).zero_point

    def q_per_channel_axis(self) -> int | None:
        return self._grid_if(per_channel=True).axis

    def type(self) -> str:
        prefix = {types.qint8: "QInt8", types.quint8: "QUInt8", types.qint32: "QInt32"}[self.dtype]
        return f"torch.quantized.{prefix}Tensor"

    def to(self, *args: Any, **kwargs: Any) -> QuantizedTensor:
        levels = self._levels.to(*args, **kwargs)
        if levels.dtype is not self._levels.dtype:
            raise RuntimeError("a quantized tensor cannot be cast; call dequantize() or int_repr()")
        parts: tuple[Any, ...] = self._grid
        grid = Grid(*(part.to(levels.device) if is_tensor(part) else part for part in parts))
        return self if levels is self._levels else QuantizedTensor(levels, grid)

    def cpu(self) -> QuantizedTensor:
        return self.to("cpu")

    def __deepcopy__(self, memo: dict[int, Any]) -> QuantizedTensor:
        return QuantizedTensor(self._levels.clone(), copy.deepcopy(self._grid, memo))

    def _moved(self, move: Callable[[Tensor], Any]) -> Any:
        """The result of an operation that only picks or rearranges cells."""
        grid, moved = self._grid_if(per_channel=False), move(self._levels)
        if is_tensor(moved):
            return QuantizedTensor(moved, grid)
        if hasattr(moved, "indices"):
            return type(moved)(QuantizedTensor(moved.values, grid), moved.indices)
        return tuple(QuantizedTensor(part, grid) for part in moved)

    def _levels_for(self, values: Any) -> Tensor:
        real = values.dequantize() if isinstance(values, Quantized) else values  # type: ignore[attr-defined]
        real = rt.as_tensor(real, dtype=paddle.float32, device=self.device)
        return self._grid_if(per_channel=False).levels_of(real, self._levels.dtype)

    def __getitem__(self, index: Any) -> QuantizedTensor:
        scales, zero_points, axis = self._grid
        if axis is None:
            return self._moved(lambda levels: levels[index])
        items = index if isinstance(index, tuple) else (index,)
        if not all(isinstance(item, (int, slice)) for item in items):
            raise UnsupportedError("a tensor that is quantized per channel is indexed by integers and slices only")
        levels, channels = self._levels[index], items[axis] if axis < len(items) else slice(None)
        scales, zero_points = scales[channels], zero_points[channels]
        if scales.numel() > 1 or zero_points.is_floating_point():
            remaining = axis - sum(isinstance(item, int) for item in items[:axis])
            if not isinstance(channels, int):
                return QuantizedTensor(levels, Grid(scales, zero_points, remaining))
            raise UnsupportedError("one channel with a floating-point zero point cannot stand alone; use a slice")
        return QuantizedTensor(levels, Grid(scales.item(), zero_points.item()))

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(value, QuantizedTensor) and (value.dtype, value._grid_if(False)) != (self.dtype, self._grid):
            raise UnsupportedError("the cells of a quantized tensor cannot take another scale; dequantize the value")
        self._levels[index] = self._levels_for(value)

    def copy_(self, src: Any, non_blocking: bool = False) -> QuantizedTensor:
        if not isinstance(src, QuantizedTensor):
            self._levels.copy_(self._levels_for(src))
        elif (src.dtype, src.qscheme(), src.shape) != (self.dtype, self.qscheme(), self.shape):
            raise RuntimeError("a quantized tensor is copied from one of the same dtype, scheme and shape")
        else:
            self._levels.copy_(src._levels)
            self._grid = src._grid
        return self

    def __len__(self) -> int:
        return len(self._levels)

    def __iter__(self) -> Iterator[QuantizedTensor]:
        return (self[row] for row in range(len(self)))

    def item(self) -> float:
        return self.dequantize().item()

    __float__ = item

    def __bool__(self) -> bool:
        return bool(self.item())

    def equal(self, other: Any) -> bool:
        if not isinstance(other, QuantizedTensor) or (other.dtype, other.qscheme()) != (self.dtype, self.qscheme()):
            return False
        pairs = zip((self._levels, *self._grid), (other._levels, *other._grid))
        return all(rt.equal(mine, theirs) if is_tensor(mine) else mine == theirs for mine, theirs in pairs)

    def clamp(self, min: Any = None, max: Any = None) -> QuantizedTensor:
        bounds = [None if bound is None else self._levels_for(bound) for bound in (min, max)]
        return self._moved(lambda levels: levels.clamp(*bounds))

    def relu(self, inplace: bool = False) -> QuantizedTensor:
        return self.copy_(self.clamp(0)) if inplace else self.clamp(0)

    def relu_(self) -> QuantizedTensor:
        return self.relu(inplace=True)


def _delegate(names: str, make: Callable[[str], Any]) -> None:
    for name in names.split():
        setattr(QuantizedTensor, name, make(name))


def _fact(name: str) -> property:
    return property(lambda self: getattr(self._levels, name))


def _same_cells(name: str) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: QuantizedTensor(getattr(self._levels, name)(*args, **kwargs), self._grid)


def _move(name: str) -> Callable[..., Any]:
    def method(self: QuantizedTensor, *args: Any, **kwargs: Any) -> Any:
        if name in ("max", "min", "view") and args and (is_tensor(args[0]) or isinstance(args[0], paddle.dtype)):
            raise UnsupportedError(f"this form of {name} is not implemented for quantized tensors")
        return self._moved(lambda levels: rt.bound(levels, name)(*args, **kwargs))

    return method


def _comparison(name: str) -> Callable[..., Any]:
    def method(self: QuantizedTensor, other: Any) -> Tensor:
        return getattr(self.dequantize(), name)(other.dequantize() if isinstance(other, QuantizedTensor) else other)

    return method


_delegate("device dim element_size is_contiguous is_cpu is_cuda layout nbytes ndim size stride", _fact)
_delegate("numel nelement", lambda name: lambda self: self.shape.numel())
_delegate("is_complex is_floating_point", lambda name: lambda self: False)
_delegate("clone contiguous detach", _same_cells)
_delegate(
    "chunk expand flatten flip index_select max min narrow permute repeat reshape select sort split squeeze t topk "
    "transpose unbind unsqueeze view",
    _move,
)
_delegate("eq ne lt le gt ge __eq__ __ne__ __lt__ __le__ __gt__ __ge__", _comparison)


def joined(parts: Sequence[Any], dim: int) -> QuantizedTensor:
    """`cat`, on the grid of the first part."""
    if not all(isinstance(part, QuantizedTensor) and part.dtype is parts[0].dtype for part in parts):
        raise RuntimeError("a quantized tensor joins only quantized tensors of its dtype")
    grid = parts[0]._grid_if(per_channel=False)
    levels = [
        part._levels if part._grid_if(per_channel=False) == grid else parts[0]._levels_for(part) for part in parts
    ]
    return QuantizedTensor(rt.cat(levels, dim), grid)
