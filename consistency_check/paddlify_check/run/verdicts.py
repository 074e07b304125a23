"""From what the runs showed to one verdict, with a note on everything that was not compared in full."""

from __future__ import annotations

import shlex
from typing import Any

from ..compare.findings import Finding
from ..compare.recordings import Comparison
from ..compare.values import Difference
from ..recording.events import Site
from ..recording.folder import Recording, Run
from ..report.result import Case, Sources, counted


def is_unrepeatable(repeatability: dict[str, Any], finding: Finding | None) -> bool:
    """Whether the original already differs from itself by the time that the converted program differs from it."""
    own = repeatability.get("finding")
    return bool(own and finding and own["step"] <= finding.step)


def _notes(reference: Run, converted: Run, comparison: Comparison, repeatability: dict[str, Any]) -> list[str]:
    coverage, notes = comparison.coverage, []
    if coverage.first_sampled_step is not None:
        notes.append(
            f"To fit the budget, {coverage.sampled_tensors:,} of {counted(coverage.tensors, 'tensor')} were compared "
            f"by a sample and their extremes, from step {coverage.first_sampled_step + 1} on. Raise --budget for more."
        )
    if "full" in (reference.ending, converted.ending):
        notes.append(f"The budget ran out in step {coverage.steps + 1}; the rest of the run was not compared.")
    if coverage.unreadable_tensors:
        notes.append(
            f"{counted(coverage.unreadable_tensors, 'tensor')} could not be read, as nested and lazy ones cannot."
        )
    if converted.replayed:
        places = ", ".join(list(converted.replayed)[:5]) + ", ..." * (len(converted.replayed) > 5)
        notes.append(
            f"Replayed {counted(sum(converted.replayed.values()), 'random draw')} from torch, at {places}. "
            "Outside the check, the converted program draws other values there."
        )
    if reference.unreplayed:
        notes.append(f"The budget had no room for {counted(reference.unreplayed, 'random draw')}, which may differ.")
    if volatile := sorted({place.rpartition(" ")[0] for place in repeatability.get("volatile", ())}):
        notes.append(
            f"Left out printed numbers that differ between two runs of the original, at {', '.join(volatile)}."
        )
    if converted.imported_torch:
        notes.append("The converted program imported torch, so a package that it uses is not converted; see --with.")
    return notes


def _doubts(reference: Run, converted: Run) -> list[str]:
    """Reasons why the two sides may not be the same program at all."""
    doubts = []
    if reference.command != converted.command:
        doubts.append(f"The original was recorded with another command: {shlex.join(reference.command)}")
    if stale := [name for name, file in converted.files.items() if file.get("stale")]:
        doubts.append(f"The original that ran is not the one that was converted: see {', '.join(stale[:5])}.")
    return doubts


def _crash(converted: Run) -> Finding:
    site = Site(*converted.error_site) if converted.error_site else None
    return Finding(
        "crash", converted.steps, "the converted program", Difference("error", converted.error), converted=site
    )


def _verdict(
    reference: Run, converted: Run, comparison: Comparison, rerun: Run | None, fault: Finding | None
) -> tuple[str, str]:
    first, coverage = comparison.earliest(), comparison.coverage
    if fault is not None:
        return "fault", "The converted program differs from the original, and not by rounding."
    if converted.ending in ("failed", "running"):
        return "crash", "The converted program fails where the original does not."
    if not reference.framework or not (coverage.tensors or (rerun and rerun.rerun.get("statements"))):
        why = "no tensor was seen" if reference.framework else "the original never imported torch"
        return "empty", f"Nothing was compared: {why}. Only the main thread of the command's own process is watched."
    if rerun is not None and (cut := rerun.rerun.get("trace_ending")) in ("cut", "full"):
        if first is not None and (cut == "cut" or reference.ending != "full"):
            advice = "Record with a larger --budget or fewer --steps."
            return (
                "undecided",
                f"The runs differ. No fault shows before step {rerun.steps + 1}, where the trace ends. {advice}",
            )
    elif rerun is not None and (cut or rerun.ending in ("failed", "running")) and first is not None:
        why = f"the converted program {rerun.error}" if rerun.error else "the original failed."
        return "undecided", f"The runs differ, and the cause is unknown. In the rerun, {why}"
    if first is None:
        return "match", "The converted program gives torch's numbers."
    if rerun is None:
        return (
            "undecided",
            "The runs differ. Recordings alone cannot tell a fault from rounding; use --against for that.",
        )
    return (
        "drift",
        "The runs drift apart by rounding alone: given torch's values, every statement gives torch's result.",
    )


def decide(
    reference: Recording,
    converted: Recording,
    comparison: Comparison,
    repeatability: dict[str, Any],
    rerun: Run | None = None,
    fault: Finding | None = None,
) -> Case:
    first, sources = comparison.earliest(), Sources(reference.run.files, converted.run.files)
    verdict, summary = _verdict(reference.run, converted.run, comparison, rerun, fault)
    finding = _crash(converted.run) if verdict == "crash" else fault or first
    notes = _notes(reference.run, converted.run, comparison, repeatability)
    if verdict in ("fault", "drift", "undecided") and is_unrepeatable(repeatability, fault or first):
        verdict, finding = "unrepeatable", Finding.from_json(repeatability["finding"])
        summary = "The original is not repeatable: two runs of it on torch differ, with the same seed."
        finding.converted = None
        finding.difference.text = finding.difference.text.replace("torch has", "the first run has")
        notes.insert(0, "Look for a seed taken from the clock, an unseeded generator, or a file left by the last run.")
    elif verdict == "fault" and converted.run.ending in ("failed", "running"):
        notes.insert(0, f"Left to itself, the converted program {converted.run.error}")
    elif verdict in ("fault", "undecided") and converted.run.error and not reference.run.error:
        notes.insert(0, f"These tests fail on Paddle alone:\n{converted.run.error}")
    if (
        verdict == "match"
        and rerun is not None
        and (rerun.rerun.get("trace_ending") or rerun.error != converted.run.error)
    ):
        notes.append(f"Single statements were compared only until step {rerun.steps + 1}.")
    if rerun is not None and "slack_from" in rerun.rerun:
        notes.append(
            f"In step {rerun.rerun['slack_from'] + 1} a whole backward pass missed the tolerance though no statement's "
            "own gradient did, as happens with a loss near zero. "
            f"In the rerun, gradients got {rerun.rerun['slack']} times atol."
        )
    if reference.run.error:
        notes.append("Some tests fail on torch too.")
    if finding is not None:
        sources.complete(finding)
    if finding is not None and verdict == "unrepeatable":
        finding.converted = None
    if verdict == "drift" and finding is not None and finding.kind == "step":
        finding.notes.append(
            "An optimizer such as Adam makes a full step out of the rounding noise in a tiny gradient."
        )
    summary = "\n".join([summary, *_doubts(reference.run, converted.run)])
    case = Case(shlex.join(converted.run.command), verdict, summary, finding, notes, comparison, sources)
    case.frameworks = (reference.run.framework, converted.run.framework)
    case.statements = rerun.rerun.get("statements", 0) if rerun else 0
    return case
