"""Operations that return views: reshaping, permuting, expanding and splitting."""

from __future__ import annotations

import builtins
import itertools
import math
from collections.abc import Sequence
from typing import Any, Callable

import paddle
from paddle import _C_ops

from .._core import holomorphic, kernels, native, packing, views
from .._core.dtypes import COMPLEX, KIND, as_dtype
from .._core.dynamic_sizes import dynamic_ratio
from .._core.errors import UnsupportedError
from .._core.gradients import needs_gradient
from .._core.registry import call_site_op, derived_attribute, method, op
from .._core.sizes import Size, as_index, broadcast_sizes, rank, shape_args, sizes, wrap_dim, wrap_dims
from .._core.tensors import Eager, Tensor, Value, is_tensor
from .._core.views import make_view
from .._core.write import change_layout

__all__ = [
    "adjoint", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_shapes", "broadcast_tensors", "broadcast_to",
    "chunk", "diagonal", "dsplit", "flatten", "hsplit", "imag", "moveaxis", "movedim", "narrow", "permute", "ravel",
    "real", "reshape", "select", "split", "split_with_sizes", "squeeze", "swapaxes", "swapdims", "t", "tensor_split",
    "transpose", "unbind", "unflatten", "unsqueeze", "view_as_complex", "view_as_real", "vsplit",
]  # fmt: skip


