"""The CPU as a device module, for code that treats all devices alike."""

from __future__ import annotations

from typing import Any

__all__ = ["current_device", "device_count", "is_available", "set_device", "synchronize"]


def is_available() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> str:
    return "cpu"


def set_device(device: Any) -> None:
    """There is only one CPU device."""


def synchronize(device: Any = None) -> None:
    """CPU operations have finished when they return."""
