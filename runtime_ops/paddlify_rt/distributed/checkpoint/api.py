"""The exception that every rank raises when a save or a load fails on any of them."""

from __future__ import annotations

import traceback

__all__ = ["CheckpointException"]

Failure = tuple[BaseException, traceback.StackSummary]


class CheckpointException(BaseException):
    """As in torch, `except Exception` does not catch it. `failures` maps a rank to its error and its stack."""

    def __init__(self, msg: str, failures: dict[int, Failure]) -> None:
        super().__init__(msg, failures)
        self.failures = failures

    def __str__(self) -> str:
        causes = (f"rank {rank}: {type(error).__name__}: {error}" for rank, (error, _) in self.failures.items())
        return "\n".join((self.args[0], *causes))
