"""Who called a tensor member: converted code, Paddle itself, or someone else."""

from __future__ import annotations

import sys

from paddle.base.framework import EagerParamBase

MARKER = "_paddlify_semantics"

_getframe = sys._getframe


class _PaddleModules(dict):  # type: ignore[type-arg]
    def __missing__(self, name: object) -> bool:
        # paddle.jit replays the user's own calls, so it does not count as Paddle.
        own = isinstance(name, str) and name.startswith("paddle.") and not name.startswith("paddle.jit.")
        self[name] = own
        return own


_paddle_modules = _PaddleModules()


def called_by_paddle() -> bool:
    """Whether the caller of the function that asks is Paddle's own code."""
    frame = _getframe(1).f_back
    return frame is not None and _paddle_modules[frame.f_globals.get("__name__")]


def called_by_framework() -> bool:
    """Whether the caller of the function that asks is any part of Paddle or of the runtime."""
    frame = _getframe(1).f_back
    return frame is None or str(frame.f_globals.get("__name__")).partition(".")[0] in ("paddle", "paddlify_rt")


_PARAMETER_SETATTR = getattr(EagerParamBase.__setattr__, "__code__", None)


def assigned_by_paddle() -> bool:
    """As `called_by_paddle`, for a setter. Anyone's assignment to a parameter passes through a method of Paddle's."""
    frame = _getframe(1).f_back
    if frame is not None and frame.f_code is _PARAMETER_SETATTR:
        frame = frame.f_back
    return frame is not None and _paddle_modules[frame.f_globals.get("__name__")]


def called_by_converted() -> bool:
    """Whether the caller of the function that asks is in a file that the converter marked."""
    frame = _getframe(1).f_back
    return frame is not None and MARKER in frame.f_globals
