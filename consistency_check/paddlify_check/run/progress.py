"""Says on standard error what is running. A terminal gets one line that is kept up to date."""

from __future__ import annotations

import sys
import time

_QUIET_SECONDS = 30


class Progress:
    def __init__(self, echo: bool = False) -> None:
        self.echo = echo
        self._live = sys.stderr.isatty() and not echo
        self._stage = ""
        self._started = self._shown = time.monotonic()

    def stage(self, text: str) -> None:
        self._stage, self._started = text, time.monotonic()
        self._show(text)

    def update(self, detail: str) -> None:
        now = time.monotonic()
        if now - self._shown > (0.1 if self._live else _QUIET_SECONDS):
            self._show(f"{self._stage}: {detail}{', ' if detail else ''}{now - self._started:.0f} s")

    def _show(self, text: str) -> None:
        self._shown = time.monotonic()
        print(f"\r{text}\x1b[K" if self._live else text, end="" if self._live else "\n", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._live:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
