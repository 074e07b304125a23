"""Writing a file so that a failure leaves the old one as it was."""

from __future__ import annotations

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from typing import IO, Any


@contextlib.contextmanager
def replacing(path: Any) -> Iterator[IO[bytes]]:
    """A file to write, which takes the place of `path` only if the block ends without an error."""
    given = os.fsdecode(path)
    if os.path.exists(given) and not os.path.isfile(given):  # A device or a pipe must be written to, not replaced.
        with open(given, "wb") as file:
            yield file
        return
    target = os.path.realpath(given)
    folder = os.path.dirname(target)
    if not os.path.isdir(folder):
        raise RuntimeError(f"cannot write {given}: Parent directory {folder} does not exist")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise PermissionError(f"cannot write {given}: the file is read-only")
    partial = os.path.join(folder, f".{uuid.uuid4().hex}.partial")
    try:
        with open(partial, "xb") as file:
            yield file
        if os.path.exists(target):
            shutil.copymode(target, partial)
        os.replace(partial, target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(partial)
