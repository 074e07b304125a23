"""A recording: a folder with a JSON description of the run, and its streams of events."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from ..errors import CheckError
from .events import Event, read_events

FORMAT = "paddlify recording"
VERSION = 1
DESCRIPTION = "recording.json"
STREAMS = ("events", "printed", "draws", "trace")


@dataclass
class Run:
    """What recording.json says. docs/recordings.md explains each field."""

    side: str
    command: list[str] = field(default_factory=list)
    seed: int = 0
    step_limit: int = 0
    framework: str = ""
    ending: str = "running"
    steps: int = 0
    error: str = ""
    error_site: list[Any] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)
    files: dict[str, dict[str, Any]] = field(default_factory=dict)
    replayed: dict[str, int] = field(default_factory=dict)
    unreplayed: int = 0
    imported_torch: bool = False
    repeatability: dict[str, Any] = field(default_factory=dict)
    rerun: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        partial = folder / f"{DESCRIPTION}.partial"
        partial.write_text(json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}), encoding="utf-8")
        partial.replace(folder / DESCRIPTION)


def _load(path: Path) -> Run:
    try:
        data = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise CheckError(f"{path.parent} is not a recording: it has no {DESCRIPTION}") from None
    except (OSError, ValueError, RecursionError) as error:
        raise CheckError(f"{path} cannot be read: {error}") from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise CheckError(f"{path} is not a paddlify recording")
    if data.get("version") != VERSION:
        raise CheckError(f"{path} has version {data.get('version')}, and this paddlify reads {VERSION}; upgrade it")
    run = Run("")
    for name in (each.name for each in fields(Run)):
        value = data.get(name, getattr(run, name))
        if type(value) is not type(getattr(run, name)):
            raise CheckError(f"{path} is damaged: {name} has the wrong type")
        setattr(run, name, value)
    if not all(isinstance(file, dict) and isinstance(file.get("text"), str) for file in run.files.values()):
        raise CheckError(f"{path} is damaged: an entry of files has no text")
    return run


class Recording:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.run = _load(folder / DESCRIPTION)
        for stream in STREAMS:
            path, size = folder / stream, self.run.sizes.get(stream)
            if size is not None and (not path.is_file() or path.stat().st_size != size):
                raise CheckError(f"{path} should have {size} bytes; copy the whole recording again")

    def read(self, stream: str) -> Iterator[Event]:
        path = self.folder / stream
        if not path.is_file():
            return iter(())
        return read_events(open(path, "rb"), str(path), complete=stream in self.run.sizes)


def check_replaceable(folder: Path) -> None:
    """A recording goes in a new or empty folder, or in place of an earlier one."""
    if not folder.exists():
        return
    names = set(os.listdir(folder)) if folder.is_dir() else {""}
    if names and (DESCRIPTION not in names or not names <= {DESCRIPTION, *STREAMS}):
        raise CheckError(f"{folder} holds something other than a recording; name a new or empty folder")
