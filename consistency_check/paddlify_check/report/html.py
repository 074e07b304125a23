"""The report as one page, with no script and nothing to fetch."""

from __future__ import annotations

from pathlib import Path

from ..compare.recordings import Curve
from ..recording.events import Site
from ..sources.line_maps import SUPPORT_FOLDER, lines_of
from .charts import error_table, loss_chart, text
from .result import Case, counted
from .text import facts, heading

_MOST_CHARTS = 6
_MOST_LINES = 6000
_CONTEXT = 12


def _aligned(origins: list[int], original_lines: int) -> list[tuple[int, int]]:
    """Rows of (original line, converted line), with 0 where a side has none."""
    rows, done = [], 0
    for line, origin in enumerate(origins, 1):
        if origin > done:
            rows += [(missing, 0) for missing in range(done + 1, origin)]
        rows.append((origin if origin > done else 0, line))
        done = max(done, origin)
    return rows + [(missing, 0) for missing in range(done + 1, original_lines + 1)]


def _side_by_side(case: Case, name: str, around_finding: bool = False) -> str:
    sources, finding = case.sources, case.finding
    texts = [lines_of(sources.text(side, name).rstrip("\n")) for side in (0, 1)]
    sites = (finding.original, finding.converted) if finding else (None, None)
    marked = [sources.span(side, site) if site and site.file == name else () for side, site in enumerate(sites)]
    rows = _aligned(sources.origins(name)[: len(texts[1])], len(texts[0]))
    if around_finding:
        hits = [at for at, row in enumerate(rows) if row[0] in marked[0] or row[1] in marked[1]] or [0]
        rows = rows[max(hits[0] - _CONTEXT, 0) : hits[-1] + _CONTEXT + 1]
    body = []
    for row in rows:
        lines = [texts[side][line - 1] if 0 < line <= len(texts[side]) else "" for side, line in enumerate(row)]
        kinds = [
            "blamed" if line in marked[side] else "changed" * (lines[0] != lines[1]) for side, line in enumerate(row)
        ]
        cells = (
            f'<th>{line or ""}</th><td class="{kind}">{text(code)}</td>' for line, kind, code in zip(row, kinds, lines)
        )
        body.append(f"<tr>{''.join(cells)}</tr>")
    head = "".join(f'<th colspan="2">{text(sources.path(side, Site(name, 0)))}</th>' for side in (0, 1))
    columns = '<col class="number"><col>' * 2
    return f'<table class="code">{columns}<thead><tr>{head}</tr></thead><tbody>{"".join(body)}</tbody></table>'


def _sources(case: Case) -> str:
    site = case.finding and (case.finding.original or case.finding.converted)
    parts = [_side_by_side(case, site.file, around_finding=True)] if site else []
    room = _MOST_LINES
    for name in case.sources.original:
        length = len(case.sources.origins(name))
        if 1 < length <= room and (not name.startswith(SUPPORT_FOLDER + "/") or (site and site.file == name)):
            room -= length
            parts.append(f"<details><summary>{text(name)}</summary>{_side_by_side(case, name)}</details>")
    return "".join(parts)


def _section(title: str, body: str) -> str:
    return f"<section><h2>{text(title)}</h2>{body}</section>" if body else ""


def _case(case: Case) -> str:
    finding, comparison = case.finding, case.comparison
    notes = [f"Compared {case.coverage_text()}."] if case.coverage_text() else []
    notes += [*(finding.notes if finding else ()), *case.notes]
    frameworks = " and ".join(filter(None, case.frameworks))
    parts = [
        f'<header class="{"passed" if case.passed else "failed"}"><h1>{text(case.verdict.capitalize())}</h1>',
        f"<p>{text(case.summary)}</p><p><code>{text(case.name)}</code>{text(frameworks and f' on {frameworks}')}</p>",
        f"</header><ul>{''.join(f'<li>{text(note)}</li>' for note in notes)}</ul>",
    ]
    if finding is not None:
        rows = "".join(f"<dt>{name}</dt><dd>{text(fact)}</dd>" for name, fact in facts(case))
        parts.append(_section(heading(case), f"<dl>{rows}</dl>"))
    names = list({**comparison.curves[0], **comparison.curves[1]})[:_MOST_CHARTS]
    charts = "".join(
        loss_chart(
            name,
            (comparison.curves[0].get(name, Curve()), comparison.curves[1].get(name, Curve())),
            finding.step if finding else None,
        )
        for name in names
    )
    parts.append(_section("Loss", charts and f'<div class="charts">{charts}</div>'))
    parts.append(_section("Error by layer and step", error_table(comparison.grid, finding.module if finding else "")))
    parts.append(_section("Sources", _sources(case)))
    return f"<article>{''.join(parts)}</article>"


def render_html(cases: list[Case]) -> str:
    if len(cases) == 1:
        title, body = cases[0].verdict, _case(cases[0])
    else:
        passed = [case for case in cases if case.passed]
        title = f"{len(passed)} of {counted(len(cases), 'example')} match"
        listed = "".join(f"<li><code>{text(case.name)}</code></li>" for case in passed)
        body = f"<h1>{title}</h1>{''.join(_case(case) for case in cases if not case.passed)}"
        body += _section("Examples that match", listed and f"<ul>{listed}</ul>")
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        f"<title>paddlify check: {title}</title><style>{style}</style></head><body>{body}</body></html>\n"
    )
