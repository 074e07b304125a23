"""torch's devices over Paddle's places."""

from __future__ import annotations

import functools
from typing import Any

import paddle
from paddle.base import core, framework

from . import native, nodes
from .errors import UnsupportedError
from .meta import meta_like
from .releases import PaddleDevice
from .tensors import Eager, Meta, Tensor, set_requires_grad

_TYPES = ("cpu", "cuda", "meta", "mps", "xpu", "xla", "npu", "hpu", "mtia", "lazy", "privateuseone")
_CPU = core.Place()
_CPU.set_place(core.CPUPlace())
HAS_GPU_BUILD = paddle.is_compiled_with_cuda()

_entered: list[device] = []
_default: list[Any] = [None]


class device(PaddleDevice):  # type: ignore[misc]
    """A device name. Like Paddle's own, it is also a string."""

    _dev_type: str
    _index: int | None

    def __new__(cls, type: Any = None, index: int | None = None) -> device:
        if isinstance(type, int):
            type, index = "cuda", type
        elif isinstance(type, (core.Place, core.CPUPlace, core.CUDAPlace)):
            type = str(paddle.device.Device(framework._get_paddle_place(type)))
        if not isinstance(type, str):
            raise TypeError(f"a device is named by a string or an index, not by {type!r}")
        kind, _, number = str.__str__(type).partition(":")
        kind = "cuda" if kind == "gpu" else kind
        if kind not in _TYPES or (number and (index is not None or not number.isdigit())):
            raise RuntimeError(f"invalid device string {type!r}")
        index = int(number) if number else index
        self = str.__new__(cls, kind if index is None else f"{kind}:{index}")
        self._dev_type, self._index = kind, index
        return self

    @property
    def type(self) -> str:
        return self._dev_type

    @property
    def index(self) -> int | None:
        return self._index

    def __repr__(self) -> str:
        return f"device(type={self._dev_type!r}" + (")" if self._index is None else f", index={self._index})")

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (str(self),)

    def __enter__(self) -> device:
        _entered.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.pop()


_named = functools.lru_cache(maxsize=None)(device)


def device_of(tensor: Tensor) -> device:
    if isinstance(tensor, Meta):
        return _named("meta")
    if HAS_GPU_BUILD and (place := place_of(tensor)).is_gpu_place():
        return _named(place.gpu_device_id())
    return _named("cpu")


def place_of(tensor: Tensor) -> Any:
    if not HAS_GPU_BUILD:
        return _CPU
    return tensor.place if isinstance(tensor, Eager) else as_place(paddle.device.get_device())


def on_cpu(tensor: Tensor) -> bool:
    return not HAS_GPU_BUILD or place_of(tensor).is_cpu_place()


def get_default_device() -> device:
    return _entered[-1] if _entered else _default[0] or _named("cpu")


def set_default_device(device: Any) -> None:
    _default[0] = None if device is None else _named(device)


def names_meta(where: Any) -> bool:
    """Whether a `device=` argument means the meta device."""
    return str.__eq__("meta", get_default_device() if where is None else where) is True


def as_place(where: Any = None) -> Any:
    """The Paddle place for a `device=` argument. As in torch, the default is the CPU."""
    if isinstance(where, core.Place):
        return where
    named = get_default_device() if where is None else _named(where)
    if named.type in ("cpu", "meta"):
        return _CPU
    if named.type != "cuda":
        raise UnsupportedError(f"the {named.type!r} device is not supported; use 'cpu' or 'cuda'")
    if not HAS_GPU_BUILD:
        raise RuntimeError(f"device {str(named)!r} was asked for, but this Paddle was built without CUDA")
    place = core.Place()
    place.set_place(core.CUDAPlace(core.get_cuda_current_device_id() if named.index is None else named.index))
    return place


def move(tensor: Tensor, where: Any) -> Tensor:
    """The tensor itself if it is on that device, otherwise a differentiable copy there."""
    if names_meta(where):
        return tensor if isinstance(tensor, Meta) else meta_like(tensor)
    if isinstance(tensor, Meta):
        raise NotImplementedError("Cannot copy out of meta tensor; no data! To move a module, use to_empty()")
    place = as_place(where)
    if not HAS_GPU_BUILD or not isinstance(tensor, Eager) or tensor.place._equals(place):
        return tensor
    copy, source = native.detach(tensor)._copy_to(place, True), tensor.place
    if tensor.stop_gradient or not paddle.is_grad_enabled():
        return copy
    return nodes.attach([copy], [tensor], lambda grads: [grads[0]._copy_to(source, True)])[0]


def finish(tensor: Tensor, device: Any = None, requires_grad: bool = False) -> Tensor:
    """The last step of a factory: put a new tensor on its device and set whether it needs a gradient."""
    tensor = move(tensor, device)
    if requires_grad:
        if not (tensor.dtype.is_floating_point or tensor.dtype.is_complex):
            raise RuntimeError("only floating-point and complex tensors can require gradients")
        set_requires_grad(tensor, True)
    return tensor
