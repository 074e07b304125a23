"""Tensors as text, laid out as torch does, so that the logs of both programs can be compared."""

from __future__ import annotations

import dataclasses
import sys
from typing import Any, Callable

import numpy as np
import paddle

from .._core import native
from .._core.arrays import to_array
from .._core.callers import called_by_paddle
from .._core.devices import device_of
from .._core.dtypes import NAME, get_default_dtype
from .._core.interception import disabled
from .._core.meta import real_kind
from .._core.registry import extend
from .._core.tensors import Eager, Tensor

__all__ = ["set_printoptions"]

_PROFILES = {"default": (4, 1000, 3, 80), "short": (2, 1000, 2, 80), "full": (4, sys.maxsize, 3, 80)}


@dataclasses.dataclass
class _Options:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_options = _Options()


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    given = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
    vars(_options).update(zip(given, _PROFILES.get(profile or "", ())))
    vars(_options).update({name: value for name, value in given.items() if value is not None}, sci_mode=sci_mode)


def _real_format(values: np.ndarray) -> tuple[Callable[[Any], str], int]:
    """One notation for all of `values`, and the width of its column."""
    spell: Callable[[Any], str] = str
    if values.dtype.kind == "f":
        values = values[np.isfinite(values) & (values != 0)].astype(np.float64)
        whole, scientific = bool((values == np.ceil(values)).all()), False
        if values.size:
            least, most = float(np.abs(values).min()), float(np.abs(values).max())
            wide = most / least > 1000 or most > 1e8 or least < 1e-4
            scientific = wide if _options.sci_mode is None else _options.sci_mode
        spec = f".{_options.precision}e" if scientific else "#.0f" if whole else f".{_options.precision}f"
        spell = f"{{:{spec}}}".format
    width = max((len(spell(value)) for value in values.ravel().tolist()), default=1)
    return lambda value: spell(value).rjust(width), width


def _number_format(values: np.ndarray) -> tuple[Callable[[Any], str], int]:
    if values.dtype.kind != "c":
        return _real_format(values)
    (real, real_width), (imaginary, imaginary_width) = _real_format(values.real), _real_format(values.imag)

    def spell(value: complex) -> str:
        second = imaginary(value.imag).lstrip()
        return f"{real(value.real)}{'' if second[0] == '-' else '+'}{second}j"

    return spell, real_width + imaginary_width + 1


def _cells(values: np.ndarray, margin: int) -> str:
    edge = _options.edgeitems
    cut = [values.size > _options.threshold and size > 2 * edge for size in values.shape]
    for axis, size in enumerate(values.shape):
        if cut[axis]:
            values = values.take([*range(edge), *range(size - edge, size)], axis)
    spell, width = _number_format(values)

    def block(items: Any, axis: int) -> str:
        if axis == len(cut):
            return spell(items)
        parts, indent, below = [block(item, axis + 1) for item in items], margin + axis, len(cut) - axis - 1
        if cut[axis]:
            parts.insert(edge, "..." if below else " ...")
        if not below:
            count = max(1, (_options.linewidth - indent) // (width + 2))
            parts = [", ".join(parts[start : start + count]) for start in range(0, len(parts), count)]
        return "[" + ("," + "\n" * max(below, 1) + " " * (indent + 1)).join(parts) + "]"

    return block(values.tolist(), 0)


def _remarks(tensor: Tensor) -> list[str]:
    """What the cells do not show."""
    shape, default = tuple(native.dims(tensor)), get_default_dtype()
    remarks = [] if tensor.is_cpu else [f"device='{device_of(tensor)}'"]
    if tensor.is_meta or (0 in shape and len(shape) > 1):
        remarks.append(f"size={shape}")
    default_complex = paddle.complex128 if default is paddle.float64 else paddle.complex64
    if tensor.dtype not in (
        (default,) if 0 in shape or tensor.is_meta else (default, default_complex, paddle.int64, paddle.bool)
    ):
        remarks.append(f"dtype=torch.{NAME[tensor.dtype]}")
    if not tensor.stop_gradient:
        remarks.append("requires_grad=True" if tensor.is_leaf else f"grad_fn=<{native.grad_fn(tensor).name()}>")
    return remarks


_paddles_text = Eager.__str__


def _text(self: Tensor) -> str:
    if called_by_paddle() or native.is_sparse(self) or not (0 in native.dims(self) or self._is_initialized()):
        return str(_paddles_text(self))
    with disabled():
        return text_of(self, _remarks(self))


def text_of(tensor: Tensor, remarks: list[str]) -> str:
    kind = real_kind(type(tensor))
    opening = "tensor(" if kind.__module__.partition(".")[0] in ("paddle", "paddlify_rt") else f"{kind.__name__}("
    cells = "..." if tensor.is_meta else "[]" if 0 in native.dims(tensor) else _cells(to_array(tensor), len(opening))
    text = opening + cells
    used = len(text) - text.rfind("\n") + 1
    for remark in remarks:
        if used + len(remark) + 2 > _options.linewidth:
            text, used = f"{text},\n{' ' * len(opening)}{remark}", len(opening) + len(remark)
        else:
            text, used = f"{text}, {remark}", used + len(remark) + 2
    return text + ")"


extend("__repr__", _text, (Eager,))
extend("__str__", _text, (Eager,))
