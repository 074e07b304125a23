"""Operations on meta tensors. Most run on zeros to learn their results' shapes, and leave the random stream alone."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any, Callable, NoReturn

from paddle import _C_ops

from .._core import interception, native
from .._core.devices import device
from .._core.errors import UnsupportedError
from .._core.meta import meta_like, meta_tensor, placeholder
from .._core.sizes import wrap_dim
from .._core.tensors import Eager, Meta, Tensor
from .generator import Generator, default_generator

# These know about the meta device, or read only what a meta tensor has.
_DIRECT = frozenset(
    ["cpu", "cuda", "requires_grad_", "to", "type_as", "untyped_storage", "storage", "new", "numel", "register_hook"]
)
_NEED_VALUES = frozenset(
    [
        "allclose",
        "argwhere",
        "bincount",
        "equal",
        "is_nonzero",
        "item",
        "masked_select",
        "nonzero",
        "unique",
        "unique_consecutive",
    ]
)
_RESHAPE_IN_PLACE = frozenset(
    ["as_strided_", "resize_", "resize_as_", "set_", "squeeze_", "swapaxes_", "t_", "transpose_", "unsqueeze_"]
)


def _has_no_values(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"{name} needs values, and a meta tensor has no data")

    return refuse


def _mapped(change: Callable[[Any], Any], item: Any) -> Any:
    if isinstance(item, Eager):
        return change(item)
    if type(item) is dict:
        return {key: _mapped(change, value) for key, value in item.items()}
    if isinstance(item, (list, tuple)) and any(isinstance(each, (Eager, list, tuple, dict)) for each in item):
        parts = [_mapped(change, each) for each in item]
        return type(item)(*parts) if hasattr(item, "_fields") else type(item)(parts)
    return Generator() if isinstance(item, Generator) else item


def _zeros_for(tensor: Tensor) -> Tensor:
    if not isinstance(tensor, Meta):
        return tensor
    zeros = placeholder(native.dims(tensor), tensor.dtype)
    zeros.stop_gradient = tensor.stop_gradient
    # No leaf, since a result that is one could not be written to in place.
    return zeros if tensor.stop_gradient else _C_ops.transpose(zeros, list(range(zeros.ndim)))


@contextlib.contextmanager
def _rehearsal() -> Iterator[None]:
    state = default_generator._saved()
    try:
        with device("cpu"):
            yield
    finally:
        default_generator._restore(state)


def _write(name: str, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not all(isinstance(each, Meta) for each in (target if isinstance(target, (list, tuple)) else [target])):
        raise NotImplementedError(f"{name} cannot copy out of a meta tensor, which has no data")
    if name in _RESHAPE_IN_PLACE:
        with _rehearsal():
            zeros = getattr(_zeros_for(target).detach(), name)(*args[1:], **kwargs)
        target._set_impl(placeholder(native.dims(zeros), zeros.dtype))
    return target


def _run(cls: type, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
    name, kwargs = function.__name__, kwargs or {}
    if name in _DIRECT or name.startswith("new_") or name.endswith("_like"):
        with interception.disabled():
            return function(*args, **kwargs)
    if name in _NEED_VALUES:
        _has_no_values(name)()
    if kwargs.get("out") is not None:
        return _write(name, kwargs["out"], args, kwargs)
    if name == "__setitem__" or (name.endswith("_") and not name.endswith("__")):
        return _write(name, args[0], args, kwargs)
    if name in ("detach", "data"):
        return meta_tensor(native.dims(args[0]), args[0].dtype)
    if name in ("clone", "contiguous"):
        return meta_like(args[0]) if name == "clone" else args[0]
    with _rehearsal():
        return _mapped(meta_like, function(*_mapped(_zeros_for, args), **_mapped(_zeros_for, kwargs)))


def _stride(self: Tensor, dim: int | None = None) -> Any:
    shape = native.dims(self)
    strides = tuple(math.prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape)))
    return strides if dim is None else strides[wrap_dim(dim, len(shape))]


def _deepcopy(self: Tensor, memo: dict[int, Any]) -> Tensor:
    data = meta_tensor(native.dims(self), self.dtype, not self.stop_gradient)
    twin = type(self)(data, not self.stop_gradient) if hasattr(self, "trainable") else data
    memo[id(self)] = twin
    return twin


def _backward(*args: Any, **kwargs: Any) -> NoReturn:
    raise UnsupportedError("there is no backward pass on the meta device")


def _install() -> None:
    members: dict[str, Any] = {
        "__torch_function__": classmethod(_run),
        "__deepcopy__": _deepcopy,
        "backward": _backward,
        "stride": _stride,
        "is_contiguous": lambda self, memory_format=None: True,
        "data_ptr": lambda self: 0,
        "is_meta": True,
        "is_cpu": False,
    }
    reading = "numpy tolist __array__ __bool__ __int__ __float__ __complex__ __index__ __dlpack__ __reduce_ex__"
    members.update({name: _has_no_values(name) for name in reading.split()})
    for name, member in members.items():
        setattr(Meta, name, member)


_install()
