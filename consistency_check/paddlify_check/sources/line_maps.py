"""Which original line each converted line stands for."""

from __future__ import annotations

import base64
import difflib
import hashlib
import json
import re
import urllib.parse
from pathlib import Path
from typing import Any

from ..errors import CheckError

SUPPORT_FOLDER = "_paddlify"
_FRAMEWORK_NAMES = re.compile(r"\b(?:torch|paddle|paddlify_rt|rt_*)\b|# paddlify\[.*|\s+")
_LARGEST_BLOCK = 2500


def lines_of(text: str) -> list[str]:
    """As Python numbers them: a form feed ends no line."""
    return re.split(r"\r\n|\r|\n", text)


def origins_from_edits(edits: list[list[Any]], converted: bytes) -> list[int]:
    """For each converted line from the first, its original line, or 0 for one that the converter added."""
    origins: list[int] = []
    shift = 0
    for _, _, begin, _, _, line, added, _ in edits:
        if added <= 0:
            continue
        # Lines are added either above the text of a line or after it.
        above = converted[:begin].rpartition(b"\n")[2].strip(b"\xef\xbb\xbf \t") == b""
        origins += [at - shift for at in range(len(origins) + 1, line + (not above))] + [0] * added
        shift += added
    count = len(re.split(rb"\r\n|\r|\n", converted))
    return origins + [at - shift for at in range(len(origins) + 1, count + 1)]


def _pair_up(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Pairs the lines of a changed block: the most alike first, then likewise above and below them."""
    if len(old) == len(new) or len(old) * len(new) > _LARGEST_BLOCK:
        return [(at, at) for at in range(min(len(old), len(new)))]
    scores = [
        (difflib.SequenceMatcher(None, first, second).ratio(), -i, -j)
        for i, first in enumerate(old)
        for j, second in enumerate(new)
        if first and second
    ]
    if not scores:
        return []
    i, j = (-at for at in max(scores)[1:])
    below = _pair_up(old[i + 1 :], new[j + 1 :])
    return [*_pair_up(old[:i], new[:j]), (i, j), *((i + 1 + a, j + 1 + b) for a, b in below)]


def origins_by_likeness(original: str, converted: str) -> list[int]:
    """As `origins_from_edits`, for a file that was changed after its conversion."""
    old, new = ([_FRAMEWORK_NAMES.sub("", line) for line in lines_of(text)] for text in (original, converted))
    origins = [0] * len(new)
    for tag, i, i_end, j, j_end in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        for a, b in _pair_up(old[i:i_end], new[j:j_end]) if tag in ("equal", "replace") else ():
            origins[j + b] = i + a + 1
    return origins


def _read_table(path: Path, key: str) -> dict[str, Any]:
    try:
        data = json.loads(path.read_bytes())
        if data["version"] != 1:
            raise CheckError(f"{path} has version {data['version']}, and this paddlify reads 1; upgrade it")
        return dict(data[key])
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CheckError(f"{path} cannot be read ({error}); convert again") from None


class Conversion:
    """What the converter recorded about an output folder. A project ported by hand has nothing, and works too."""

    def __init__(self, output: Path) -> None:
        self._edits = _read_table(output / SUPPORT_FOLDER / "source_map.json", "files")
        entries = _read_table(output / SUPPORT_FOLDER / "manifest.json", "entries")
        self._digests = {urllib.parse.unquote(path): entry for path, entry in entries.items()}

    def packages(self) -> list[str]:
        """The top-level modules that --with converted."""
        paths = [path.split("/") for path in self._digests]
        names = {parts[1].removesuffix(".py") for parts in paths if parts[0] == SUPPORT_FOLDER and len(parts) > 1}
        return sorted(name for name in names if name.isidentifier() and name != "paddlify_rt")

    def rules(self, name: str) -> dict[str, list[str]]:
        """By original line."""
        found: dict[str, list[str]] = {}
        for edit in self._edits.get(name, ()):
            rules = found.setdefault(str(edit[4]), [])
            if edit[7] not in (*rules, "import", "comment", "f-string"):
                rules.append(edit[7])
        return {line: rules for line, rules in found.items() if rules}

    def _comes_from(self, name: str, text: str, origins: list[int], original: str) -> bool:
        """Whether the lines that the converter left alone are those of `original`."""
        old, touched = lines_of(original), {edit[4] for edit in self._edits.get(name, ())}
        pairs = [(line, at) for line, at in zip(lines_of(text), origins) if at and at not in touched]
        return max(origins) == len(old) and all(line == old[at - 1] for line, at in pairs)

    def describe(self, name: str, data: bytes, text: str, original: str | None) -> dict[str, Any]:
        """The entry of a converted file in a recording."""
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        edited = self._digests.get(name) != f"file:{digest}"
        origins = origins_from_edits(self._edits.get(name, []), data)
        stale = not edited and original is not None and not self._comes_from(name, text, origins, original)
        if original is not None and (edited or stale):
            origins = origins_by_likeness(original, text)
        rules = {} if stale else self.rules(name)
        return {"text": text, "origins": origins, "rules": rules, "edited": edited, "stale": stale}
