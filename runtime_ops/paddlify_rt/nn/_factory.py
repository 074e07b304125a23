"""Collecting the keywords that a layer hands on to tensor factories."""

from __future__ import annotations

from typing import Any

_DIRECT = ("device", "dtype", "memory_format")


def factory_kwargs(kwargs: dict[str, Any] | None) -> dict[str, Any]:
    direct = dict(kwargs or {})
    nested = direct.pop("factory_kwargs", {})
    if unknown := direct.keys() - _DIRECT:
        raise TypeError(f"unexpected keywords {sorted(unknown)}")
    if repeated := direct.keys() & nested.keys():
        raise TypeError(f"{sorted(repeated)} given both directly and in factory_kwargs")
    return {**nested, **direct}
