"""torch.signal.windows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from paddlify_rt._core import Tensor
from paddlify_rt._ops.windows import bartlett_window, blackman_window, cosine_sum, kaiser_window, sampled

__all__ = [
    "bartlett",
    "blackman",
    "cosine",
    "exponential",
    "gaussian",
    "general_cosine",
    "general_hamming",
    "hamming",
    "hann",
    "kaiser",
    "nuttall",
]


def _length(M: int) -> int:
    if M < 0:
        raise ValueError(f"a window needs a length of at least 0, got {M}")
    return M


def _span(M: int, sym: bool) -> int:
    """The distance between the window's ends. A periodic window leaves out the far one."""
    return M - 1 if sym or M == 1 else M


def general_cosine(M: int, *, a: Iterable[float], sym: bool = True, **options: Any) -> Tensor:
    weights = [float(weight) for weight in a]
    if not weights:
        raise ValueError("a cosine window needs at least one coefficient")
    return cosine_sum(weights, _length(M), not sym, **options)


def general_hamming(M: int, *, alpha: float = 0.54, sym: bool = True, **options: Any) -> Tensor:
    return general_cosine(M, a=(alpha, 1 - alpha), sym=sym, **options)


def hamming(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    return general_hamming(M, sym=sym, **options)


def hann(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    return general_hamming(M, alpha=0.5, sym=sym, **options)


def blackman(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    return blackman_window(_length(M), not sym, **options)


def nuttall(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    """Nuttall's four-term window with the lowest side lobes (1981)."""
    return general_cosine(M, a=(0.3635819, 0.4891775, 0.1365995, 0.0106411), sym=sym, **options)


def bartlett(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    return bartlett_window(_length(M), not sym, **options)


def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Any) -> Tensor:
    if beta < 0:
        raise ValueError(f"a Kaiser window needs beta >= 0, got {beta}")
    return kaiser_window(_length(M), not sym, beta, **options)


def cosine(M: int, *, sym: bool = True, **options: Any) -> Tensor:
    return sampled(lambda n: np.sin(np.pi * (n + 0.5) / (_span(M, sym) + 1)), _length(M), **options)


def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Any) -> Tensor:
    if std <= 0:
        raise ValueError(f"a Gaussian window needs std > 0, got {std}")
    return sampled(lambda n: np.exp(-0.5 * ((n - _span(M, sym) / 2) / std) ** 2), _length(M), **options)


def exponential(M: int, *, center: float | None = None, tau: float = 1.0, sym: bool = True, **options: Any) -> Tensor:
    if tau <= 0 or (sym and center is not None):
        raise ValueError("an exponential window needs tau > 0, and takes a center only with sym=False")
    peak = _span(M, sym) / 2 if center is None else center
    return sampled(lambda n: np.exp(-np.abs(n - peak) / tau), _length(M), **options)
