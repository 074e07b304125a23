"""`paddlify check`. The executable starts this through launch.py."""

from __future__ import annotations

import argparse
import math
import os
import re
import shlex
import shutil
import sys
import tempfile
import traceback
from pathlib import Path

from ..compare.tolerances import Tolerances
from ..errors import CheckError
from ..recording.folder import STREAMS, Recording, check_replaceable
from ..report.ci_formats import render_github, render_junit
from ..report.html import render_html
from ..report.json_report import render_json
from ..report.result import Case, counted, printable
from ..report.text import render_text
from ..run.investigation import Investigation
from ..run.options import Options
from ..run.processes import adopt_orphans, end_all, find_interpreter
from ..run.progress import Progress
from ..run.rule_examples import check_rules
from ..side.statements import reproducer
from ..sources.line_maps import SUPPORT_FOLDER, Conversion
from .arguments import parse_arguments

_RENDERERS = {"json": render_json, "junit": render_junit, "github": render_github, "html": render_html}


def _tree(given: str) -> Path:
    path = Path(given)
    if not path.exists():
        raise CheckError(f"{given} does not exist")
    # `convert` takes a single file too.
    return (path if path.is_dir() else path.parent).resolve()


def _command(words: list[str], roots: list[Path]) -> list[str]:
    """As `script.py ARGS` with the script's path from each root, or as `-m module ARGS`."""
    if re.fullmatch(r"python[\d.]*", words[0]):
        words = words[2:] if words[1:2] == ["-u"] else words[1:]
    if words[:1] == ["pytest"]:
        return ["-m", *words]
    if not words or words == ["-m"] or (words[0].startswith("-") and words[0] != "-m"):
        raise CheckError("the command must be `script.py ARGS`, `-m module ARGS` or `pytest ARGS`")
    if words[0] == "-m":
        return words
    script = words[0]
    if os.path.isabs(script) or not (roots[0] / script).is_file():
        inside = [root for root in reversed(roots) if Path(script).resolve().is_relative_to(root)]
        script = str(Path(script).resolve().relative_to(inside[0])) if inside and os.path.isfile(script) else script
    for root in roots:
        if not (root / script).is_file() or not Path(os.path.normpath(root / script)).is_relative_to(root):
            raise CheckError(f"{root} has no script {script}; give its path from there")
    return [script, *words[1:]]


def _check_targets(arguments: argparse.Namespace) -> None:
    """Before anything runs, so that a long check is not lost to a wrong path."""
    if arguments.record is not None:
        check_replaceable(arguments.record)
        if arguments.against is not None and arguments.record.resolve() == arguments.against.resolve():
            raise CheckError("--record would replace the recording that --against reads; name another folder")
    if (folder := arguments.reproducer) is not None and folder.exists():
        names = set(os.listdir(folder)) if folder.is_dir() else {""}
        if names and names != set(reproducer.FILES):
            raise CheckError(f"{folder} holds something other than a reproducer; name a new or empty folder")
    for path in filter(None, (arguments.html, arguments.json, arguments.junit)):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            raise CheckError(f"{path} is a folder; name a file for the report")


def _options(arguments: argparse.Namespace) -> Options:
    mode, trees = arguments.mode, [_tree(tree) for tree in arguments.trees]
    options = Options(
        source=trees[0] if mode in ("check", "record") else None,
        output=trees[-1] if mode in ("check", "against") else None,
        command=_command(arguments.command, trees) if trees else [],
        packages=[name for name in arguments.packages.split(",") if name],
        seed=arguments.seed or 0,
        steps=arguments.steps or 0,
        budget=arguments.budget,
        timeout=arguments.timeout,
        tolerances=Tolerances(dict(arguments.rtol), dict(arguments.atol)),
        ignored=arguments.ignore_output,
        export=arguments.export,
        deep=arguments.deep,
        reproducer=arguments.reproducer,
        executable=os.environ.get("PADDLIFY_EXECUTABLE", "paddlify"),
        runtime=os.environ.get("PADDLIFY_RUNTIME", ""),
    )
    if options.source is not None and (options.source == options.output or (options.source / SUPPORT_FOLDER).is_dir()):
        raise CheckError(f"{arguments.trees[0]} should be the original; the converted project comes second")
    if options.output is not None:
        options.packages += Conversion(options.output).packages()
    if mode in ("check", "record", "rules"):
        options.torch_python = find_interpreter(arguments.torch_python or sys.executable, "--torch-python")
    if mode in ("check", "against", "rules"):
        options.paddle_python = find_interpreter(arguments.paddle_python or sys.executable, "--paddle-python")
    return options


