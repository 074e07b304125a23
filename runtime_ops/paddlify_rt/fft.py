"""torch.fft. Paddle's three kernels do the transforms; lengths, axes and dtypes are settled here."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import paddle
from paddle import _C_ops

import paddlify_rt as rt
from paddlify_rt._core import Tensor, UnsupportedError, cast, op, sizes, to_float, wrap_dim
from paddlify_rt._core.gradients import with_adjoint, with_linear_gradient
from paddlify_rt._core.interception import make_interceptable as _make_interceptable

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "hfft2",
    "hfftn",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

_OPPOSITE = {"backward": "forward", "forward": "backward", "ortho": "ortho"}


def _axes(x: Tensor, s: Sequence[int] | None, dim: Any) -> list[int]:
    if dim is None:
        dim = range(-(x.ndim if s is None else len(s)), 0)
    axes = [wrap_dim(axis, x.ndim) for axis in ([dim] if isinstance(dim, int) else dim)]
    if x.ndim == 0 or not axes or len(set(axes)) != len(axes) or (s is not None and len(s) != len(axes)):
        raise RuntimeError(f"an FFT needs distinct dimensions with one length each, got s={s} and dim={dim}")
    return axes


def _resized(x: Tensor, axis: int, length: Any) -> Tensor:
    """Trimmed, or padded with zeros. A length of None or -1 keeps the axis as it is."""
    current = x.shape[axis]
    if not (length is None or isinstance(length, int)):
        if not isinstance(length, paddle.pir.Value):
            return _resized(x, axis, int(length))
        raise UnsupportedError("the length of an exported FFT must not depend on a dynamic axis")
    length = current if length in (None, -1) else length
    if isinstance(length, paddle.pir.Value) or length == current != 0:
        return x
    if length < 1:
        raise RuntimeError(f"an FFT needs at least one point, got {length}")
    if not isinstance(current, int) or current < 0:
        raise UnsupportedError("a dynamic axis cannot be resized for an exported FFT")
    if length < current:
        return rt.narrow(x, axis, 0, length)
    padding = list(sizes(x))
    padding[axis] = length - current
    return rt.cat([x, x.new_zeros(padding)], axis)


def _transform(kind: str, forward: bool, x: Tensor, s: Sequence[Any] | None, dim: Any, norm: str | None) -> Tensor:
    """`kind` names the domains: "c2c" gives all frequencies, "r2c" half of them, and "c2r" takes half."""
    norm = "backward" if norm is None else norm
    if norm not in _OPPOSITE:
        raise RuntimeError(f"norm is one of {tuple(_OPPOSITE)}, not {norm!r}")
    x = to_float(x)
    if x.dtype in (paddle.float16, paddle.bfloat16) or (kind == "r2c" and x.is_complex()):
        raise RuntimeError(f"this FFT does not take {x.dtype}")
    if kind == "c2c" and not s and (dim in ((), []) or (dim is None and x.ndim == 0)):
        return cast(x, x.dtype.to_complex()).clone()
    axes = _axes(x, s, dim)
    lengths = [None] * len(axes) if s is None else list(s)
    if kind == "c2r":
        points = 2 * (x.shape[axes[-1]] - 1) if lengths[-1] in (None, -1) else int(lengths[-1])  # type: ignore[arg-type]
        if points < 1:
            raise RuntimeError(f"an FFT needs at least one point, got {points}")
        lengths[-1] = points // 2 + 1
    for axis, length in zip(axes, lengths):
        x = _resized(x, axis, length)
    # The kernels want increasing axes, apart from the halved one.
    axes = sorted(axes) if kind == "c2c" else [*sorted(axes[:-1]), axes[-1]]
    if kind == "c2r":
        return _from_half(x, axes, norm, forward, points)
    return _to_complex(x, axes, norm, forward, kind == "r2c")


def _real_part(x: Tensor) -> Tensor:
    return with_adjoint(_C_ops.real, lambda grad: cast(grad, grad.dtype.to_complex()), x)


# Paddle cannot differentiate its gradients again, so each is written as the opposite transform at the same scale.
def _to_complex(x: Tensor, axes: list[int], norm: str, forward: bool, halved: bool) -> Tensor:
    length, real = x.shape[axes[-1]], not x.is_complex()

    def kernel(x: Tensor) -> Tensor:
        return _C_ops.fft_r2c(x, axes, norm, forward, halved) if real else _C_ops.fft_c2c(x, axes, norm, forward)

    def adjoint(grad: Tensor) -> Tensor:
        whole = _to_complex(_resized(grad, axes[-1], length), sorted(axes), _OPPOSITE[norm], not forward, False)
        return _real_part(whole) if real else whole

    return with_linear_gradient(kernel, adjoint, x)


def _from_half(x: Tensor, axes: list[int], norm: str, forward: bool, points: int) -> Tensor:
    real = not x.is_complex()

    def kernel(x: Tensor) -> Tensor:
        return _C_ops.fft_c2r(cast(x, x.dtype.to_complex()), axes, norm, forward, points)

    def adjoint(grad: Tensor) -> Tensor:
        half = _to_complex(grad, axes, _OPPOSITE[norm], not forward, True)
        half = _real_part(half) if real else half
        # A frequency stands for its mirror image too, unless it is its own.
        counts = 2 - (rt.arange(points // 2 + 1, device=grad.device) * 2 % points == 0).to(grad.dtype)
        return half * counts.reshape(-1, *[1] * (half.ndim - 1 - axes[-1]))

    return with_linear_gradient(kernel, adjoint, x)


def _family(name: str, kind: str, forward: bool) -> tuple[Any, Any, Any]:
    """The one-, two- and n-dimensional forms of a transform."""

    def one(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
        return _transform(kind, forward, input, [n], [dim], norm)

    def two(input: Tensor, s: Sequence[int] | None = None, dim: Any = (-2, -1), norm: str | None = None) -> Tensor:
        return _transform(kind, forward, input, s, dim, norm)

    def many(input: Tensor, s: Sequence[int] | None = None, dim: Any = None, norm: str | None = None) -> Tensor:
        return _transform(kind, forward, input, s, dim, norm)

    return op(one, name=name), op(two, name=f"{name}2"), op(many, name=f"{name}n")


fft, fft2, fftn = _family("fft", "c2c", True)
ifft, ifft2, ifftn = _family("ifft", "c2c", False)
rfft, rfft2, rfftn = _family("rfft", "r2c", True)
irfft, irfft2, irfftn = _family("irfft", "c2r", False)
hfft, hfft2, hfftn = _family("hfft", "c2r", True)
ihfft, ihfft2, ihfftn = _family("ihfft", "r2c", False)


def _frequencies(steps: Tensor, n: int, d: float, dtype: Any, requires_grad: bool) -> Tensor:
    frequencies = steps.to(rt.get_default_dtype() if dtype is None else dtype) * (1 / (n * d) if n else 0.0)
    return frequencies.requires_grad_() if requires_grad else frequencies


@op
def fftfreq(
    n: int, d: float = 1.0, *, dtype: Any = None, layout: Any = None, device: Any = None, requires_grad: bool = False
) -> Tensor:
    steps = rt.arange(n, layout=layout, device=device)
    return _frequencies(rt.where(steps < (n + 1) // 2, steps, steps - n), n, d, dtype, requires_grad)


@op
def rfftfreq(
    n: int, d: float = 1.0, *, dtype: Any = None, layout: Any = None, device: Any = None, requires_grad: bool = False
) -> Tensor:
    return _frequencies(rt.arange(n // 2 + 1, layout=layout, device=device), n, d, dtype, requires_grad)


def _shift(x: Tensor, dim: Any, direction: int) -> Tensor:
    axes = list(range(x.ndim)) if dim is None else [dim] if isinstance(dim, int) else list(dim)
    return rt.roll(x, [direction * (sizes(x)[axis] // 2) for axis in axes], axes) if x.ndim else x.clone()


@op
def fftshift(input: Tensor, dim: Any = None) -> Tensor:
    return _shift(input, dim, 1)


@op
def ifftshift(input: Tensor, dim: Any = None) -> Tensor:
    return _shift(input, dim, -1)


_make_interceptable(globals(), __all__)
