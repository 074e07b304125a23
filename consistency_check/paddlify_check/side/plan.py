"""What the driver asks of one run. It reaches the process as a JSON file."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..compare.tolerances import Tolerances


@dataclass
class Plan:
    side: str  # torch or paddle
    root: str
    command: list[str]
    folder: str  # The recording to write.
    budget: int
    seed: int = 0
    step_limit: int = 0
    export: bool = False
    packages: list[str] = field(default_factory=list)
    # On Paddle: torch's recordings, whose draws and sources are read. The first has the draws.
    references: list[str] = field(default_factory=list)
    # On Paddle: the runtime to use if the environment has none.
    runtime: str = ""
    rtol: dict[str, float] = field(default_factory=dict)
    atol: dict[str, float] = field(default_factory=dict)
    # For a rerun: the file, or the descriptor of a pipe, that torch writes its statements to and Paddle reads.
    trace: str | int | None = None
    trace_budget: int = 0
    # Once nobody reads the trace, torch runs on until this step is over.
    needed_step: int = 0
    probe_steps: list[int] = field(default_factory=list)
    # What `atol` is multiplied by for whole gradients, while probes vouch for the single statements.
    gradient_slack: float = 1.0
    # The event whose inputs go into a reproducer, and the folder for it.
    capture: str = ""
    reproducer: str = ""

    @property
    def tolerances(self) -> Tolerances:
        return Tolerances(self.rtol, self.atol)
