"""The handle that every hook registration returns."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from typing import Any

__all__ = ["RemovableHandle"]


class RemovableHandle:
    """Owns the key `id` in a dictionary of hooks, and in any dictionaries of their options."""

    next_id = 0

    def __init__(self, hooks_dict: Any, *, extra_dict: Any = None) -> None:
        self.id = RemovableHandle.next_id
        RemovableHandle.next_id += 1
        self._watch(hooks_dict, [extra_dict] if isinstance(extra_dict, dict) else extra_dict or [])

    def _watch(self, hooks: Any, options: Any) -> None:
        self.hooks_dict_ref = weakref.ref(hooks)
        self.extra_dict_ref = tuple(weakref.ref(table) for table in options)

    def remove(self) -> None:
        for reference in (self.hooks_dict_ref, *self.extra_dict_ref):
            table = reference()
            if table is not None:
                table.pop(self.id, None)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.hooks_dict_ref(), self.id, tuple(reference() for reference in self.extra_dict_ref)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        hooks, self.id, *options = state
        RemovableHandle.next_id = max(RemovableHandle.next_id, self.id + 1)
        alive = [table for table in (options[0] if options else ()) if table is not None]
        self._watch(OrderedDict() if hooks is None else hooks, alive)

    def __enter__(self) -> RemovableHandle:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()
