"""The ATen operations that Python spells differently, or does not expose, written with those that it does."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import paddlify_rt as rt

from .._core.errors import UnsupportedError
from .._core.registry import in_place
from .._core.tensors import Tensor, is_tensor
from ..nn import functional
from ..nn.utils.rnn import pad_sequence

Function = Callable[..., Any]
FORMS: dict[str, Function] = {}
# Methods that the runtime leaves as Paddle has them, or that only its sparse tensors have.
PLAIN_METHODS = {"item", "retain_grad", "pin_memory", "indices", "values", "coalesce", "is_coalesced", "sparse_dim"}
PLAIN_METHODS |= {
    "crow_indices",
    "col_indices",
    "ccol_indices",
    "row_indices",
    "dense_dim",
    "_indices",
    "_values",
    "_nnz",
}
# Python's function of the same name does something else.
FALSE_FRIENDS = frozenset(("resize", "resize_as"))
LOSSES = {
    "cross_entropy_loss": functional.cross_entropy,
    "nll_loss_nd": functional.nll_loss,
    "nll_loss2d": functional.nll_loss,
}
# With `out`, these take their dtype from it.
TYPED_BY_OUT = {"arange", "range", "linspace", "logspace", "zeros", "ones", "full", "empty", "eye"}
TYPED_BY_OUT |= {"rand", "randn", "randint", "randperm", "sum", "prod", "cumsum", "cumprod"}


def method(name: str) -> Function:
    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(self, name)(*args, **kwargs)

    return call


def form(function: Function) -> Function:
    FORMS[function.__name__[1:]] = function
    return function


@form
def _slice(self: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1) -> Tensor:
    axis = range(self.dim())[dim]
    if step <= 0:
        raise RuntimeError("slice step must be positive")
    return self[(*[slice(None)] * axis, slice(start, end, step))]


@form
def _index(self: Tensor, indices: list[Tensor | None]) -> Tensor:
    return self[tuple(slice(None) if each is None else each for each in indices)]


@form
def _get_item(self: Tensor, subscripts: list[Any]) -> Tensor:
    return self[tuple(subscripts)]


@form
def _set_item(self: Tensor, subscripts: list[Any], values: Any) -> None:
    self[tuple(subscripts)] = values


@form
def _to(self: Tensor, *target: Any, layout: Any = None, pin_memory: bool = False, **options: Any) -> Tensor:
    if options.pop("requires_grad", False) or layout not in (None, self.layout):
        raise RuntimeError("to() can change neither a tensor's layout nor whether it requires grad")
    moved = self.to(*target, **options)
    return moved.pin_memory() if pin_memory else moved


@form
def __to_copy(self: Tensor, **options: Any) -> Tensor:
    return _to(self, copy=True, **options)


@form
def _set_(self: Tensor, source: Any = None, *layout: Any, stride: Any = None) -> Tensor:
    # Paddle's own would take these, in another order.
    if layout:
        raise UnsupportedError("set_ cannot lay a tensor over another's memory with sizes of its own")
    return self.set_(source)


@form
def _alias(self: Tensor) -> Tensor:
    return self[...]


@form
def _uniform_(self: Tensor, *, to: float = 1, generator: Any = None, **lower: float) -> Tensor:
    return self.uniform_(lower.get("from", 0), to, generator=generator)


@form
def _norm(self: Tensor, p: Any = 2, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Tensor:
    return rt.linalg.vector_norm(self, 2 if p is None else p, dim or None, keepdim, dtype=dtype)


@form
def __unique2(self: Tensor, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False) -> Any:
    values, inverse, counts = rt.unique(self, sorted, True, True)
    return values, _if(return_inverse, inverse), _if(return_counts, counts)


@form
def __unique(self: Tensor, sorted: bool = True, return_inverse: bool = False) -> Any:
    return __unique2(self, sorted, return_inverse)[:2]


@form
def _unique_dim(
    self: Tensor, dim: int, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False
) -> Any:
    return rt.unique(self, sorted, True, True, dim)


@form
def _unique_consecutive(
    self: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    values, inverse, counts = rt.unique_consecutive(self, True, True, dim)
    return values, _if(return_inverse or dim is not None, inverse), _if(return_counts or dim is not None, counts)


def _if(wanted: bool, result: Tensor) -> Tensor:
    return result if wanted else result.new_empty(0)


@form
def _unflatten_dense_tensors(flat: Tensor, tensors: list[Tensor]) -> list[Tensor]:
    parts = rt.split(flat, [each.numel() for each in tensors])
    return [part.view(each.shape) for part, each in zip(parts, tensors)]


@form
def _randint(*args: Any, **options: Any) -> Tensor:
    return rt.randint(*args, **{"dtype": rt.get_default_dtype(), **options})


@form
def _bernoulli(self: Tensor, p: Any = None, *, generator: Any = None) -> Tensor:
    return (
        rt.bernoulli(self, generator=generator) if p is None else rt.empty_like(self).bernoulli_(p, generator=generator)
    )


@form
def _cdist(x1: Tensor, x2: Tensor, p: float = 2, compute_mode: int | None = None) -> Tensor:
    modes = "use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"
    return rt.cdist(x1, x2, p, modes[compute_mode or 0])


@form
def _elu(self: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Tensor:
    result = (
        functional.elu(self, alpha)
        if input_scale == 1
        else rt.where(self > 0, self, functional.elu(self * input_scale, alpha))
    )
    return result if scale == 1 else result * scale


def _interpolation(mode: str) -> Function:
    has_corners = mode != "nearest"

    def interpolate(input: Tensor, output_size: Any, *rest: Any, **scales: float) -> Tensor:
        if scales:
            raise UnsupportedError("upsampling takes either the output's size or the scale factors, and not both")
        factors = rest[has_corners] if len(rest) > has_corners else None
        return functional.interpolate(input, output_size, factors, mode, rest[0] if has_corners else None)

    return interpolate


def _spread(function: Function) -> Function:
    return lambda tensors: function(*tensors)


def _padding(mode: str) -> Function:
    return lambda self, padding: functional.pad(self, padding, mode)


FORMS.update(
    {
        "im2col": functional.unfold,
        "col2im": functional.fold,
        "log_sigmoid": functional.logsigmoid,
        **LOSSES,
        "nonzero_numpy": lambda self: rt.nonzero(self, as_tuple=True),
        "scalar_tensor": lambda value, **options: rt.full((), value, **{"dtype": rt.get_default_dtype(), **options}),
        "_softmax": lambda self, dim, half_to_float: rt.softmax(self, dim, rt.float32 if half_to_float else None),
        "_log_softmax": lambda self, dim, half_to_float: rt.log_softmax(
            self, dim, rt.float32 if half_to_float else None
        ),
        "_unsafe_view": lambda self, size: self.view(size),
        "pad_sequence": pad_sequence,
        "elu_": in_place(_elu),
        "tensordot": lambda self, other, *dims: rt.tensordot(self, other, dims),
        "to_dense": lambda self, dtype=None, masked_grad=None: (
            self.to(dtype or self.dtype) if is_tensor(self) else self.to_dense(dtype, masked_grad=masked_grad)
        ),
        **{
            name: _spread(getattr(rt, name))
            for name in ("block_diag", "broadcast_tensors", "cartesian_prod", "chain_matmul")
        },
        **{
            name: functools.partial(getattr(functional, name), return_indices=True)
            for name in ("adaptive_max_pool2d", "adaptive_max_pool3d")
        },
        "flatten_dense_tensors": lambda tensors: rt.cat([each.reshape(-1) for each in tensors]),
        **{
            f"{name}_": in_place(getattr(functional, name))
            for name in ("gelu", "hardsigmoid", "hardswish", "mish", "relu6", "silu")
        },
        **{name: operator.attrgetter(name) for name in ("mT", "mH")},
        "numpy_T": operator.attrgetter("T"),
        "matrix_H": operator.attrgetter("H"),
        **{f"__{name}__": getattr(operator, f"__{name}__") for name in ("and", "or", "xor", "lshift", "rshift")},
        **{f"__i{name}__": method(f"bitwise_{name}_") for name in ("and", "or", "xor")},
        **{f"__i{side[0]}shift__": method(f"bitwise_{side}_shift_") for side in ("left", "right")},
        **{f"upsample_nearest{rank}d": _interpolation("nearest") for rank in (1, 2, 3)},
        **{
            f"upsample_{name}": _interpolation(name[:-2])
            for name in ("linear1d", "bilinear2d", "bicubic2d", "trilinear3d")
        },
        **{f"reflection_pad{rank}d": _padding("reflect") for rank in (1, 2, 3)},
        **{f"replication_pad{rank}d": _padding("replicate") for rank in (1, 2, 3)},
    }
)