def _open(folder: Path, side: str) -> Recording:
    recording = Recording(folder.resolve())
    if recording.run.side != side:
        raise CheckError(f"{folder} was recorded on {recording.run.side}, where a recording on {side} is needed")
    return recording


def _keep(recording: Recording, folder: Path) -> None:
    check_replaceable(folder)
    for stream in STREAMS:
        (folder / stream).unlink(missing_ok=True)
    shutil.copytree(recording.folder, folder, dirs_exist_ok=True, copy_function=shutil.move)


def _record(investigation: Investigation, folder: Path) -> Case:
    recording = investigation.record_original()
    run, name = recording.run, shlex.join(recording.run.command)
    if not any(event.snapshots() for stream in ("events", "trace") for event in recording.read(stream)):
        return Case(name, "empty", "Nothing was recorded: no tensor was seen.")
    _keep(recording, folder)
    size = f"{math.ceil(sum(run.sizes.values()) / 2**20):,} MB"
    extent = counted(run.steps, "step") if run.steps else "a run"
    case = Case(name, "recorded", f"{folder} holds {extent} of the original, in {size}.")
    if (own := run.repeatability["finding"]) is not None:
        case.notes.append(
            f"The original is not repeatable: from step {own['step'] + 1}, two runs differ in {own['what']}."
        )
    return case


def _run(arguments: argparse.Namespace, work: Path, progress: Progress) -> list[Case]:
    options = _options(arguments)
    investigation = Investigation(options, work, progress)
    if arguments.mode == "rules":
        return check_rules(options, arguments.rules, work, progress)
    if arguments.mode == "record":
        return [_record(investigation, arguments.record)]
    if arguments.mode == "compare":
        return [investigation.judge(_open(arguments.compare[0], "torch"), _open(arguments.compare[1], "paddle"))]
    if arguments.mode == "against":
        reference = _open(arguments.against, "torch")
        limits = [limit for limit in (options.steps, reference.run.step_limit) if limit]
        options.seed, options.steps = reference.run.seed, min(limits, default=0)
    else:
        reference = investigation.run_original()
    converted = investigation.run_converted(reference)
    case = investigation.judge(reference, converted)
    if arguments.record is not None:
        _keep(converted, arguments.record)
    shown = [tree if os.path.isdir(tree) else os.path.dirname(tree) for tree in arguments.trees]
    case.sources.roots = (shown[0] if options.source else "", shown[-1])
    return [case]


def _report(arguments: argparse.Namespace, cases: list[Case]) -> None:
    if arguments.output_format != "text":
        sys.stdout.write(_RENDERERS[arguments.output_format](cases))
    elif cases[0].verdict != "error":
        sys.stdout.write(render_text(cases, colour=sys.stdout.isatty() and "NO_COLOR" not in os.environ))
    for name in ("json", "junit", "html"):
        if (path := getattr(arguments, name)) is not None:
            path.write_text(_RENDERERS[name](cases), encoding="utf-8")


def _fail(message: str) -> None:
    print(f"paddlify: error: {printable(message)}", file=sys.stderr)


def main(argv: list[str]) -> int:
    arguments = parse_arguments(argv)
    progress = Progress(echo=arguments.verbose)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    adopt_orphans()
    try:
        _check_targets(arguments)
        with tempfile.TemporaryDirectory(prefix="paddlify-check-") as work:
            try:
                cases = _run(arguments, Path(work).resolve(), progress)
            except CheckError as error:
                # CI shows the reports, so they carry the error too.
                cases = [Case(shlex.join(arguments.command) or arguments.mode, "error", str(error))]
            finally:
                progress.clear()
                end_all()
        for case in cases:
            case.strict = arguments.strict
        if cases[0].verdict == "error":
            _fail(cases[0].summary)
        _report(arguments, cases)
        return 2 if cases[0].verdict == "error" else 0 if all(case.passed for case in cases) else 1
    except KeyboardInterrupt:
        return 130
    except (CheckError, OSError) as error:
        _fail(str(error))
    except Exception:
        _fail(f"internal error:\n{traceback.format_exc()}")
    return 2
