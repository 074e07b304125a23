"""Fourier transforms, spectrograms and windows."""

import random

import torch
from torch import fft

from support import exported, grads, raises, rand, second_order


def signal(*shape, complex=False):
    real = rand(*shape, dtype=torch.float64)
    return torch.complex(real, rand(*shape, dtype=torch.float64)) if complex else real


def case_transforms():
    chance = random.Random(0)
    for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
        for _ in range(12):
            x = signal(
                *chance.choices(range(2, 6), k=3), complex=name not in ("rfft", "ihfft") and chance.random() < 0.7
            )
            norm = chance.choice([None, "forward", "backward", "ortho"])
            n, dim = chance.choice([None, 1, 3, 4, 7]), chance.randrange(-3, 3)
            label = f"{name} {tuple(x.shape)} {x.dtype} {norm}"
            yield f"{label} {n} {dim}", lambda: grads(lambda x: getattr(fft, name)(x, n, dim, norm).resolve_conj(), x)
            dims = chance.sample(range(3), chance.randint(1, 3))
            s = chance.choice([None, chance.choices([-1, 2, 3, 6], k=len(dims))])
            yield (
                f"{label} n-d {s} {dims}",
                lambda: grads(lambda x: getattr(fft, name + "n")(x, s, dims, norm).resolve_conj(), x),
            )
        yield f"{name} defaults", lambda: [getattr(fft, name + form)(rand(2, 3, 4)) for form in ("", "2", "n")]
        yield f"{name} integers", lambda: getattr(fft, name)(torch.arange(5))
        yield f"{name} strided", lambda: getattr(fft, name + "n")(rand(4, 6).t()[::2], s=(5,))


def case_helpers():
    for n in (1, 4, 5):
        yield f"frequencies {n}", lambda: (fft.fftfreq(n), fft.rfftfreq(n, 0.3, dtype=torch.float64))
    for dim in (None, 0, (-1, 0)):
        x = signal(3, 4, complex=True)
        yield f"shift {dim}", lambda: grads(lambda x: (fft.fftshift(x, dim), fft.ifftshift(x, dim)), x)
    x = rand(3, 1)
    calls = [
        lambda: fft.fft(x, 0),
        lambda: fft.irfft(x),
        lambda: fft.rfft(x * 1j),
        lambda: fft.fftn(x, dim=(0, 0)),
        lambda: fft.fft(x, norm="other"),
        lambda: fft.fft(x, dim=2),
    ]
    yield "refusals", lambda: [raises(call) for call in calls]


def case_windows():
    for name in ("hann", "hamming", "blackman", "bartlett", "kaiser"):
        window = getattr(torch, name + "_window")
        yield name, lambda: [(window(n), window(n, False, dtype=torch.float64)) for n in (0, 1, 2, 7, 8)]
    yield "shapes", lambda: (torch.hamming_window(5, True, 0.6, 0.3), torch.kaiser_window(5, periodic=False, beta=3.0))


def case_spectrograms():
    window = torch.hamming_window(8, dtype=torch.float64)
    for index, options in enumerate(
        [
            {"window": window},
            {"window": window[:5], "win_length": 5, "hop_length": 3, "normalized": True},
            {"window": window, "center": False, "onesided": False},
            {"hop_length": 4},
        ]
    ):
        for shape in ((21,), (2, 24)):
            x = signal(*shape)
            yield f"stft {index} {shape}", lambda: grads(lambda x: x.stft(8, return_complex=True, **options), x)
            spectrum = torch.stft(x, 8, return_complex=True, **options) * (1 + 0.5j)
            for length in (None, 15):
                label = f"istft {index} {shape} {length}"
                yield label, lambda: grads(lambda s: torch.istft(s, 8, length=length, **options), spectrum)
    x = signal(20)
    yield "pairs", lambda: torch.stft(x, 8, window=window, pad_mode="constant", return_complex=False)
    yield "aligned", lambda: torch.stft(x, 8, 2, 4, window[:4], False, return_complex=True, align_to_window=True)
    yield "learnt window", lambda: grads(lambda x, w: torch.stft(x, 8, window=w, return_complex=True), x, window)
    yield "complex", lambda: torch.istft(torch.stft(x * 1j, 8, window=window), 8, window=window, return_complex=True)
    yield "longer", lambda: torch.istft(signal(5, 4, complex=True), 8, window=window, length=14)
    yield "gap", lambda: raises(lambda: torch.istft(signal(5, 4, complex=True), 8, window=window * 0))


class Filter(torch.nn.Module):
    def forward(self, x):
        spectrum = fft.rfft2(x, norm="ortho")
        spectrogram = torch.stft(x.flatten(1), 8, window=torch.hann_window(8), return_complex=True)
        return fft.irfft2(spectrum * spectrum, s=(4, 6)), fft.fft(x, n=8).real, spectrogram.abs()


def case_export():
    return exported(Filter(), rand(2, 4, 6))


def case_second_derivatives():
    """Gradient penalties and physics losses differentiate through a filter twice."""
    x = rand(3, 6, dtype=torch.float64)
    yield "resampled", lambda: second_order(lambda a: fft.irfft2(fft.rfft2(a, norm="forward"), (4, 5)), x)
    yield "filtered", lambda: second_order(lambda a, b: fft.irfft(fft.rfft(a) * fft.rfft(b)), x, x.flip(0))
    for name, function in {
        "products": lambda z: z * z[0] + z[:, :3] @ z + z[0, :3] @ z + (z @ z[1])[:, None] + z[0] / z,
        "powers": lambda z: z**2 + z**3 + z.sqrt() + z.rsqrt() + z.reciprocal(),
        "functions": lambda z: z.exp() + z.log() + z.sin() + z.cos() + z.tan() + z.tanh() + z.sigmoid(),
    }.items():
        yield name, lambda: second_order(lambda a: fft.irfft(function(fft.rfft(a) / 4 + (1 + 0.3j))) / 9, x)
    yield "frames", lambda: second_order(lambda a: torch.istft(torch.stft(a, 4, 2, return_complex=True), 4, 2), x)
