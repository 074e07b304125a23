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
    for side, (name, site) in enumerate((("original", finding.original), ("converted", finding.converted))):
        if site is not None:
            code = textwrap.indent(textwrap.dedent("\n".join(sources.excerpt(side, site))), "  ")
            rows.append((name, f"{sources.path(side, site)}:{site.line}\n{code}".rstrip()))
        elif (finding.original or finding.converted) and case.verdict == "fault":
            rows.append((name, "has no such line"))
    if finding.seen_at is not None:
        rows.append(("shows at", f"{sources.path(0, finding.seen_at)}:{finding.seen_at.line}"))
    if (finding.original or finding.converted) and case.verdict != "unrepeatable":
        rules = ", ".join(sources.rules(finding)) or "none; the runtime serves the tensor operations of this line"
        rows.append(("rule", rules + "\nThe converted file is not as paddlify wrote it." * sources.is_edited(finding)))
    return [(name, text) for name, text in rows if text]


def heading(case: Case) -> str:
    assert case.finding is not None
    step = f", in step {case.finding.step + 1}" if case.comparison.coverage.steps or case.finding.step else ""
    if case.finding.kind in ("printed", "end") and case.finding.step:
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
