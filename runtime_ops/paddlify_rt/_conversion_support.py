"""Names that the converter writes into its output and that torch does not have."""

from __future__ import annotations

import abc
import functools
import traceback
from pathlib import Path
from typing import Any, Callable, NoReturn

from ._core.errors import UnsupportedError
from ._core.registry import CALL_SITE_METHODS
from ._core.tensors import is_tensor


def bound(receiver: Any, name: str) -> Any:
    """`receiver.name` as a value, with torch's meaning if the receiver is a tensor."""
    if is_tensor(receiver) and name in CALL_SITE_METHODS:
        return functools.partial(CALL_SITE_METHODS[name], receiver)
    return getattr(receiver, name)


def _is_loading_package() -> bool:
    """Whether a package that was converted with `--with` is being imported."""
    running = (frame.f_code for frame, _ in traceback.walk_stack(None))
    return any(code.co_name == "<module>" and "_paddlify" in Path(code.co_filename).parts for code in running)


class _Unsupported(abc.ABCMeta):
    """A torch name that nothing implements. It can be named, annotated with and subclassed, but not used."""

    torch_name: str

    def _refuse(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise UnsupportedError(f"{cls.torch_name} has no counterpart in paddlify_rt; this code must be ported by hand")

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        # A library may make such an object as it is imported, for a feature that the program never uses.
        name = cls.__dict__.get("torch_name", "").rpartition(".")[2]
        if name.lstrip("_")[:1].isupper() and _is_loading_package():
            return unsupported(f"{cls.torch_name}(...)")
        cls._refuse()

    __enter__ = __exit__ = __iter__ = __index__ = __float__ = _refuse

    def __bool__(cls) -> bool:
        # It may stand for a flag, whose value we do not know. A subclass is plainly true, and so is an object.
        return "torch_name" not in cls.__dict__ or cls.torch_name.endswith("(...)") or cls._refuse()

    def __getattr__(cls, name: str) -> Any:
        # Python probes classes for private names, but many operators have one too: `torch.ops.aten._to_copy`.
        private = "__" if cls.__dict__.get("torch_name", "").startswith("torch.ops.") else "_"
        if name.startswith(private) or "torch_name" not in cls.__dict__:
            raise AttributeError(name)
        return unsupported(f"{cls.torch_name}.{name}")

    def __getitem__(cls, item: Any) -> Any:
        return cls

    def __repr__(cls) -> str:
        return f"<unsupported {cls.torch_name}>"

    def decorator(cls, decorated: Any) -> Any:
        """Used as a decorator: the function can be defined, and raises when it is called."""

        @functools.wraps(decorated, updated=())
        def refuse(*args: Any, **kwargs: Any) -> NoReturn:
            cls._refuse()

        return refuse

    def decorator_factory(cls, *args: Any, **kwargs: Any) -> Callable[[Any], Any]:
        return cls.decorator


@functools.cache
def unsupported(name: str) -> Any:
    """The stand-in for the torch name `name`."""
    return _Unsupported(name.removesuffix("(...)").rpartition(".")[2], (), {"torch_name": name})
