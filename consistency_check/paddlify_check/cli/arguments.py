"""The arguments of `paddlify check`."""

from __future__ import annotations

import argparse
import math
import re
from pathlib import Path

from ..compare.tolerances import DTYPES

_USAGE = """paddlify check SRC OUT [options] -- COMMAND
       paddlify check SRC --record DIR [options] -- COMMAND
       paddlify check OUT --against DIR [options] -- COMMAND
       paddlify check --compare TORCH_DIR PADDLE_DIR [options]
       paddlify check --rules [FILE ...] [options]"""
_DESCRIPTION = """Runs the original on torch and the converted program on Paddle, compares them, and names the line
where they part. COMMAND is `script.py ARGS`, `-m module ARGS` or `pytest ARGS`; it runs in SRC, and then in OUT."""
_EPILOG = "Exit code 0: they agree. 1: they differ, or nothing was compared. 2: the check could not be made."
_SMALLEST_BUDGET = 2**17


def _size(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])i?)?B?", text, re.IGNORECASE)
    size = match and int(float(match[1]) * 1024 ** " KMGT".index((match[2] or " ").upper()))
    if not size or size < _SMALLEST_BUDGET:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size of at least 128K, such as 500M or 2G")
    return size


def _number(text: str, kind: type, least: float, most: float = math.inf) -> float:
    try:
        if least <= (value := kind(text)) < most:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a {'whole ' * (kind is int)}number of at least {least:g}")


def _tolerance(text: str) -> tuple[str, float]:
    dtype, _, value = text.rpartition("=")
    if dtype not in ("", *DTYPES):
        raise argparse.ArgumentTypeError(f"{dtype!r} is not one of {', '.join(DTYPES)}")
    return dtype, _number(value, float, 0)


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("paddlify check", _USAGE, _DESCRIPTION, _EPILOG, allow_abbrev=False)
    parser.add_argument("trees", nargs="*", help=argparse.SUPPRESS)
    add = parser.add_argument_group("running").add_argument
    add("--torch-python", metavar="PYTHON", help="an interpreter that has torch; by default paddlify's own")
    add("--paddle-python", metavar="PYTHON", help="an interpreter that has Paddle; by default paddlify's own")
    add("--steps", metavar="N", type=lambda text: _number(text, int, 1), help="stop after N optimizer steps")
    add("--seed", metavar="N", type=lambda text: _number(text, int, 0, 2**32), help="the seed that both start from (0)")
    add("--timeout", metavar="SECONDS", type=lambda text: _number(text, float, 0.1), help="the limit for each side")
    add("--budget", metavar="SIZE", type=_size, default=2**30, help="the most that each side writes to disk (1G)")
    add("-v", "--verbose", action="store_true", help="show what the programs print")
    add = parser.add_argument_group("comparing").add_argument
    for name, kind in (("--rtol", "relative"), ("--atol", "absolute")):
        add(name, metavar="[DTYPE=]X", type=_tolerance, action="append", default=[], help=f"the {kind} tolerance")
    add(
        "--ignore-output", metavar="REGEX", type=_pattern, action="append", default=[], help="printed text to leave out"
    )
    add("--deep", action="store_true", help="compare statement by statement even if the runs agree")
    add("--export", action="store_true", help="also save each model as a graph, and compare it under Paddle Inference")
    add("--strict", action="store_true", help="fail on rounding drift too")
    add("--rules", metavar="FILE", type=Path, nargs="*", action="extend", help="check the examples of the mappings")
    add = parser.add_argument_group("on two machines").add_argument
    add("--record", metavar="DIR", type=Path, help="keep the recording of SRC, or with --against that of OUT")
    add("--against", metavar="DIR", type=Path, help="take the original's run from this recording")
    add("--compare", metavar=("TORCH_DIR", "PADDLE_DIR"), type=Path, nargs=2, help="compare two recordings")
    add("--with", metavar="PKG,...", dest="packages", default="", help="for --record: the packages that OUT converts")
    add = parser.add_argument_group("reports").add_argument
    add("--output-format", choices=("text", "json", "junit", "github"), default="text", help="for standard output")
    for name in ("html", "json", "junit"):
        add(f"--{name}", metavar="FILE", type=Path, help="also write this report")
    add("--reproducer", metavar="DIR", type=Path, help="write a stand-alone script that shows the fault")
    return parser


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    """`mode` is check, record, against, compare or rules."""
    parser, split = _parser(), argv.index("--") if "--" in argv else len(argv)
    arguments = parser.parse_intermixed_args(argv[:split])
    arguments.command = argv[split + 1 :]
    given = [name for name in ("compare", "rules", "against", "record") if getattr(arguments, name) is not None]
    if len(given) > 1 and given != ["against", "record"]:
        parser.error(f"--{given[0]} and --{given[1]} do not go together")
    arguments.mode = mode = given[0] if given else "check"
    trees = {"check": "SRC and OUT", "record": "SRC alone", "against": "OUT alone"}.get(mode)
    if len(arguments.trees) != (2 if mode == "check" else 1 if trees else 0):
        parser.error(f"give {trees}, then -- and the command" if trees else f"--{mode} takes no SRC or OUT")
    if bool(trees) != bool(arguments.command):
        parser.error(
            "give the command after --, as in: -- train.py --epochs 1" if trees else f"--{mode} runs no command"
        )
    # An option that a mode would not honour is refused.
    unused = {
        "record": ("reproducer", "html", "deep", "strict"),
        "against": ("seed", "packages"),
        "compare": ("steps", "seed", "timeout", "reproducer", "deep", "packages", "budget", "verbose", "export"),
        "rules": ("steps", "reproducer", "deep", "packages", "ignore_output", "verbose", "strict", "export"),
    }
    for name in unused.get(mode, ()):
        if getattr(arguments, name) != parser.get_default(name):
            option = "with" if name == "packages" else name.replace("_", "-")
            parser.error(f"--{option} has no effect with --{mode}")
    return arguments
