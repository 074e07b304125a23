"""`with_args`: a class with some of its constructor's keywords chosen, which a configuration calls later."""

from __future__ import annotations

import functools
from typing import Any, Callable


class Factory:
    def __init__(self, p: functools.partial[Any], callable_args: dict[str, Callable[[], Any]]) -> None:
        # Libraries read both under torch's names.
        self.p, self.callable_args = p, callable_args

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        late = {name: make() for name, make in self.callable_args.items() if name not in kwargs}
        return self.p(*args, **late, **kwargs)

    def __repr__(self) -> str:
        return f"{self.p!r}{self.callable_args!r}"

    def with_args(self, **kwargs: Any) -> Factory:
        late = {name: make for name, make in self.callable_args.items() if name not in kwargs}
        return Factory(functools.partial(self.p, **kwargs), late)

    def with_callable_args(self, **kwargs: Callable[[], Any]) -> Factory:
        return Factory(self.p, {**self.callable_args, **kwargs})


class Configurable:
    @classmethod
    def with_args(cls, **kwargs: Any) -> Factory:
        return Factory(functools.partial(cls, **kwargs), {})

    @classmethod
    def with_callable_args(cls, **kwargs: Callable[[], Any]) -> Factory:
        return Factory(functools.partial(cls), kwargs)
