"""`check --rules`: converts the examples of the mappings, then runs each on both sides in a process of its own."""

from __future__ import annotations

import dataclasses
import json
import subprocess
from pathlib import Path
from typing import Any

from ..compare.findings import Finding
from ..compare.recordings import compare_recordings
from ..compare.values import Difference
from ..errors import CheckError
from ..recording.events import Site
from ..recording.folder import DESCRIPTION, Recording
from ..report.result import Case, Sources
from ..side.plan import Plan
from ..sources.line_maps import Conversion
from .example_programs import program_for
from .options import Options
from .processes import LAUNCHER, Process, wait_for
from .progress import Progress
from .sides import environment

_PACKAGE = Path(__file__).resolve().parents[1]
_SECONDS_EACH = 60


@dataclasses.dataclass
class Example:
    origin: str
    rule: str
    code: str
    file: str = ""


def _examples_in(path: Path, origin: str) -> list[Example]:
    try:
        data = json.loads(path.read_bytes())
        named = [(rule["match"].partition("(")[0].strip(), rule) for rule in data.get("rules", ())]
        named += [(f"torch.Tensor.{method['name']}", method) for method in data.get("methods", ())]
        return [Example(origin, name, str(code)) for name, entry in named for code in entry["examples"]]
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise CheckError(f"cannot read the rules of {path}: {error}") from None


def _convert(options: Options, source: Path, output: Path, rule_files: list[Path]) -> None:
    command = [
        options.executable,
        "convert",
        str(source),
        "-o",
        str(output),
        *(f"--rules={path}" for path in rule_files),
    ]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode not in (0, 1):
        raise CheckError(done.stderr.strip().removeprefix("paddlify: error: "))


def _run_all(options: Options, work: Path, examples: list[Example], side: str, progress: Progress) -> None:
    progress.stage(f"Running {len(examples)} examples on {'torch' if side == 'torch' else 'Paddle'}")
    results, root = work / side, work / ("original" if side == "torch" else "converted")
    results.mkdir()
    plans = [
        Plan(side, str(root), [each.file], str(results / each.file[:-3]), options.budget, options.seed)
        for each in examples
    ]
    for plan in plans if side == "paddle" else ():
        plan.references, plan.runtime = [str(work / "torch" / Path(plan.folder).name)], options.runtime
    request: dict[str, Any] = {
        "plans": list(map(dataclasses.asdict, plans)),
        "timeout": options.timeout or _SECONDS_EACH,
    }
    results.with_suffix(".plan").write_text(json.dumps(request))
    python = options.torch_python if side == "torch" else options.paddle_python
    command = [python, str(LAUNCHER), "side.examples", str(results.with_suffix(".plan"))]
    process = Process(command, root, results.with_suffix(".log"), environment(side, is_rerun=True))
    wait_for([process], None, lambda: progress.update(f"{len(list(results.glob('*.log')))} started"))
    if process.code != 0:
        raise CheckError(
            f"{python} could not run the examples; is it the right --{side}-python?\n{process.output_tail(5)}"
        )


def _failure(folder: Path) -> str:
    run = Recording(folder).run if (folder / DESCRIPTION).exists() else None
    if run is not None and run.ending == "finished":
        return ""
    return (run and run.error) or folder.with_suffix(".log").read_text(errors="replace")[-2000:] or "it died"


def _judge(options: Options, work: Path, example: Example, conversion: Conversion) -> Case:
    name, folders = (
        f"{example.origin}: {example.code}",
        [work / side / example.file[:-3] for side in ("torch", "paddle")],
    )
    if error := _failure(folders[0]):
        return Case(name, "empty", f"The example fails on torch itself:\n{error.rstrip()}")
    if not any(example.rule in rules for rules in conversion.rules(example.file).values()):
        return Case(name, "empty", f"The example does not use the rule for {example.rule}.")
    if error := _failure(folders[1]):
        finding = Finding("crash", 0, "the converted example", Difference("error", f"fails:\n{error.rstrip()}"))
        return Case(name, "crash", "The converted example fails where the original does not.", finding)
    reference, converted = map(Recording, folders)
    comparison = compare_recordings(reference, converted, options.tolerances)
    if (found := comparison.earliest()) is None:
        if not comparison.coverage.tensors:
            return Case(name, "empty", "Nothing was compared.")
        return Case(name, "match", "The converted example gives torch's numbers.", comparison=comparison)
    sources = Sources(reference.run.files, converted.run.files)
    found.original = Site(example.file, program_for(example.code)[1])
    found.converted, found.api = None, example.rule
    sources.complete(found)
    return Case(name, "fault", "The converted example differs from the original.", found, [], comparison, sources)


def check_rules(options: Options, rule_files: list[Path], work: Path, progress: Progress) -> list[Case]:
    # A wheel has the mappings inside this package, and a checkout two folders up.
    mappings = next((each for each in (_PACKAGE / "mappings", _PACKAGE.parents[1] / "mappings") if each.is_dir()), None)
    if mappings is None:
        raise CheckError(f"{_PACKAGE} has no mappings; reinstall paddlify")
    source = work / "original"
    source.mkdir()
    # The converter is the judge of a rule file, so it sees them first.
    _convert(options, source, work / "converted", rule_files)
    own = [example for path in rule_files for example in _examples_in(path, str(path))]
    built_in = [
        each for path in sorted(mappings.glob("*.json")) for each in _examples_in(path, f"mappings/{path.name}")
    ]
    examples = [*own, *(each for each in built_in if each.rule not in {example.rule for example in own})]
    for number, example in enumerate(examples, 1):
        example.file = f"example_{number}.py"
        (source / example.file).write_text(program_for(example.code)[0], encoding="utf-8")
    progress.stage(f"Converting {len(examples)} examples")
    _convert(options, source, work / "converted", rule_files)
    for side in ("torch", "paddle"):
        _run_all(options, work, examples, side, progress)
    conversion = Conversion(work / "converted")
    return [_judge(options, work, example, conversion) for example in examples]
