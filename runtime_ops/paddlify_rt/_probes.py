"""Answers for code that asks about torch by a name that it computes, such as `find_spec(package)`."""

from __future__ import annotations

import functools
import sys
from typing import Any

# The rules' redirects of whole modules; a test holds the two tables equal.
REDIRECTS = {
    "torch": "paddlify_rt",
    "einops.layers.torch": "paddlify_rt.third_party.einops_layers",
    "safetensors.torch": "paddlify_rt.third_party.safetensors",
    "torchviz": "paddlify_rt.third_party.torchviz",
    "spconv": "paddlify_rt.third_party.spconv",
    "cumm": "paddlify_rt.third_party.cumm",
}
# Only converted code learns this name, so to everyone else torch stays absent.
_STAND_IN = "paddlify_rt_as_torch"


def module_name(name: Any) -> Any:
    """The name under which converted code finds the module `name`."""
    for source, target in REDIRECTS.items():
        if isinstance(name, str) and (name == source or name.startswith(source + ".")):
            return target + name[len(source) :]
    return name


def distribution_name(name: Any) -> Any:
    """The name under which converted code finds the metadata of the distribution `name`."""
    if not isinstance(name, str) or name.lower() != "torch":
        return name
    _serve_metadata()
    return _STAND_IN


@functools.cache
def _serve_metadata() -> None:
    from importlib import metadata

    from .torch_version import __version__

    class Torch(metadata.Distribution):
        def read_text(self, filename: str) -> str | None:
            return f"Metadata-Version: 2.1\nName: torch\nVersion: {__version__}\n" if filename == "METADATA" else None

        def locate_file(self, path: Any) -> Any:
            raise FileNotFoundError(path)

    class Finder(metadata.DistributionFinder):
        def find_spec(self, *args: Any, **kwargs: Any) -> None:
            return None

        def find_distributions(self, context: Any = None) -> list[Any]:
            return [Torch()] if getattr(context, "name", None) == _STAND_IN else []

    sys.meta_path.append(Finder())
