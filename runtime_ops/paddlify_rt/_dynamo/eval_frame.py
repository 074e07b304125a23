"""The wrapper that `compile` puts round a module."""

from __future__ import annotations

from typing import Any

from paddlify_rt.nn.modules.module import Module

__all__ = ["OptimizedModule"]


class OptimizedModule(Module):
    """Adds no behaviour, but programs and checkpoints depend on the `_orig_mod.` prefix that it gives to keys."""

    def __init__(self, mod: Module) -> None:
        super().__init__()
        self._orig_mod = mod

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._orig_mod(*args, **kwargs)

    def _wrapped(self) -> Any:
        return vars(self).get("_modules", {}).get("_orig_mod")

    @property
    def training(self) -> bool:  # type: ignore[override]
        return self._wrapped().training

    @training.setter
    def training(self, mode: bool) -> None:
        self._wrapped().training = mode

    def __getattr__(self, name: str) -> Any:
        wrapped = self._wrapped()
        if wrapped is None or name == "_orig_mod" or name.startswith(("__", "_paddle")):
            return super().__getattr__(name)
        return getattr(wrapped, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._wrapped() is None or name == "_orig_mod" or name in vars(self) or hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            setattr(self._wrapped(), name, value)

    def __delattr__(self, name: str) -> None:
        if name == "_orig_mod" or name in vars(self):
            super().__delattr__(name)
        else:
            delattr(self._wrapped(), name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self._wrapped())})

    def __len__(self) -> int:
        return len(self._wrapped())

    def __bool__(self) -> bool:
        return bool(self._wrapped())
