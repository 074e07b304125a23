"""oneDNN. The runtime has no tensors in its layout, so the switches are only remembered."""

from __future__ import annotations

import contextlib
import sys

from ._switches import switched

__all__ = ["allow_tf32", "deterministic", "enabled", "flags", "is_available"]

enabled = True
deterministic = False
allow_tf32 = False


def is_available() -> bool:
    return False


def flags(
    enabled: bool = False, deterministic: bool = False, allow_tf32: bool = True
) -> contextlib.AbstractContextManager[None]:
    return switched(sys.modules[__name__], enabled=enabled, deterministic=deterministic, allow_tf32=allow_tf32)
