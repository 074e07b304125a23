"""`paddlify weights`: lists a checkpoint, or writes it in another format."""

from __future__ import annotations

import argparse
import json
import os
import reprlib
import sys
from typing import Any

from .._files import replacing
from .readers import Checkpoint, Refusal
from .stored import StoredTensor
from .writers import WRITERS, children, is_skipped, leaves

_DESCRIPTION = """Lists a checkpoint, or writes it as .pdparams or .safetensors. IN is a torch file, a safetensors
file, a sharded checkpoint's index, or a model's folder. It needs neither torch nor Paddle, and runs no code from IN."""
_MOST_PARTS = 10_000_000


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("paddlify weights", description=_DESCRIPTION, allow_abbrev=False)
    parser.add_argument("input", metavar="IN")
    parser.add_argument("-o", "--output", metavar="OUT", help="a name that ends in .pdparams or .safetensors")
    parser.add_argument("--list", action="store_true", help="list the contents; the default without -o")
    parser.add_argument("--key", action="append", default=[], help="take only this entry; repeat it to go deeper")
    parser.add_argument("--skip-objects", action="store_true", help="leave out objects that are not allowed")
    parser.add_argument("--output-format", choices=("text", "json"), default="text", help="the form of the list")
    arguments = parser.parse_args(argv)
    if arguments.output is not None and os.path.splitext(arguments.output)[1] not in WRITERS:
        parser.error(f"the name of OUT must end in {' or '.join(WRITERS)}")
    return arguments


def _printable(text: str) -> str:
    """A name in a file must not forge a line or drive the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _select(contents: Any, keys: list[str], path: str) -> Any:
    for key in keys:
        entries = {str(name): value for name, value in children(contents)}
        if key not in entries:
            raise Refusal(f"{path} has no entry {key!r}; there it has {reprlib.repr(list(entries))}")
        contents = entries[key]
    return contents


def _count_parts(value: Any, counts: dict[int, int]) -> int:
    """A part counts once for each place that holds it, since it would be listed and written as often."""
    if id(value) not in counts:
        counts[id(value)] = 1 + sum(_count_parts(part, counts) for _, part in children(value))
    return counts[id(value)]


def _describe(contents: Any) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    first_users: dict[tuple[str, str], str] = {}
    for name, value in leaves(contents):
        if isinstance(value, StoredTensor):
            rows.append({"name": name, "dtype": value.element, "shape": list(value.shape), "bytes": value.size})
            if (
                value.size
                and (first := first_users.setdefault((value.storage.source, value.storage.key), name)) != name
            ):
                rows[-1]["shares_storage_with"] = first
        elif is_skipped(value):
            rows.append({"name": name, "skipped": (value if isinstance(value, type) else type(value)).__name__})
        else:
            rows.append({"name": name, "value": reprlib.repr(value)})
    return rows


def _summary(rows: list[dict[str, Any]]) -> str:
    sizes = [row["bytes"] for row in rows if "bytes" in row]
    return f"{len(sizes):,} tensor{'s' * (len(sizes) != 1)}, {sum(sizes):,} bytes"


def _line(row: dict[str, Any], width: int) -> str:
    text = f"{row['dtype']} {row['shape']}" if "dtype" in row else row.get("value") or f"skipped: {row['skipped']}"
    if "shares_storage_with" in row:
        text += f", on the storage of {row['shares_storage_with']}"
    return _printable(f"{row['name']:{width}}  {text}")


def _write(contents: Any, checkpoint: Checkpoint, output: str) -> None:
    if os.path.exists(output) and any(os.path.samefile(output, each) for each in checkpoint.files):
        raise Refusal(f"cannot write {output}: it is the input")
    try:
        with replacing(output) as file:
            WRITERS[os.path.splitext(output)[1]](contents, checkpoint.metadata, file)
    except OSError as error:
        raise Refusal(f"cannot write {output}: {error.strerror}" if error.strerror else str(error)) from None
    except RuntimeError as error:
        raise Refusal(str(error)) from None
    except Refusal:
        raise
    except Exception as error:  # A damaged file can hold anything, such as a class for a key.
        raise Refusal(f"cannot write {output} from {checkpoint.files[0]}: {error!r}") from None


def _run(arguments: argparse.Namespace) -> None:
    with Checkpoint(arguments.skip_objects) as checkpoint:
        contents = _select(checkpoint.read(arguments.input), arguments.key, arguments.input)
        try:
            if _count_parts(contents, {}) > _MOST_PARTS:
                raise Refusal(
                    f"cannot read {arguments.input}: it has more than {_MOST_PARTS:,} parts; choose one with --key"
                )
            rows = _describe(contents)
        except RecursionError:
            raise Refusal(f"cannot read {arguments.input}: it holds itself, or nests too deeply") from None
        except ValueError as error:  # A number with too many digits to print.
            raise Refusal(f"cannot read {arguments.input}: {error}") from None
        if arguments.output is not None:
            _write(contents, checkpoint, arguments.output)
    if arguments.output_format == "json":
        print(json.dumps({"version": 1, "entries": rows}, indent=1))
        return
    shown = rows if arguments.list or arguments.output is None else [row for row in rows if "skipped" in row]
    width = min(max((len(row["name"]) for row in shown), default=0), 80)
    for row in shown:
        print(_line(row, width))
    print(_summary(rows) if arguments.output is None else _printable(f"Wrote {arguments.output}: {_summary(rows)}"))


def main(argv: list[str]) -> int:
    try:
        _run(_parse(argv))
    except Refusal as refusal:
        print(f"error: {_printable(str(refusal))}", file=sys.stderr)
        return 2
    return 0
