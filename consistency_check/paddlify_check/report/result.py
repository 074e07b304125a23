"""The result of checking one program or one example."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from ..compare.findings import Finding
from ..compare.recordings import Comparison
from ..recording.events import Site
from ..sources.api_names import torch_calls
from ..sources.line_maps import SUPPORT_FOLDER, lines_of
from ..sources.statements import statements_by_line

_LONGEST_EXCERPT = 8


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """Programs' text may hold terminal escapes, and bytes that are no text at all."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda bad: ascii(bad[0])[1:-1], text)


@dataclass
class Sources:
    """The `files` of both recordings, and where the two trees are as the user named them."""

    original: dict[str, dict[str, Any]] = field(default_factory=dict)
    converted: dict[str, dict[str, Any]] = field(default_factory=dict)
    roots: tuple[str, str] = ("", "")

    def text(self, side: int, name: str) -> str:
        return (self.original, self.converted)[side].get(name, {}).get("text", "")

    def origins(self, name: str) -> list[int]:
        return self.converted.get(name, {}).get("origins", [])

    def path(self, side: int, site: Site) -> str:
        if side == 0 and site.file.startswith(SUPPORT_FOLDER + "/"):
            return site.file.partition("/")[2]
        return site.file if self.roots[side] in ("", ".") else f"{self.roots[side].rstrip('/')}/{site.file}"

    def span(self, side: int, site: Site) -> range:
        """The whole statement if it starts at `site`; a line in the middle of one was named on purpose."""
        statement = statements_by_line(self.text(side, site.file)).get(site.line)
        last = statement.last if statement and statement.first == site.line else site.line
        return range(site.line, last + 1)

    def excerpt(self, side: int, site: Site) -> list[str]:
        span = self.span(side, site)
        return lines_of(self.text(side, site.file))[span.start - 1 : span.stop - 1][:_LONGEST_EXCERPT]

    def complete(self, finding: Finding) -> None:
        """Give a finding that has one side's line the other's, if there is one."""
        if finding.original is None and (site := finding.converted) is not None:
            origin = self.origins(site.file)[site.line - 1 : site.line]
            finding.original = Site(site.file, origin[0]) if any(origin) else None
        elif finding.converted is None and (site := finding.original) is not None:
            origins = self.origins(site.file)
            finding.converted = Site(site.file, origins.index(site.line) + 1) if site.line in origins else None

    def rules(self, finding: Finding) -> list[str]:
        """The rules that rewrote the statement, and the torch names in it that the runtime serves."""
        if finding.api:
            return [finding.api]
        found = []
        if (site := finding.original) is not None:
            by_line = self.converted.get(site.file, {}).get("rules", {})
            found += [rule for line in self.span(0, site) for rule in by_line.get(str(line), ())]
            found += torch_calls(self.text(0, site.file), self.span(0, site))
        return list(dict.fromkeys(rule for rule in found if rule != "torch"))

    def is_edited(self, finding: Finding) -> bool:
        site = finding.converted or finding.original
        return site is not None and bool(self.converted.get(site.file, {}).get("edited"))


@dataclass
class Case:
    """docs/checking.md lists the verdicts."""

    name: str
    verdict: str
    summary: str
    finding: Finding | None = None
    notes: list[str] = field(default_factory=list)
    comparison: Comparison = field(default_factory=Comparison)
    sources: Sources = field(default_factory=Sources)
    frameworks: tuple[str, str] = ("", "")
    statements: int = 0
    strict: bool = False

    @property
    def passed(self) -> bool:
        return self.verdict in ("match", "recorded") or (self.verdict == "drift" and not self.strict)

    def coverage_text(self) -> str:
        coverage = self.comparison.coverage
        counts = {
            "step": coverage.steps,
            "test": coverage.tests,
            "module call": coverage.module_calls,
            "tensor": coverage.tensors,
            "cell": coverage.cells,
            "printed number": coverage.printed_numbers,
            "single statement": self.statements,
        }
        return ", ".join(counted(number, noun) for noun, number in counts.items() if number)
