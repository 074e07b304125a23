"""From the line where a tensor goes wrong to the earlier line that made it so.

A Python value that differs between the sides is no fault by itself: it may be a path or a process id. It is only
remembered, with the line where that pair of values first appeared, in case a statement that uses it goes wrong.
"""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from ...compare.findings import Finding
from ...recording.events import Event, Site, decode_plain
from ...recording.snapshots import is_tensor
from ..objects import Notes
from ..session import Session
from .hand_edits import HandEdits
from .tracer import Tracer
from .watches import SETTING

_MOST_SUSPECTS = 10_000
_MOST_HINTS = 3


@dataclass
class Suspect:
    original: Site | None
    converted: Site | None
    text: str


def _differ(expected: Any, actual: Any) -> bool:
    if is_tensor(expected) or is_tensor(actual):
        return False
    if isinstance(expected, str) and isinstance(actual, str) and re.search(r"/|torch|paddl", expected + actual):
        return False
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return any(map(_differ, expected, actual))
    if isinstance(expected, float) and isinstance(actual, float):
        return not math.isclose(expected, actual, rel_tol=1e-5) and repr(expected) != repr(actual)
    return bool(expected != actual)


def differing(reference: Event, values: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    pairs = {label: (expected, values[label]) for label, expected in reference.values.items() if label in values}
    return {label: pair for label, pair in pairs.items() if _differ(*pair)}


def _identity(label: str, pair: tuple[Any, Any]) -> Hashable:
    """Two floats are rare enough to be recognised under any name. True and False are not."""
    is_rare = any(type(each) is float or (type(each) is list and float in map(type, each)) for each in pair)
    return repr(pair) if is_rare else (re.split(r"[.:]", label)[-1], repr(pair))


def _describe(label: str, pair: tuple[Any, Any], owner: str = "") -> str:
    name, _, setting = label.partition(SETTING)
    subject = f"{setting} of {name or owner}" if setting else name
    return f"{subject} is {pair[1]!r} where torch has {pair[0]!r}"


class Blame:
    def __init__(self, session: Session, edits: HandEdits, tracer: Tracer) -> None:
        self._session, self._edits, self._tracer = session, edits, tracer
        # The options of layers, optimizers and loaders that differ. Unlike other values, they rarely do so innocently.
        self._options: list[Suspect] = []
        self._loader_option: Suspect | None = None
        self._suspects: dict[Hashable, Suspect] = {}
        # By place: what a statement that prints may have got its wrong number from.
        self.by_place: dict[str, Suspect] = {}
        # Since tensors last agreed: a line that only the converted program has, and a branch taken differently.
        self.added_line: Site | None = None
        self.added_names: dict[str, Site] = {}
        self.added_writes: Notes[Site] = Notes()
        self.fork: Suspect | None = None
        self.lost_gradient: Suspect | None = None

    def _known(self, pairs: dict[str, tuple[Any, Any]]) -> Suspect | None:
        return next(filter(None, (self._suspects.get(_identity(*item)) for item in pairs.items())), None)

    def note(self, reference: Event, values: dict[str, Any], site: Site | None, lines: dict[str, Site]) -> None:
        """`lines` gives a better line than `site` for some labels."""
        pairs = differing(reference, values)
        # What differs because something else does has that one's origin.
        source = self._known(pairs)
        for label, pair in pairs.items() if len(self._suspects) < _MOST_SUSPECTS else ():
            if (identity := _identity(label, pair)) in self._suspects:
                continue
            line = self._edits.changed_number(*pair) or lines.get(label)
            sites = (self._session.project.original(line), line) if line else (reference.site, site)
            suspect = self._suspects[identity] = source or Suspect(*sites, _describe(label, pair))
            if SETTING in label and suspect not in self._options:
                self._options.append(suspect)
            if SETTING in label and f"{label.partition(SETTING)[0]}{SETTING}sampler" in values:
                self._loader_option = self._loader_option or suspect
        if source is not None:
            self.by_place.setdefault(reference.name, source)

    def _literal(self, label: str, pair: tuple[Any, Any]) -> Suspect | None:
        site = None if label.startswith(SETTING) else self._edits.changed_number(*pair)
        return site and Suspect(self._session.project.original(site), site, _describe(label, pair))

    def made(self, owner: Any, text: str) -> Suspect | None:
        site = self._session.modules.created.get(owner)
        return site and Suspect(self._session.project.original(site), site, text)

    def _within(self, suspect: Suspect, site: Site | None) -> bool:
        if suspect.converted is None or site is None or suspect.converted.file != site.file:
            return False
        statements = self._session.project.statements(site.file)
        return statements.get(site.line) is statements.get(suspect.converted.line)

    def suspect(self, reference: Event, values: dict[str, Any], owner: Any, tensor: Any) -> Suspect | None:
        pairs, around = differing(reference, values), self._tracer.caller_values(reference.kind)
        for label, expected in decode_plain(reference.details.get("around", [])):
            if label in around and _differ(expected, around[label]):
                pairs[label] = (expected, around[label])
        known = self._known(pairs) or next(filter(None, (self._literal(*item) for item in pairs.items())), None)
        options = [_describe(*item, reference.name) for item in pairs.items() if item[0].startswith(SETTING)]
        # A layer or optimizer of the framework's own has no line to blame but the one that made it.
        if options and self._session.framework.owns(type(owner)):
            made = self.made(owner, options[0])
            if made and (known is None or self._within(known, made.converted)):
                return made
        if known is None and (added := self.added_writes.get(tensor) or self.added_line) is not None:
            return Suspect(None, added, "the original has no such line")
        return known or self._loader() or self.fork

    def wrong_class(self, owner: Any, reference: Event | None) -> Suspect | None:
        if reference is None or reference.kind != "call" or not self._session.framework.owns(type(owner)):
            return None
        path = self._session.modules.path_of(owner) or ""
        is_root = "." not in path + reference.name
        return self.made(owner, f"it makes a {path} where the original makes a {reference.name}") if is_root else None

    def _loader(self) -> Suspect | None:
        """A loader with other options, if the difference shows while a loop is fetching its next item."""
        is_fetching = any(each.statement and isinstance(each.statement.node, ast.For) for each in self._tracer.stack)
        return self._loader_option if is_fetching else None

    def settle(self, finding: Finding, suspect: Suspect | None) -> None:
        """Move the blame to the suspect. Without one, say what else differed on the way."""
        if suspect is None:
            for option in self._options[:_MOST_HINTS]:
                place = f"{option.converted.file}:{option.converted.line}" if option.converted else "a deleted line"
                finding.notes.append(f"Earlier, at {place}, {option.text}.")
            return
        if (suspect.original, suspect.converted) != (finding.original, finding.converted):
            finding.seen_at, finding.api = finding.original, ""
        finding.original, finding.converted, finding.cause = suspect.original, suspect.converted, suspect.text
