"""Downloading and caching weights. The cache is torch's, so files that torch has fetched are reused."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import os
import re
import sys
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlparse
from urllib.request import Request, urlopen

from paddlify_rt._files import replacing
from paddlify_rt._hub_repositories import converted_copy, entry_point, hubconf_of
from paddlify_rt.serialization import load as _load_checkpoint

__all__ = [
    "HASH_REGEX",
    "_get_torch_home",
    "download_url_to_file",
    "get_dir",
    "help",
    "list",
    "load",
    "load_state_dict_from_url",
    "set_dir",
    "tqdm",
    "urlparse",
]

HASH_REGEX = re.compile(r"-([a-f0-9]*)\.")
_CHUNK_BYTES = 1 << 17
_chosen_dir: str | None = None


class _PlainProgress:
    """The few members of a tqdm bar that downloads use."""

    def __init__(self, total: int | None = None, disable: bool = False, **style: Any) -> None:
        self.total, self.disable, self.n = total, disable, 0

    def update(self, n: int) -> None:
        self.n += n
        if not self.disable:
            sys.stderr.write(f"\r{self.n / self.total:.0%}" if self.total else f"\r{self.n} bytes")

    def close(self) -> None:
        if not self.disable:
            sys.stderr.write("\n")

    def __enter__(self) -> _PlainProgress:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


tqdm: Any = importlib.import_module("tqdm").tqdm if importlib.util.find_spec("tqdm") else _PlainProgress


def _get_torch_home() -> str:
    default = os.path.join(os.getenv("XDG_CACHE_HOME", "~/.cache"), "torch")
    return os.path.expanduser(os.getenv("TORCH_HOME", default))


def get_dir() -> str:
    return os.path.join(_get_torch_home(), "hub") if _chosen_dir is None else _chosen_dir


def set_dir(d: Any) -> None:
    global _chosen_dir
    _chosen_dir = os.path.expanduser(d)


def download_url_to_file(url: str, dst: Any, hash_prefix: str | None = None, progress: bool = True) -> None:
    """`dst` appears only once the whole file has arrived and its SHA-256 starts with `hash_prefix`."""
    digest, received = hashlib.sha256(), 0
    with (
        urlopen(Request(url, headers={"User-Agent": "torch.hub"})) as response,
        replacing(os.path.expanduser(dst)) as file,
    ):
        announced = response.headers.get("Content-Length")
        total = None if announced is None else int(announced)
        with tqdm(total=total, disable=not progress, unit="B", unit_scale=True, unit_divisor=1024) as bar:
            while chunk := response.read(_CHUNK_BYTES):
                received += file.write(chunk)
                digest.update(chunk)
                bar.update(len(chunk))
        if total is not None and received != total:
            raise RuntimeError(f"the download of {url} stopped after {received} of {total} bytes")
        if hash_prefix and not digest.hexdigest().startswith(hash_prefix):
            raise RuntimeError(f"invalid hash value for {url}: expected {hash_prefix}, got {digest.hexdigest()}")


def load_state_dict_from_url(
    url: str,
    model_dir: Any = None,
    map_location: Any = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = False,
) -> Any:
    folder = os.path.join(get_dir(), "checkpoints") if model_dir is None else model_dir
    name = os.path.basename(urlparse(url).path) if file_name is None else file_name
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        os.makedirs(folder, exist_ok=True)
        print(f'Downloading: "{url}" to {path}')
        named_hash = HASH_REGEX.search(name) if check_hash else None
        download_url_to_file(url, path, named_hash.group(1) if named_hash else None, progress)
    with _checkpoint_in(path) as checkpoint:
        return _load_checkpoint(checkpoint, map_location, weights_only=weights_only)


@contextlib.contextmanager
def _checkpoint_in(path: str) -> Iterator[Any]:
    """Some weights are published as a zip file whose only member is the checkpoint."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if len(archive.namelist()) == 1:
                with archive.open(archive.namelist()[0]) as member:
                    yield member
                return
    yield path


def load(
    repo_or_dir: Any,
    model: str,
    *args: Any,
    source: str = "github",
    trust_repo: Any = "check",
    force_reload: bool = False,
    verbose: bool = True,
    skip_validation: bool = False,
    **kwargs: Any,
) -> Any:
    """Call an entry point of a converted repository. Nothing is fetched, so there is nothing to trust or validate."""
    if source.lower() not in ("github", "local"):
        raise ValueError(f"source must be 'github' or 'local', but got {source!r}")
    folder = os.fspath(repo_or_dir) if source.lower() == "local" else _cached(repo_or_dir, force_reload, verbose)
    with hubconf_of(folder) as hubconf:
        return entry_point(hubconf, model)(*args, **kwargs)


def _cached(github: str, force_reload: bool, verbose: bool) -> str:
    folder = converted_copy(github, get_dir(), force_reload)
    if verbose:
        print(f"Using cache found in {folder}", file=sys.stderr)
    return folder


def list(
    github: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: Any = "check",
    verbose: bool = True,
) -> Sequence[str]:
    with hubconf_of(_cached(github, force_reload, verbose)) as hubconf:
        return sorted(name for name, value in vars(hubconf).items() if callable(value) and not name.startswith("_"))


def help(
    github: str, model: str, force_reload: bool = False, skip_validation: bool = False, trust_repo: Any = "check"
) -> str | None:
    with hubconf_of(_cached(github, force_reload, True)) as hubconf:
        return entry_point(hubconf, model).__doc__
