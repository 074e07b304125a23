"""Pillow's decoders, with the colour conversions of the libraries that torchvision calls. Channels come last."""

from __future__ import annotations

import io
from typing import Any

import numpy as np
from PIL import Image, ImageSequence

from paddlify_rt._core import UnsupportedError

UNCHANGED, GRAY, GRAY_ALPHA, RGB, RGB_ALPHA = range(5)

_ORIENTATION_TAG = 0x0112
# For each EXIF orientation: whether to swap the axes, and then which to reverse.
_UPRIGHT = {
    2: (False, (1,)),
    3: (False, (0, 1)),
    4: (False, (0,)),
    5: (True, ()),
    6: (True, (1,)),
    7: (True, (0, 1)),
    8: (True, (0,)),
}
_PNG_DEPTH_BYTE, _GIF_PALETTE_BYTE = 24, 13
# The shares of red, green and blue in grey, out of 2**15 for PNG and 2**16 for JPEG.
_PNG_GRAY, _JPEG_GRAY = (9794, 19234, 3740), (19595, 38470, 7471)
_SRGB_GAMMA = 0.45455


def _pixels(image: Any) -> np.ndarray:
    return np.atleast_3d(np.asarray(image))


def _jpeg(image: Any, mode: int) -> np.ndarray:
    if mode not in (UNCHANGED, GRAY, RGB):
        raise RuntimeError("a JPEG image has no alpha channel: read it as UNCHANGED, GRAY or RGB")
    if image.mode == "CMYK":
        # Pillow inverts the stored inks.
        stored = 255 - _pixels(image)
        if mode == UNCHANGED:
            return stored
        black = stored[..., 3:].astype(np.int64)
        product = (255 - stored[..., :3]) * black + 128
        colour = black - ((product >> 8) + product >> 8)
        return (colour if mode == RGB else (colour @ _JPEG_GRAY + 2**15 >> 16)[..., None]).astype(np.uint8)
    if mode == GRAY:
        # The stored luma, not that of the decoded colours.
        image.draft("L", None)
    return _pixels(image if mode == UNCHANGED else image.convert("L" if mode == GRAY else "RGB"))


def _png_gray(colour: np.ndarray, gamma: float) -> np.ndarray:
    """libpng mixes in linear light if the file states a gamma that is not close to 1."""
    if abs(gamma - 1) <= 0.05:
        return (colour @ _PNG_GRAY >> 15).astype(np.uint8)
    to_linear, from_linear = (
        np.floor(255 * (np.arange(256) / 255) ** power + 0.5).astype(np.uint8) for power in (1 / gamma, gamma)
    )
    mixed = from_linear[to_linear[colour] @ _PNG_GRAY + 2**14 >> 15]
    return np.where((colour == colour[..., :1]).all(-1), colour[..., 0], mixed)


def _png(image: Any, mode: int, depth: int) -> np.ndarray:
    if depth == 16:
        raise UnsupportedError("a 16-bit PNG decodes to uint16, which Paddle lacks; read it with Pillow")
    if mode == UNCHANGED:
        return _pixels(image.convert("L") if image.mode == "1" else image)
    if image.mode != "P":
        image.info.pop("transparency", None)
    colour, alpha = np.split(_pixels(image.convert("RGBA")), [3], -1)
    if mode in (GRAY, GRAY_ALPHA):
        colour = _png_gray(colour, _SRGB_GAMMA if "srgb" in image.info else image.info.get("gamma") or 1)[..., None]
    return np.concatenate([colour, alpha], -1) if mode in (GRAY_ALPHA, RGB_ALPHA) else colour


def _gif(image: Any, content: bytes) -> np.ndarray:
    """Transparent pixels show the background colour."""
    background = np.zeros(3, np.uint8)
    if "background" in image.info:
        first = _GIF_PALETTE_BYTE + 3 * image.info["background"]
        background = np.frombuffer(content[first : first + 3], np.uint8)
    layers = [_pixels(frame.convert("RGBA")) for frame in ImageSequence.Iterator(image)]
    frames = [np.where(layer[..., 3:] == 0, background, layer[..., :3]) for layer in layers]
    return frames[0] if len(frames) == 1 else np.stack(frames)


def _webp(image: Any, mode: int) -> np.ndarray:
    if image.is_animated:
        raise RuntimeError("animated WebP images are not supported")
    return _pixels(image.convert({RGB: "RGB", RGB_ALPHA: "RGBA"}.get(mode, image.mode)))


def _turned_upright(pixels: np.ndarray, image: Any) -> np.ndarray:
    swap, reverse = _UPRIGHT.get(image.getexif().get(_ORIENTATION_TAG), (False, ()))
    return np.flip(pixels.swapaxes(0, 1) if swap else pixels, reverse)


def decode(content: bytes, formats: tuple[str, ...], mode: int, upright: bool) -> np.ndarray:
    if mode not in range(5):
        raise RuntimeError(f"{mode!r} is not the value of an ImageReadMode")
    try:
        with Image.open(io.BytesIO(content), formats=formats) as image:
            if image.format == "GIF":
                return _gif(image, content)
            if image.format == "WEBP":
                return _webp(image, mode)
            pixels = _png(image, mode, content[_PNG_DEPTH_BYTE]) if image.format == "PNG" else _jpeg(image, mode)
            return _turned_upright(pixels, image) if upright else pixels
    except Image.UnidentifiedImageError:
        raise RuntimeError(f"the data is not an image in {' or '.join(formats)} format") from None
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError) as error:
        raise RuntimeError(f"cannot decode the image: {error}") from None
