"""The order of a check: run both sides, compare, and if they differ, rerun them to find out why."""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from ..compare.events import GRADIENT
from ..compare.findings import Finding
from ..compare.recordings import Comparison, compare_printed_of, compare_recordings, printed_finding
from ..errors import CheckError
from ..recording.events import Site
from ..recording.folder import Recording
from ..report.result import Case
from ..side.statements.reproducer import SCRIPT
from . import verdicts
from .options import Options
from .processes import Process, wait_for
from .progress import Progress
from .sides import Side, environment, finish

# Following every statement is this much slower than a plain run, at the most.
_RERUN_SLOWDOWN = 20
# A recording has gradient probes for these steps: a GAN needs two to use both its optimizers.
_RECORDED_PROBES = [0, 1]
# The gradient of a loss near zero is mostly rounding error, which the layers under it magnify. It gets this many times
# `atol` once every statement of that step has passed its probe.
_GRADIENT_SLACK = 100


@dataclasses.dataclass
class Rerun:
    """Paddle's run from torch's values, and torch's second run unless its trace came from a recording."""

    paddle: Recording
    torch: Recording | None
    finding: Finding | None


class Investigation:
    def __init__(self, options: Options, work: Path, progress: Progress) -> None:
        self._options, self._work, self._progress = options, work, progress
        self._runs = 0

    def _start(self, side: str, **plan: Any) -> Side:
        self._runs += 1
        return Side(side, self._options, self._work / f"{self._runs}-{side}", **plan)

    def _rerun_timeout(self) -> float | None:
        return self._options.timeout and self._options.timeout * _RERUN_SLOWDOWN

    def _sound(self, side: Side) -> Recording:
        recording = side.recording()
        if recording.run.ending in ("running", "failed"):
            raise CheckError(f"on torch, the original {recording.run.error}")
        return recording

    def run_original(self, **plan: Any) -> Recording:
        self._progress.stage("Running the original on torch")
        side = self._start("torch", **plan)
        finish([side], self._options.timeout, self._progress)
        return self._sound(side)

    def _repeatability(self, first: Recording, second: Recording) -> dict[str, Any]:
        options = self._options
        again = compare_recordings(first, second, options.tolerances, options.ignored, only_first=True)
        own = again.first
        # Memory that was never written holds zeros in a rerun, and anything in the first run.
        unwritten = own is not None and own.kind in ("parameters", "end") and own.difference.actual in ("0", "0.0")
        finding = None if own is None or unwritten else dataclasses.asdict(own)
        return {"finding": finding, "volatile": sorted(again.printed.places), "steps": again.coverage.steps}

    def record_original(self) -> Recording:
        """With all that a rerun needs, for a machine that has no torch."""
        half = self._options.budget // 2
        reference = self.run_original(budget=half)
        self._progress.stage("Running the original again, statement by statement")
        trace = reference.folder / "trace"
        plan = {"trace": str(trace), "trace_budget": half, "probe_steps": _RECORDED_PROBES, "needed_step": sys.maxsize}
        side = self._start("torch", budget=half, **plan)
        finish([side], self._rerun_timeout(), self._progress)
        second, run = self._sound(side), reference.run
        run.repeatability = self._repeatability(reference, second)
        run.files = {**second.run.files, **run.files}
        run.sizes["trace"] = trace.stat().st_size if trace.exists() else run.sizes.pop("trace", 0)
        trace.touch()
        run.save(reference.folder)
        return reference

    def run_converted(self, reference: Recording) -> Recording:
        self._progress.stage("Running the converted program on Paddle")
        side = self._start("paddle", references=[str(reference.folder)])
        finish([side], self._options.timeout, self._progress)
        return side.recording(may_exit=reference.run.ending == "exited")

    def _rerun(self, reference: Recording, stage: str, needed_step: int = 0, **plan: Any) -> Rerun:
        self._progress.stage(stage)
        references = [str(reference.folder)]
        if self._options.source is None:
            sides = [self._start("paddle", references=references, trace=str(reference.folder / "trace"), **plan)]
        else:
            # Through a pipe every tensor goes whole, however long the run.
            reading, writing = os.pipe()
            with contextlib.suppress(OSError):
                fcntl.fcntl(writing, getattr(fcntl, "F_SETPIPE_SZ", 1031), 2**20)
            try:
                sides = [
                    self._start("torch", trace=writing, needed_step=needed_step, **plan),
                    self._start("paddle", references=references, trace=reading, **plan),
                ]
            finally:
                os.close(reading)
                os.close(writing)
        finish(sides, self._rerun_timeout(), self._progress)
        paddle = sides[-1].recording()
        found = paddle.run.rerun.get("finding")
        return Rerun(paddle, sides[0].recording() if len(sides) == 2 else None, found and Finding.from_json(found))

    def _narrow_gradient(self, reference: Recording, rerun: Rerun) -> tuple[Rerun, dict[str, Any]]:
        """Returns the rerun to believe, and the plan that it was made with."""
        finding = rerun.finding
        if finding is None or not finding.label.endswith(GRADIENT) or finding.kind != "gradients":
            return rerun, {}
        # A graph is often built before the last step, as a GAN's fake images are.
        steps = range(max(finding.step - 1, 0), finding.step + 1) if self._options.source else _RECORDED_PROBES
        plan = {"probe_steps": list(steps), "gradient_slack": _GRADIENT_SLACK if finding.step in steps else 1}
        # Probes ask more of autograd than the program does, so they may fail where it works.
        with contextlib.suppress(CheckError):
            probed = self._rerun(reference, "Following the gradient through each statement", 0, **plan)
            run, found = probed.paddle.run, probed.finding
            if found is None and run.ending in ("finished", "stopped") and run.steps >= finding.step:
                run.rerun.update(slack_from=finding.step, slack=plan["gradient_slack"])
                return probed, plan
            if found is not None and found.kind == "probe":
                found.notes.append(f"It makes {finding.what} wrong: {finding.difference.text}.")
                return probed, plan
            if found is not None and not found.label.endswith(GRADIENT):
                return probed, plan
        return rerun, {}

    def _run_reproducer(self, side: str, script: Path) -> Process:
        python = self._options.torch_python if side == "torch" else self._options.paddle_python
        variables = environment(side)
        if side == "paddle" and self._options.runtime:
            (self._work / "runtime").mkdir()
            (self._work / "runtime/paddlify_rt").symlink_to(self._options.runtime)
            variables["PYTHONPATH"] = str(self._work / "runtime")
        command = [python, str(script), *(["--torch"] if side == "torch" else [])]
        process = Process(command, script.parent, self._work / f"reproducer-{side}.log", variables)
        wait_for([process], self._options.timeout, lambda: None)
        return process

    def _write_reproducer(self, reference: Recording, rerun: Rerun, plan: dict[str, Any]) -> str:
        """Returns a note that says how it went."""
        capture, target, folder = rerun.paddle.run.rerun.get("capture"), self._options.reproducer, self._work / "script"
        assert target is not None
        obstacle = "it shows in no single statement, layer or optimizer step"
        if capture:
            folder.mkdir()
            plan = {**plan, "capture": capture, "reproducer": str(folder)}
            obstacle = self._rerun(reference, "Writing a reproducer", **plan).paddle.run.rerun.get("obstacle", obstacle)
        if obstacle:
            return f"No reproducer was written, because {obstacle}."
        ran = self._options.source is None or self._run_reproducer("torch", folder / SCRIPT).code == 0
        if (
            not ran
            or "Paddle's result is not torch's" not in self._run_reproducer("paddle", folder / SCRIPT).output_tail()
        ):
            return "No reproducer was written, because the difference does not show outside the program."
        shutil.copytree(folder, target, dirs_exist_ok=True)
        return f"{target / SCRIPT} reproduces it."

    def _printed_fault(self, reference: Recording, rerun: Rerun, volatile: list[str]) -> Finding | None:
        options = self._options
        printed = compare_printed_of(
            rerun.torch or reference, rerun.paddle, options.tolerances, options.ignored, volatile
        )
        finding, line = printed_finding(printed), printed.first and printed.first.actual
        if finding and line and (origin := rerun.paddle.run.rerun.get("origins", {}).get(line.name)):
            finding.seen_at, finding.cause = finding.original, origin["text"]
            finding.original, finding.converted = (
                origin[name] and Site(*origin[name]) for name in ("original", "converted")
            )
        return finding

    def compare(self, reference: Recording, converted: Recording) -> Comparison:
        self._progress.stage("Comparing")
        volatile = reference.run.repeatability.get("volatile", [])
        return compare_recordings(reference, converted, self._options.tolerances, self._options.ignored, volatile)

    def judge(self, reference: Recording, converted: Recording) -> Case:
        """Compare two runs, and look for the cause of any difference if the programs are at hand."""
        options, comparison = self._options, self.compare(reference, converted)
        first, repeatability = comparison.earliest(), reference.run.repeatability
        can_rerun = options.output is not None and (options.source is not None or "trace" in reference.run.sizes)
        # The plain run sees too little of a program without modules, or of the functions that tests call.
        is_unseen = not comparison.coverage.module_calls or comparison.coverage.tests
        wants_rerun = first is not None or options.deep or is_unseen or converted.run.ending == "failed"
        has_runs = reference.run.framework and converted.run.framework and converted.run.ending != "running"
        if first is not None and first.kind == "export":  # A graph has no statements to follow.
            return verdicts.decide(reference, converted, comparison, repeatability, fault=first)
        if not (can_rerun and wants_rerun and has_runs):
            return verdicts.decide(reference, converted, comparison, repeatability)

        stage = "Looking for the cause" if first or converted.run.ending == "failed" else "Looking closer"
        rerun = self._rerun(
            reference, f"{stage}: running each statement from torch's values", first.step if first else 0
        )
        if rerun.torch is not None:
            repeatability = self._repeatability(reference, rerun.torch)
            reference.run.files = {**rerun.torch.run.files, **reference.run.files}
            comparison.printed = compare_printed_of(
                reference, converted, options.tolerances, options.ignored, repeatability["volatile"]
            )
            comparison.coverage.printed_numbers = comparison.printed.compared
        if not verdicts.is_unrepeatable(repeatability, rerun.finding or comparison.earliest()):
            rerun, plan = self._narrow_gradient(reference, rerun)
            rerun.finding = rerun.finding or self._printed_fault(reference, rerun, repeatability.get("volatile", []))
            if rerun.finding is not None and options.reproducer is not None:
                rerun.finding.notes.append(self._write_reproducer(reference, rerun, plan))
        converted.run.files = {**rerun.paddle.run.files, **converted.run.files}
        return verdicts.decide(reference, converted, comparison, repeatability, rerun.paddle.run, rerun.finding)
