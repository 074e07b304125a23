"""The report for a terminal or a log."""

from __future__ import annotations

import textwrap

from ..compare.findings import Finding
from .result import Case, counted, printable

_HEADINGS = {"drift": "First beyond the tolerance", "crash": "Failure"}


def headline(finding: Finding) -> str:
    joint = " " if finding.kind in ("crash", "printed") else ": "
    return f"{'it' if finding.kind == 'printed' else finding.what}{joint}{finding.difference.text}"


def facts(case: Case) -> list[tuple[str, str]]:
    """The finding, as rows of a name and a text."""
    finding, sources = case.finding, case.sources
    if finding is None:
        return []
    rows = [("module", finding.module), ("error", headline(finding)), ("cause", finding.cause)]
    places = [("original", 0, finding.original), ("converted", 1, finding.converted), ("shows at", 0, finding.seen_at)]
    has_line = bool(finding.original or finding.converted) and case.verdict != "unrepeatable"
    for name, side, site in places:
        if name == "shows at" and has_line:
            rows.append(("rule", ", ".join(sources.rules(finding)) or "none: the converter left this line as it was"))
            rows.append(("edited", "the converted file is not as paddlify wrote it" * sources.is_edited(finding)))
        if site is not None:
            code = textwrap.indent(textwrap.dedent("\n".join(sources.excerpt(side, site))), "  ")
            whose = " of the original" * (name == "shows at" and not sources.roots[0])
            rows.append((name, f"{sources.path(side, site)}:{site.line}{whose}\n{code}".rstrip()))
        elif has_line and case.verdict == "fault" and name != "shows at":
            rows.append((name, "has no such line"))
    return [(name, text) for name, text in rows if text]


def heading(case: Case) -> str:
    assert case.finding is not None
    step = f", in step {case.finding.step + 1}" if case.comparison.coverage.steps or case.finding.step else ""
    if case.finding.step and (case.finding.kind == "printed" or case.finding.step == case.comparison.coverage.steps):
        step = f", after step {case.finding.step}"
    return _HEADINGS.get(case.verdict, "First difference") + step


def details(case: Case) -> str:
    blocks = []
    if case.finding is not None:
        rows = [f"  {name:<11}" + text.replace("\n", "\n" + " " * 13) for name, text in facts(case)]
        blocks += ["\n".join([f"{heading(case)}:", *rows]), "\n".join(case.finding.notes)]
    between = f" between {' and '.join(case.frameworks)}" if all(case.frameworks) else ""
    compared = [f"Compared {case.coverage_text()}{between}."] if case.coverage_text() else []
    return printable("\n\n".join(filter(None, [*blocks, "\n".join([*compared, *case.notes])])))


def _verdict(word: str, passed: bool, colour: bool) -> str:
    return f"\x1b[1;{32 if passed else 31}m{word}\x1b[0m" if colour else word


def render_text(cases: list[Case], colour: bool = False) -> str:
    parts = []
    for case in cases if len(cases) == 1 else [case for case in cases if not case.passed]:
        name = f"{printable(case.name)}\n" if len(cases) > 1 else ""
        verdict = f"{_verdict(case.verdict.upper(), case.passed, colour)}: {printable(case.summary)}"
        parts.append(name + "\n\n".join(filter(None, [verdict, details(case)])))
    if len(cases) != 1:
        passed = sum(case.passed for case in cases)
        word = _verdict("MATCH" if passed == len(cases) else "FAULT", passed == len(cases), colour)
        parts.append(f"{word}: {passed} of {counted(len(cases), 'example')} give torch's numbers.")
    return "\n\n".join(parts) + "\n"
