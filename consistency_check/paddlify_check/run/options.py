"""What the user asked for."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from ..compare.tolerances import Tolerances


@dataclass
class Options:
    source: Path | None = None
    output: Path | None = None
    command: list[str] = field(default_factory=list)
    torch_python: str = ""
    paddle_python: str = ""
    packages: list[str] = field(default_factory=list)
    seed: int = 0
    steps: int = 0
    budget: int = 2**30
    timeout: float | None = None
    tolerances: Tolerances = field(default_factory=Tolerances)
    ignored: list[re.Pattern[str]] = field(default_factory=list)
    export: bool = False
    deep: bool = False
    reproducer: Path | None = None
    # The paddlify executable, and the runtime that came with it.
    executable: str = "paddlify"
    runtime: str = ""
