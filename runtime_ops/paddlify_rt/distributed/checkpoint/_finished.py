"""The result of work that is already done, for interfaces that promise a future."""

from __future__ import annotations

from concurrent.futures import Future
from typing import Any


class Finished(Future):  # type: ignore[type-arg]
    """Answers both to the standard library's methods and to those of torch's futures."""

    def __init__(self, result: Any = None) -> None:
        super().__init__()
        self.set_result(result)

    wait = value = Future.result
