"""The version of torch that the runtime follows."""

from __future__ import annotations

import operator
import re
from typing import Any, Callable

__all__ = ["TorchVersion", "__version__"]

_VERSION = re.compile(r"v?(\d+(?:\.\d+)*)(?:[.\-_]?(a|b|rc|dev|post)[.\-_]?(\d*))?(?:\.dev\d*)?(?:\+[\w.\-]+)?")
_STAGES = ("dev", "a", "b", "rc", None, "post")


def _rank(version: Any) -> tuple[Any, ...] | None:
    """A key that orders versions, or None for something that is not one."""
    match = _VERSION.fullmatch(".".join(map(str, version)) if isinstance(version, (tuple, list)) else str(version))
    if match is None:
        return None
    release = [int(part) for part in match[1].split(".")]
    while release[-1:] == [0]:
        release.pop()
    return release, _STAGES.index(match[2]), int(match[3] or 0)


def _comparison(compare: Callable[[Any, Any], bool]) -> Any:
    def method(self: TorchVersion, other: Any) -> Any:
        own, theirs = _rank(self), _rank(other)
        if own is None or theirs is None or isinstance(other, (int, float)):
            return compare(str(self), other)
        return compare(own, theirs)

    return method


class TorchVersion(str):
    """A string that compares as a version with strings, tuples and `packaging` versions: 2.16 is above 2.9."""

    __slots__ = ()
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    __hash__ = str.__hash__


__version__ = TorchVersion("2.16.0")
