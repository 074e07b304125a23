"""Finding a repository's `hubconf.py`, and running it. Nothing is fetched, since what GitHub holds is torch code."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from paddlify_rt._core import UnsupportedError

_IMPORTS_TORCH = re.compile(rb"^(import torch\b|from torch\b\S* import)", re.MULTILINE)


def converted_copy(github: str, hub_dir: str, force_reload: bool) -> str:
    """The folder in which torch would cache `owner/name[:ref]`, if a converted copy has been put there."""
    repository, _, ref = github.partition(":")
    if repository.count("/") != 1:
        raise ValueError(f"expected 'owner/name' or 'owner/name:ref', but got {github!r}")
    folders = [
        Path(hub_dir, f"{repository}_{each}".replace("/", "_")) for each in ([ref] if ref else ["main", "master"])
    ]
    folder = next(filter(Path.is_dir, folders), folders[0])
    if (
        force_reload
        or not folder.is_dir()
        or any(_IMPORTS_TORCH.search(path.read_bytes()) for path in folder.rglob("*.py"))
    ):
        raise UnsupportedError(
            f"hub would have to fetch or run the torch code of {github}: convert a copy of that repository into "
            f"{folder}, and leave force_reload off; or pass its folder to hub.load with source='local'"
        )
    return str(folder)


@contextlib.contextmanager
def hubconf_of(folder: str) -> Iterator[ModuleType]:
    """The repository's own modules can be imported within the block."""
    spec: Any = importlib.util.spec_from_file_location("hubconf", os.path.join(folder, "hubconf.py"))
    hubconf = importlib.util.module_from_spec(spec)
    sys.path.insert(0, folder)
    try:
        spec.loader.exec_module(hubconf)
        yield hubconf
    finally:
        sys.path.remove(folder)


def entry_point(hubconf: ModuleType, name: str) -> Any:
    needed = getattr(hubconf, "dependencies", None) or []
    # The runtime stands in for torch.
    if missing := [each for each in needed if each != "torch" and importlib.util.find_spec(each) is None]:
        raise RuntimeError(f"{hubconf.__file__} needs packages that are missing: {', '.join(missing)}")
    if not callable(getattr(hubconf, name, None)):
        raise RuntimeError(f"{hubconf.__file__} has no entry point {name!r}")
    return getattr(hubconf, name)
