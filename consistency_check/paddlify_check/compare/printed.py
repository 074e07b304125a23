"""Comparing the numbers in what the two sides printed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from ..recording.events import Event
from .tolerances import Tolerances
from .values import Difference, numbers_agree

_DECIMAL = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_NUMBER = re.compile(rf"(?<![\w.])[-+]?(?:{_DECIMAL}|nan\b|inf\b)", re.IGNORECASE)
_UNITS = r"(?:[mnuµ]?s|secs?|seconds?|mins?|minutes?|h|hours?|[KMGT]i?B|fps|\w+/(?:s|sec|second))"
# What differs between any two runs, or between any two frameworks.
_NOT_RESULTS = re.compile(
    "|".join(
        (
            r"\x1b\[[\d;]*[a-z]",  # colours
            r"\d{2,4}[-/]\d\d[-/]\d\d(?:T|\b)",  # dates
            r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)?",  # times of day, and durations
            rf"{_DECIMAL} ?{_UNITS}(?![^\W\d])(?![=:])",
            rf"(?:time|elapsed|took|\beta|speed|throughput|latency|\bmem(?:ory)?|\bpid)\b\W{{0,4}}{_DECIMAL}",
            r"0x[0-9a-f]+",
            r"(?<![\d.])\d+\.\d+\.\d\S*",  # versions
            r"(?<![\w)\]])(?<!\d )/[^\W\d]\S*/\S*",  # absolute paths
            r"grad_fn=<[^>]*>",
        )
    ),
    re.IGNORECASE,
)


def numbers_in(text: str, ignored: Sequence[re.Pattern[str]] = ()) -> list[str]:
    for pattern in ignored:
        text = pattern.sub(" ", text)
    return _NUMBER.findall(_NOT_RESULTS.sub(" ", text))


def _last_digit(number: str) -> float:
    """What rounding for print can add. A short number such as 0.5 may be exact, and gets nothing."""
    digits, _, exponent = number.lower().partition("e")
    if len(digits.lstrip("+-0.").replace(".", "")) < 3 or "." not in digits or len(exponent) > 4:
        return 0.0
    return 1.001 * 10.0 ** min(int(exponent or 0) - len(digits.partition(".")[2]), 300)


def _agree(expected: str, actual: str, tolerances: Tolerances) -> bool:
    if expected == actual or (expected.lstrip("+-").isdigit() and actual.lstrip("+-").isdigit()):
        return expected.lstrip("+") == actual.lstrip("+") or float(expected) == float(actual) == 0
    return numbers_agree(float(expected), float(actual), tolerances, min(_last_digit(expected), _last_digit(actual)))


def _pairs(expected: Iterator[Event], actual: Iterator[Event]) -> Iterator[tuple[Event | None, Event | None]]:
    """Lines with the same key, step by step. Those that one side lacks come with None."""
    streams = (expected, actual)
    heads = [next(stream, None) for stream in streams]
    waiting: tuple[dict[str, Event], dict[str, Event]] = ({}, {})
    while any(heads):
        step = min(head.step for head in heads if head)
        while sides := [side for side, head in enumerate(heads) if head and head.step == step]:
            for side in sides:
                event, heads[side] = heads[side], next(streams[side], None)
                assert event is not None
                if (other := waiting[1 - side].pop(event.key, None)) is None:
                    waiting[side][event.key] = event
                else:
                    yield (other, event) if side else (event, other)
        yield from ((event, None) for event in waiting[0].values())
        yield from ((None, event) for event in waiting[1].values())
        waiting = ({}, {})


@dataclass
class PrintedLine:
    expected: Event | None
    actual: Event | None
    difference: Difference


@dataclass
class PrintedComparison:
    compared: int = 0
    first: PrintedLine | None = None
    # How often each place differs. A place is a printing line, with the position of the number or "*" for their count.
    places: Counter[str] = field(default_factory=Counter)


def compare_printed(
    expected: Iterator[Event],
    actual: Iterator[Event],
    tolerances: Tolerances,
    ignored: Sequence[re.Pattern[str]] = (),
    volatile: Collection[str] = (),
    unpaired_before: float = float("inf"),
) -> PrintedComparison:
    """A line that one side lacks is a difference if it has numbers, and its step is before `unpaired_before`."""
    result = PrintedComparison()
    for wanted, found in _pairs(expected, actual):
        event = wanted or found
        assert event is not None
        if not (wanted and found) and event.step >= unpaired_before:
            continue
        texts = [str(each.values.get("text", "")) if each else "" for each in (wanted, found)]
        numbers = [numbers_in(text, ignored) for text in texts]
        wrong = {}
        if len(numbers[0]) != len(numbers[1]):
            wrong[f"{event.name} *"] = ("", "")
        else:
            for position, pair in enumerate(zip(*numbers)):
                place = f"{event.name} {position}"
                result.compared += place not in volatile
                if not _agree(pair[0], pair[1], tolerances):
                    wrong[place] = (pair[0], pair[1])
        for place, pair in wrong.items():
            if place in volatile:
                continue
            result.places[place] += 1
            if result.first is None:
                lines = [repr(text[:300]) if each else "nothing" for text, each in zip(texts, (wanted, found))]
                text = f"prints {lines[1]} where torch prints {lines[0]}"
                result.first = PrintedLine(wanted, found, Difference("printed", text, 1, 1, None, *pair))
    return result
