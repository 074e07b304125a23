"""Which tensors show the same elements.

Paddle's autograd and its graphs do not know that a view and its base are one thing, and a few of torch's views are
copies in Paddle. So each view records how it was made from its root, and each root knows its live views. The write path
uses that to bring them all up to date.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import Any, Callable

from . import native
from .tensors import Eager, Tensor, notes


class _Untransferable:
    """Records describe live memory, so a copied or pickled tensor starts without them."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


class View(_Untransferable):
    """One step from `parent` (None for the root): `make(tensor, *arguments)`."""

    __slots__ = ("root", "parent", "make", "arguments", "shares_memory")

    def __init__(
        self, root: Tensor, parent: View | None, make: Callable[..., Tensor], arguments: tuple[Any, ...], shares: bool
    ) -> None:
        self.root = root
        self.parent = parent
        self.make = make
        self.arguments = arguments
        self.shares_memory: bool = shares and (parent is None or parent.shares_memory)

    def steps(self) -> list[tuple[Callable[..., Tensor], tuple[Any, ...]]]:
        found = []
        step: View | None = self
        while step is not None:
            found.append((step.make, step.arguments))
            step = step.parent
        return found[::-1]


def replay(steps: list[tuple[Callable[..., Tensor], tuple[Any, ...]]], tensor: Tensor) -> Tensor:
    for make, arguments in steps:
        tensor = make(tensor, *arguments)
    return tensor


class Relatives(_Untransferable):
    """Tensors held weakly. Dead ones are swept out whenever the list has doubled."""

    __slots__ = ("_references", "_limit")

    def __init__(self) -> None:
        self._references: list[weakref.ref[Tensor]] = []
        self._limit = 16

    def add(self, tensor: Tensor) -> None:
        if len(self._references) >= self._limit:
            self._references = [reference for reference in self._references if reference() is not None]
            self._limit = 2 * len(self._references) + 16
        self._references.append(weakref.ref(tensor))

    def __iter__(self) -> Iterator[Tensor]:
        return iter([tensor for reference in self._references if (tensor := reference()) is not None])


class Alias(_Untransferable):
    """Marks a root that has its own history but someone else's memory, as `detach()` and `.data` have."""

    __slots__ = ("owner", "steps")

    def __init__(self, owner: Any, steps: list[tuple[Callable[..., Tensor], tuple[Any, ...]]]) -> None:
        # Held weakly, or a detached tensor would keep its source's graph alive.
        self.owner = weakref.ref(owner)
        self.steps = steps


def _enlist(root: Tensor, role: str, tensor: Tensor) -> None:
    root_notes = notes(root)
    relatives = root_notes.get(role)
    if relatives is None:
        relatives = root_notes[role] = Relatives()
    relatives.add(tensor)


def view_of(tensor: Tensor) -> View | None:
    return notes(tensor).get("_rt_view")


def root_of(tensor: Tensor) -> Tensor:
    view = view_of(tensor)
    return tensor if view is None else view.root


def shares_memory(tensor: Tensor) -> bool:
    """False for a view that Paddle holds as a copy, such as the result of `expand`."""
    view = view_of(tensor)
    return view is None or view.shares_memory


def record(result: Tensor, source: Tensor, make: Callable[..., Tensor], *arguments: Any, shares: bool = True) -> Tensor:
    """Note that `result` is the view `make(source, *arguments)`, and return it."""
    if result is not source:
        parent = view_of(source)
        root = source if parent is None else parent.root
        adopt(result, View(root, parent, make, arguments, shares))
    return result


def adopt(tensor: Tensor, view: View) -> None:
    notes(tensor)["_rt_view"] = view
    _enlist(view.root, "_rt_views" if view.shares_memory else "_rt_copies", tensor)


def hand_over(tensor: Tensor, heir: Tensor) -> None:
    """Let `heir` take the place of `tensor` among its relatives."""
    own = notes(tensor)
    if (view := own.pop("_rt_view", None)) is not None:
        adopt(heir, view)
    for role in ("_rt_views", "_rt_copies"):
        for relative in own.pop(role, None) or ():
            if (view := view_of(relative)) is not None:
                view.root = heir
                adopt(relative, view)
    if (alias := own.pop("_rt_alias", None)) is not None:
        notes(heir)["_rt_alias"] = alias
    for relative in own.pop("_rt_aliases", None) or ():
        if memory_owner(relative) is tensor:
            notes(relative)["_rt_alias"].owner = weakref.ref(heir)
            _enlist(heir, "_rt_aliases", relative)


def make_view(source: Tensor, make: Callable[..., Tensor], *arguments: Any, shares: bool = True) -> Tensor:
    return record(make(source, *arguments), source, make, *arguments, shares=shares)


def record_alias(alias: Tensor, source: Tensor) -> Tensor:
    """Note that `alias` shows the elements of `source` without sharing its history, and return it."""
    view = view_of(source)
    if view is None or view.shares_memory:
        root = source if view is None else view.root
        alias_notes = notes(root).get("_rt_alias")
        steps = [] if view is None else view.steps()
        # An alias of an alias leads to the first owner, because the one between is often a temporary.
        if alias_notes is not None and (owner := alias_notes.owner()) is not None and root.stop_gradient:
            root, steps = owner, alias_notes.steps + steps
        notes(alias)["_rt_alias"] = Alias(root, steps)
        if isinstance(root, Eager) and (root.stop_gradient or not native.is_leaf(root)):
            _enlist(root, "_rt_aliases", alias)
    return alias


def lend_memory(tensor: Tensor, owner: Any) -> Tensor:
    """Note that the memory of `tensor` must stay where it is while `owner` lives, and return the tensor."""
    notes(tensor)["_rt_alias"] = Alias(owner, [])
    return tensor


def memory_owner(root: Tensor) -> Any:
    """Whoever else still sees the memory of a root, or None."""
    alias = notes(root).get("_rt_alias")
    return None if alias is None else alias.owner()


def forget(tensor: Tensor) -> None:
    """Cut all ties, for a tensor that moves to other memory."""
    own = notes(tensor)
    for role in ("_rt_views", "_rt_copies"):
        for view in own.pop(role, None) or ():
            notes(view).pop("_rt_view", None)
    for key in ("_rt_view", "_rt_alias", "_rt_aliases"):
        own.pop(key, None)
