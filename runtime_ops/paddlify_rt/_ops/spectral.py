"""The short-time Fourier transform and its inverse."""

from __future__ import annotations

import paddle

import paddlify_rt as rt
from paddlify_rt import fft
from paddlify_rt._core import Tensor, exporting, op
from paddlify_rt._core.gradients import with_linear_gradient

__all__ = ["istft", "stft"]


def _hop_and_window(
    like: Tensor, n_fft: int, hop_length: int | None, win_length: int | None, window: Tensor | None
) -> tuple[int, int, Tensor]:
    """The hop, the window's own length, and the window centred in a frame of `n_fft` points."""
    hop = n_fft // 4 if hop_length is None else int(hop_length)
    length = n_fft if win_length is None else int(win_length)
    if hop <= 0 or not 0 < length <= n_fft:
        raise RuntimeError(f"expected hop_length > 0 and 0 < win_length <= n_fft, got {hop}, {length} and {n_fft}")
    if window is None:
        window = like.new_ones(length, dtype=like.dtype.to_real())
    if list(window.shape) != [length]:
        raise RuntimeError(f"expected a window of {length} points, got shape {list(window.shape)}")
    before = (n_fft - length) // 2
    return hop, length, _padded(window, before, n_fft - length - before)


def _padded(x: Tensor, before: int, after: int, mode: str = "constant") -> Tensor:
    from paddlify_rt.nn.functional import pad  # nn loads on first use

    return pad(x, (before, after), mode) if before or after else x


# Each of these two is the other's gradient, which Paddle could not differentiate again.
def _frames(signal: Tensor, size: int, hop: int) -> Tensor:
    length = signal.shape[-1]

    def adjoint(grad: Tensor) -> Tensor:
        covered = _overlapped(grad, hop)
        return _padded(covered, 0, length - covered.shape[-1])

    return with_linear_gradient(lambda x: paddle.signal.frame(x, size, hop), adjoint, signal)


def _overlapped(frames: Tensor, hop: int) -> Tensor:
    size = frames.shape[-2]
    return with_linear_gradient(lambda x: paddle.signal.overlap_add(x, hop), lambda g: _frames(g, size, hop), frames)


@op(method=True)
def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    if input.ndim not in (1, 2) or not (input.is_floating_point() or input.is_complex()):
        raise RuntimeError("stft needs a floating-point or complex tensor of 1 or 2 dimensions")
    if center and align_to_window is not None:
        raise RuntimeError("stft: align_to_window applies only with center=False")
    n_fft = int(n_fft)
    hop, length, window = _hop_and_window(input, n_fft, hop_length, win_length, window)
    if center:
        input = _padded(input.unsqueeze(-2), n_fft // 2, n_fft // 2, pad_mode).squeeze(-2)
    elif align_to_window:
        input = _padded(input, (n_fft - length) // 2, (n_fft - length) // 2)
    if isinstance(input.shape[-1], int) and 0 <= input.shape[-1] < n_fft:
        raise RuntimeError(f"stft: n_fft={n_fft} exceeds the signal's {input.shape[-1]} points")
    frames = _frames(input, n_fft, hop).mT * window
    halved = not frames.is_complex() if onesided is None else onesided
    spectrum = (fft.rfft if halved else fft.fft)(frames, norm="ortho" if normalized else None).mT
    # Programs for torch 1.x leave return_complex out, and get the real pairs that they expect.
    as_complex = frames.is_complex() if return_complex is None else return_complex
    return spectrum if as_complex else rt.view_as_real(spectrum).clone()


@op(method=True)
def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    if not input.is_complex() or input.ndim not in (2, 3):
        raise RuntimeError("istft needs a complex spectrogram of 2 or 3 dimensions")
    n_fft = int(n_fft)
    hop, window_length, window = _hop_and_window(input, n_fft, hop_length, win_length, window)
    bins = input.shape[-2]
    halved = bins != n_fft if onesided is None else onesided
    if bins != (n_fft // 2 + 1 if halved else n_fft) or hop > window_length:
        raise RuntimeError(f"istft: {bins} frequencies and a hop of {hop} do not fit n_fft and win_length")
    if halved if return_complex else window.is_complex():
        raise RuntimeError("istft: a complex signal needs all frequencies and return_complex=True")
    inverse = fft.ifft if return_complex else fft.irfft
    frames = inverse(input, n_fft, -2, "ortho" if normalized else None) * window.unsqueeze(-1)
    weights = (window * window).unsqueeze(-1).expand(n_fft, input.size(-1))
    start = n_fft // 2 if center else 0
    kept = slice(start, (-start or None) if length is None else start + length)
    signal, envelope = (_overlapped(x, hop)[..., kept] for x in (frames, weights))
    if not exporting() and bool((envelope.abs() < 1e-11).any()):
        raise RuntimeError("istft: the overlapping windows leave a gap, so the signal cannot be recovered")
    return _padded(signal / envelope, 0, 0 if length is None else length - signal.size(-1))
