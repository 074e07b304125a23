"""Building a module without initialising it."""

from __future__ import annotations

import inspect
from typing import Any

import paddlify_rt as rt
from paddlify_rt.nn.modules.module import Module

__all__ = ["skip_init"]


def skip_init(module_cls: type, *args: Any, **kwargs: Any) -> Any:
    """The module's values are unspecified, and the random stream is left where it was."""
    if not issubclass(module_cls, Module) or "device" not in inspect.signature(module_cls).parameters:
        raise RuntimeError("skip_init needs a Module class that takes a `device` argument")
    state = rt.get_rng_state()
    try:
        return module_cls(*args, **{"device": "cpu", **kwargs})
    finally:
        rt.set_rng_state(state)