def _in_place_too(function: Callable[..., Tensor], *aliases: str) -> Callable[..., Tensor]:
    def call(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return change_layout(self, function, *args, **kwargs)

    for name in (function.__name__, *aliases):
        method(f"{name}_")(call)
    return function


def _resolve(input: Tensor, shape: list[Any]) -> list[Any]:
    """The shape with its -1 worked out where that can be known now."""
    known = native.dims(input)
    total = math.prod(size for size in known if size != -1)
    if isinstance(input, Value):
        free = any(type(size) is int and size == -1 for size in shape)
        ratio = dynamic_ratio(input, [size for size in shape if isinstance(size, Value)]) if free else None
        if ratio is None or (total * ratio).denominator != 1:
            return shape
        total = int(total * ratio)
    fixed = [size for size in shape if type(size) is int]
    given = math.prod(size for size in fixed if size != -1)
    if -1 not in fixed and given == total and builtins.min(fixed, default=0) >= 0:
        return shape
    if fixed.count(-1) != 1 or given <= 0 or total % given:
        raise RuntimeError(f"shape {shape} is invalid for a tensor of shape {list(known)}")
    return [total // given if type(size) is int and size == -1 else size for size in shape]


def reshaped(input: Tensor, shape: list[Any]) -> Tensor:
    """A view where the strides allow one, otherwise a copy."""
    result = kernels.reshape(packing.before_reshape(input, shape), shape)
    if isinstance(input, Eager):
        is_view = result._is_shared_buffer_with(input) and (views.shares_memory(input) or len(shape) == 0)
    else:
        is_view = _keeps_order(input)
    return views.record(result, input, kernels.reshape, shape) if is_view else result


def _keeps_order(input: Tensor) -> bool:
    """Whether a value of a graph would be contiguous in torch."""
    view = views.view_of(input)
    return view is None or all(
        make is kernels.reshape or (make is native.take_basic and _is_leading(arguments[0]))
        for make, arguments in view.steps()
    )


def _is_leading(index: tuple[Any, ...]) -> bool:
    rest = list(itertools.dropwhile(lambda item: not isinstance(item, slice), index))
    whole = all(isinstance(item, slice) and item.start is None and item.stop is None for item in rest[1:])
    return whole and all(item.step in (None, 1) for item in rest)


@op
def reshape(input: Tensor, shape: Sequence[int]) -> Tensor:
    return reshaped(input, _resolve(input, shape_args((shape,))))


@method("reshape")
def _reshape(self: Tensor, *sizes_: Any, shape: Any = None) -> Tensor:
    wanted = shape_args(sizes_ if shape is None else (shape,))
    if 0 in [size for size in wanted if type(size) is int] and 0 not in native.dims(self):
        # No torch program can mean this; in Paddle a 0 keeps that size.
        wanted = [sizes(self)[axis] if type(size) is int and size == 0 else size for axis, size in enumerate(wanted)]
    return reshaped(self, _resolve(self, wanted))


def _reinterpret(input: Tensor, dtype: Any) -> Tensor:
    if rank(input) == 0:
        return kernels.reshape(_reinterpret(kernels.reshape(input, [1]), dtype), [])
    if isinstance(input, Eager) and 0 in (shape := native.dims(input)):
        # Paddle gives an empty tensor strides that it then refuses.
        return input.new_empty([*shape[:-1], shape[-1] * input.dtype.itemsize // dtype.itemsize], dtype=dtype)
    return _C_ops.view_dtype(native.detach(input), dtype)


@method("view")
def _view(self: Tensor, *sizes_: Any, size: Any = None, dtype: Any = None) -> Tensor:
    if len(sizes_) == 1 and isinstance(sizes_[0], (paddle.dtype, str)):
        dtype = sizes_[0]
    if dtype is not None:
        return self if as_dtype(dtype) is self.dtype else make_view(self, _reinterpret, as_dtype(dtype))
    wanted = _resolve(self, shape_args(sizes_ if size is None else (size,)))
    result = reshaped(self, wanted)
    if views.view_of(result) is None and (isinstance(self, Value) or not views.shares_memory(self)):
        views.record(result, self, kernels.reshape, wanted)
    return result


@method("view_as")
def _view_as(self: Tensor, other: Tensor) -> Tensor:
    return _view(self, sizes(other))


@method("reshape_as")
def _reshape_as(self: Tensor, other: Tensor) -> Tensor:
    return reshape(self, sizes(other))


@op(method=True)
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    shape = sizes(input)
    first, last = wrap_dim(start_dim, len(shape)), wrap_dim(end_dim, len(shape))
    if first > last:
        raise RuntimeError("flatten needs start_dim to come before end_dim")
    if first == last and shape:
        return input
    merged = math.prod(shape[first : last + 1])
    return reshaped(input, [*shape[:first], merged, *shape[last + 1 :]])


@op(method=True)
def ravel(input: Tensor) -> Tensor:
    return flatten(input.contiguous())


@op(method=True)
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    shape, parts = list(input.size()), shape_args((sizes,))
    axis = wrap_dim(dim, len(shape))
    free = [place for place, part in enumerate(parts) if type(part) is int and part == -1]
    if free:
        parts[free[0]] = shape[axis] // math.prod(parts[: free[0]] + parts[free[0] + 1 :])
    total = math.prod(parts)
    if type(total) is int and type(shape[axis]) is int and total != shape[axis]:
        raise RuntimeError(f"sizes {list(sizes)} do not multiply up to {shape[axis]}")
    return make_view(input, kernels.reshape, [*shape[:axis], *parts, *shape[axis + 1 :]])


def _squeezed(input: Tensor, axes: list[int]) -> Tensor:
    return _C_ops.squeeze(input, axes) if axes else kernels.reshape(input, sizes(input))


@_in_place_too
@op
def squeeze(input: Tensor, dim: Any = None) -> Tensor:
    known = native.dims(input)
    axes = [] if dim in ((), []) else wrap_dims(dim, len(known))
    if dim is not None and any(known[axis] == -1 for axis in axes):
        # A graph has one rank: a dynamic axis named on purpose is taken to be 1, which the reshape checks.
        return make_view(
            input,
            kernels.reshape,
            [size for axis, size in enumerate(sizes(input)) if axis not in axes or known[axis] > 1],
        )
    return make_view(input, _squeezed, [axis for axis in axes if known[axis] == 1])


@method("squeeze")
def _squeeze(self: Tensor, *dims: Any, dim: Any = None) -> Tensor:
    return squeeze(self, dims[0] if len(dims) == 1 else dims or dim)


@_in_place_too
@op(method=True)
def unsqueeze(input: Tensor, dim: Any) -> Tensor:
    axes = list(dim) if isinstance(dim, (list, tuple)) else [wrap_dim(dim, rank(input) + 1)]
    return make_view(input, _C_ops.unsqueeze, axes)


@op
def permute(input: Tensor, dims: Sequence[int]) -> Tensor:
    ndim = rank(input)
    order = [wrap_dim(dim, ndim) for dim in dims]
    if sorted(order) != list(range(ndim)):
        raise RuntimeError(f"{list(dims)} is no permutation of the {ndim} dimensions")
    return make_view(packing.before_permuting(input), kernels.permute, order)


@method("permute")
def _permute(self: Tensor, *order: Any, dims: Any = None) -> Tensor:
    return permute(self, shape_args(order) if dims is None else dims)


@op(method=True, aliases=("swapdims",))
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    order = list(range(rank(input)))
    first, second = wrap_dim(dim0, len(order)), wrap_dim(dim1, len(order))
    if order:
        order[first], order[second] = second, first
    return make_view(packing.before_permuting(input), kernels.permute, order)


swapdims = _in_place_too(transpose, "swapdims")


@_in_place_too
@op(method=True)
def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    return transpose(input, axis0, axis1)


@_in_place_too
@op(method=True)
def t(input: Tensor) -> Tensor:
    if rank(input) > 2:
        raise RuntimeError(f"t() needs a tensor of at most 2 dimensions, not {rank(input)}")
    return transpose(input, 0, -1)


def _matrix_transpose(input: Tensor) -> Tensor:
    return transpose(input, -2 if rank(input) else -1, -1)


@op(method=True)
def adjoint(input: Tensor) -> Tensor:
    return _matrix_transpose(input).conj()


derived_attribute("T", lambda self: permute(self, range(rank(self))[::-1]))
derived_attribute("H", lambda self: t(self).conj())
derived_attribute("mT", _matrix_transpose)
derived_attribute("mH", adjoint)


@op(method=True, aliases=("moveaxis",))
def movedim(input: Tensor, source: Any, destination: Any) -> Tensor:
    ndim = rank(input)
    sources, places = ([wrap_dim(dim, ndim) for dim in shape_args((dims,))] for dims in (source, destination))
    order = [axis for axis in range(ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources)):
        order.insert(place, axis)
    return permute(input, order[:ndim])


moveaxis = movedim


@op(method=True)
def broadcast_to(input: Tensor, size: Sequence[int]) -> Tensor:
    own, wanted = sizes(input), shape_args((size,))
    added = len(wanted) - len(own)
    keeps = [type(size) is int and size == -1 for size in wanted]
    if added < 0 or builtins.any(keeps[:added]):
        raise RuntimeError(f"a tensor of shape {list(own)} cannot be expanded to {wanted}")
    wanted = [own[axis - added] if keeps[axis] else size for axis, size in enumerate(wanted)]
    if isinstance(input, Eager) and wanted == [1] * added + list(own):
        return make_view(input, kernels.reshape, wanted)
    return make_view(input, kernels.broadcast, wanted, shares=False)


@method("expand")
def _expand(self: Tensor, *sizes_: Any, size: Any = None, implicit: bool = False) -> Tensor:
    return broadcast_to(self, shape_args(sizes_) if size is None else size)


@method("expand_as")
def _expand_as(self: Tensor, other: Tensor) -> Tensor:
    return broadcast_to(self, sizes(other))


def broadcast_shapes(*shapes: Any) -> Size:
    return Size(broadcast_sizes(*((shape,) if isinstance(shape, int) else shape for shape in shapes)))


@op
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    shape = broadcast_sizes(*map(sizes, tensors))
    return tuple(broadcast_to(tensor, shape) for tensor in tensors)


def _at_least(ndim: int) -> Any:
    def raised(tensor: Tensor) -> Tensor:
        while rank(tensor) < ndim:
            tensor = unsqueeze(tensor, -1 if rank(tensor) == 2 else 0)
        return tensor

    def function(*tensors: Any) -> Any:
        if len(tensors) == 1:
            return raised(tensors[0]) if is_tensor(tensors[0]) else tuple(map(raised, tensors[0]))
        return tuple(map(raised, tensors))

    return op(function, name=f"atleast_{ndim}d")


atleast_1d, atleast_2d, atleast_3d = map(_at_least, (1, 2, 3))


def along(input: Tensor, axis: int, item: Any) -> Tensor:
    """The view for one integer or slice, already in range, on one axis."""
    return make_view(input, native.take_basic, (*[slice(None)] * axis, item), shares=rank(input) <= 6)


def _axis_and_size(input: Tensor, dim: int) -> tuple[int, Any]:
    if rank(input) == 0:
        raise RuntimeError("a 0-d tensor has no dimension to take apart")
    axis = wrap_dim(dim, rank(input))
    return axis, sizes(input)[axis]


@op(method=True)
def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    axis, size = _axis_and_size(input, dim)
    start, length = as_index(start), as_index(length)
    if type(start) is int and start < 0:
        start += size
    if all(type(item) is int for item in (start, length, size)) and not 0 <= start <= start + length <= size:
        raise RuntimeError(f"narrow: {length} elements from {start} do not fit in a dimension of size {size}")
    return along(input, axis, slice(start, start + length))


@op(method=True)
def select(input: Tensor, dim: int, index: int) -> Tensor:
    axis, _ = _axis_and_size(input, dim)
    return input[(*[slice(None)] * axis, as_index(index))]


def _static_size(size: Any, name: str) -> int:
    if isinstance(size, Value):
        raise UnsupportedError(f"{name} along a dynamic axis cannot be exported: the number of pieces is not fixed")
    return int(size)


@op(method=True)
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    axis, size = _axis_and_size(input, dim)
    count = _static_size(size, "unbind")
    if isinstance(input, Value) or 0 in native.dims(input):
        return tuple(along(input, axis, place) for place in range(count))
    # One operation for all pieces, so that the backward pass does not build a whole tensor for each.
    prefix = [slice(None)] * axis
    pieces = _C_ops.unbind(input, axis)
    return tuple(views.record(piece, input, native.take_basic, (*prefix, place)) for place, piece in enumerate(pieces))


def _divides_for_autograd(input: Tensor, count: int) -> bool:
    if count < 2 or not isinstance(input, Eager) or not needs_gradient(input) or native.is_leaf(views.root_of(input)):
        return False
    return input.dtype in (paddle.float32, paddle.float64) and rank(input) <= 6 and 0 not in native.dims(input)


def _as_views(copies: Sequence[Tensor], input: Tensor, axis: int, parts: Sequence[Any]) -> tuple[Tensor, ...]:
    """Views with the history of `copies`: one node that joins their gradients, where each slice would fill a whole."""
    memory = native.detach(input)
    for copy, part in zip(copies, parts):
        index = (*[slice(None)] * axis, part)
        copy._set_impl(native.take_basic(memory, index))
        views.record(copy, input, native.take_basic, index)
    return tuple(copies)


def _pieces(input: Tensor, axis: int, bounds: Sequence[Any]) -> tuple[Tensor, ...]:
    parts = [slice(start, stop) for start, stop in zip(bounds, bounds[1:])]
    if _divides_for_autograd(input, len(parts)):
        lengths = [part.stop - part.start for part in parts]
        if builtins.min(lengths) > 0 and sum(lengths) == native.dims(input)[axis]:
            return _as_views(_C_ops.split(input, lengths, axis), input, axis, parts)
    return tuple(along(input, axis, part) for part in parts)


@op(method=True)
def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    axis, size = _axis_and_size(input, dim)
    lengths = shape_args((split_sizes,))
    bounds = [0, *itertools.accumulate(lengths)]
    if type(size) is int and type(bounds[-1]) is int and (bounds[-1] != size or builtins.min(lengths, default=0) < 0):
        raise RuntimeError(f"the split sizes {lengths} do not add up to {size}")
    return _pieces(input, axis, bounds)


@call_site_op
def split(
    tensor: Tensor, split_size_or_sections: Any = None, dim: int = 0, *, split_size: Any = None
) -> tuple[Tensor, ...]:
    step = split_size_or_sections if split_size is None else split_size
    if isinstance(step, (list, tuple)) or getattr(step, "ndim", 0) == 1:
        return split_with_sizes(tensor, step, dim)
    axis, size = _axis_and_size(tensor, dim)
    size, step = _static_size(size, "split"), _static_size(as_index(step), "split")
    if step < 0 or (step == 0 and size):
        raise RuntimeError(f"the split size must be positive, not {step}")
    return _pieces(tensor, axis, [*range(0, size or 1, step or 1), size])


@op(method=True)
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    axis, size = _axis_and_size(input, dim)
    if chunks <= 0:
        raise RuntimeError(f"the number of chunks must be positive, not {chunks}")
    if isinstance(size, Value):
        # Paddle's split refuses, when the graph runs, a size that does not divide evenly.
        return tuple(paddle.split(input, chunks, axis))
    return _pieces(input, axis, [0] * (chunks + 1)) if size == 0 else split(input, -(-size // chunks), axis)


def _given(*spellings: Any) -> Any:
    for item in spellings:
        if item is not None:
            return item
    raise TypeError("a split needs a number of sections or a list of indices")


@op(method=True)
def tensor_split(
    input: Tensor,
    indices_or_sections: Any = None,
    dim: int = 0,
    *,
    sections: Any = None,
    indices: Any = None,
    tensor_indices_or_sections: Tensor = None,
) -> tuple[Tensor, ...]:
    how = _given(indices_or_sections, sections, indices, tensor_indices_or_sections)
    axis, size = _axis_and_size(input, dim)
    if isinstance(how, (list, tuple)) or getattr(how, "ndim", 0) == 1:
        bounds = [0, *shape_args((how,)), size]
    else:
        count = as_index(how)
        each, extra = divmod(_static_size(size, "tensor_split"), count)
        bounds = [place * each + builtins.min(place, extra) for place in range(count + 1)]
    return tuple(input[(*[slice(None)] * axis, slice(start, stop))] for start, stop in zip(bounds, bounds[1:]))


def _even_split(name: str, axis: int) -> Any:
    def function(
        input: Tensor, indices_or_sections: Any = None, *, sections: Any = None, indices: Any = None
    ) -> tuple[Tensor, ...]:
        indices_or_sections = _given(indices_or_sections, sections, indices)
        dim = 0 if axis == 1 and rank(input) == 1 else axis
        if isinstance(indices_or_sections, int) and sizes(input)[dim] % indices_or_sections:
            raise RuntimeError(
                f"{name}: a size of {sizes(input)[dim]} does not divide into {indices_or_sections} parts"
            )
        return tensor_split(input, indices_or_sections, dim)

    return op(function, name=name, method=True)


vsplit, hsplit, dsplit = _even_split("vsplit", 0), _even_split("hsplit", 1), _even_split("dsplit", 2)


@op(method=True)
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    first, second = wrap_dim(dim1, rank(input)), wrap_dim(dim2, rank(input))
    if first == second:
        raise RuntimeError("the two dimensions of a diagonal must differ")
    return make_view(input, kernels.spaced_view, _C_ops.diagonal, offset, first, second)


@op
def view_as_real(input: Tensor) -> Tensor:
    return make_view(input, _C_ops.as_real, shares=isinstance(input, Value) or native.is_contiguous(input))


@op
def view_as_complex(input: Tensor) -> Tensor:
    if native.dims(input)[-1:] != [2]:
        raise RuntimeError("view_as_complex needs a last dimension of size 2")
    if isinstance(input, Eager) and not native.is_contiguous(input):
        return make_view(input, lambda pairs: _C_ops.as_complex(native.contiguous(pairs)), shares=False)
    return make_view(input, _C_ops.as_complex)


@op
def real(input: Tensor) -> Tensor:
    return make_view(input, holomorphic.real) if KIND[input.dtype] == COMPLEX else input


@op
def imag(input: Tensor) -> Tensor:
    if KIND[input.dtype] != COMPLEX:
        raise RuntimeError("a real tensor has no imaginary part")
    return make_view(input, holomorphic.imag)
