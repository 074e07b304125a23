"""The report for programs. docs/recordings.md gives the format."""

from __future__ import annotations

import dataclasses
import json
import math
from typing import Any

from ..compare.findings import Finding
from ..recording.events import Site
from .result import Case

VERSION = 1


def _number(value: float) -> float | str:
    """JSON has no NaN and no infinity."""
    return value if math.isfinite(value) else str(value)


def _finding(case: Case, finding: Finding) -> dict[str, Any]:
    def place(side: int, site: Site | None) -> dict[str, Any] | None:
        if site is None:
            return None
        return {
            "path": case.sources.path(side, site),
            "line": site.line,
            "code": "\n".join(case.sources.excerpt(side, site)),
        }

    return {
        "step": finding.step + 1,
        "module": finding.module or None,
        "what": finding.what,
        "difference": dataclasses.asdict(finding.difference),
        "cause": finding.cause or None,
        "original": place(0, finding.original),
        "converted": place(1, finding.converted),
        "shows_at": place(0, finding.seen_at),
        "rules": case.sources.rules(finding),
        "edited": case.sources.is_edited(finding),
    }


def _case(case: Case) -> dict[str, Any]:
    comparison, coverage = case.comparison, dataclasses.asdict(case.comparison.coverage)
    if coverage["first_sampled_step"] is not None:
        coverage["first_sampled_step"] += 1
    return {
        "name": case.name,
        "verdict": case.verdict,
        "passed": case.passed,
        "summary": case.summary,
        "finding": case.finding and _finding(case, case.finding),
        "notes": [*(case.finding.notes if case.finding else ()), *case.notes],
        "frameworks": dict(zip(("original", "converted"), case.frameworks)),
        "compared": {**coverage, "statements": case.statements},
        "losses": {
            side: {name: [[step + 1, _number(value)] for step, value in curve.points] for name, curve in curves.items()}
            for side, curves in zip(("original", "converted"), comparison.curves)
        },
        "errors": {layer: _number(max(row.values())) for layer, row in comparison.grid.layers.items()},
    }


def render_json(cases: list[Case]) -> str:
    report = {"version": VERSION, "passed": all(case.passed for case in cases), "cases": list(map(_case, cases))}
    return json.dumps(report, indent=1, allow_nan=False) + "\n"
