"""Where two runs part."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from ..recording.events import Event, Site
from .events import GRADIENT
from .values import Difference


@dataclass
class Finding:
    """`original` and `converted` are the lines to blame; either may be unknown. `seen_at` is where it showed."""

    kind: str
    step: int
    what: str
    difference: Difference
    module: str = ""
    original: Site | None = None
    converted: Site | None = None
    key: str = ""
    label: str = ""
    cause: str = ""
    seen_at: Site | None = None
    # The torch class whose own code computed the value.
    api: str = ""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Finding:
        sites = {name: data[name] and Site(*data[name]) for name in ("original", "converted", "seen_at")}
        return cls(**{**data, **sites, "difference": Difference(**data["difference"])})


def action(event: Event | None) -> str:
    """What a program does at a required event, as a verb phrase."""
    if event is None:
        return "ends"
    phrases = {
        "call": "calls {}",
        "parameters": "calls {}",
        "return": "returns from {}",
        "export": "exports {}, as --export asks",
        "loss": "runs a backward pass",
        "before step": "steps {}",
        "gradients": "finishes a backward pass",
        "step": "finishes a step of {}",
        "test": "finishes the test {}",
        "end": "ends",
    }
    return phrases.get(event.kind, "reaches {}").format(event.name)


def subject(event: Event, label: str) -> str:
    """A noun phrase for one value of an event."""
    if label.endswith(GRADIENT):
        through = " through this line" if event.kind == "probe" else ""
        return f"the gradient of {label[: -len(GRADIENT)]}{through}"
    phrases = {
        "call": "{label} of {name}",
        "return": "{label} of {name}",
        "parameters": "the initial value of {label}",
        "export": "the {label} of {name} as a saved graph under Paddle Inference",
        "loss": "the loss",
        "step": "{label} after the step of {name}",
        "enter": "the argument {label} of {name}",
        "test": "the {label} of {name}",
        "result": "{label}, for {name} inputs",
        "end": "the final value of {label}",
    }
    return phrases.get(event.kind, "{label}").format(label=label or "the values", name=event.name)


def layer_of(event: Event, label: str) -> str:
    """The path of the module that a value belongs to, or the value's own name."""
    if event.kind in ("call", "return"):
        return event.name
    if event.kind in ("loss", "test"):
        return event.kind
    return re.sub(r"\.[^.]*$", "", label.removesuffix(GRADIENT))


def value_finding(reference: Event, actual_site: Site | None, label: str, difference: Difference) -> Finding:
    layer = layer_of(reference, label)
    named = reference.kind in ("call", "return") or layer != label.removesuffix(GRADIENT)
    module = layer if named and reference.kind not in ("loss", "test", "statement", "enter", "probe", "result") else ""
    what = subject(reference, label)
    return Finding(
        reference.kind, reference.step, what, difference, module, reference.site, actual_site, reference.key, label
    )


def path_finding(reference: Event | None, actual: Event | None) -> Finding:
    """The two programs do different things. The side that does something more is the one to look at."""
    text = f"the converted program {action(actual)} where the original {action(reference)}"
    event = reference or actual
    assert event is not None
    finding = Finding("path", event.step, "the order of events", Difference("structure", text))
    if reference is not None and (actual is None or reference.kind not in ("return", "end")):
        finding.original = reference.site
    elif actual is not None:
        finding.converted = actual.site
    return finding
