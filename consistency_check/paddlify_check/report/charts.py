"""The two pictures of the HTML report: loss curves, and error by layer and step."""

from __future__ import annotations

import math
from html import escape

from ..compare.recordings import Curve, ErrorGrid
from .result import printable

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 560, 260, 62, 14, 12, 36
# The upper bound of error over tolerance for each shade but the last.
_SHADES = ((0, "equal"), (0.01, "to 0.01"), (0.1, "to 0.1"), (1, "to 1"), (10, "to 10"), (1000, "to 1,000"))
_MOST_ROWS = 400


def text(value: str) -> str:
    return escape(printable(value))


def _ticks(low: float, high: float, smallest: float = 0.0) -> list[float]:
    rough = max((high - low) / 8, smallest)
    power = 10 ** math.floor(math.log10(rough))
    gap = next(each * power for each in (1, 2, 5, 10) if each * power >= rough)
    return [at * gap for at in range(math.ceil(low / gap), math.floor(high / gap) + 1)]


def _bounds(values: list[float], margin: float) -> tuple[float, float]:
    low, high = min(values), max(values)
    room = max((high - low) * margin, abs(high) * 1e-4 * bool(margin)) if high > low else abs(high) * margin or 1
    return low - room, high + room


def loss_chart(name: str, curves: tuple[Curve, Curve], marked_step: int | None) -> str:
    series = [[(step + 1, value) for step, value in curve.points if abs(value) < 1e300] for curve in curves]
    points = series[0] + series[1]
    if not points:
        return ""
    (first, last), (low, high) = _bounds([p[0] for p in points], 0), _bounds([p[1] for p in points], 0.05)

    def x(step: float) -> str:
        return f"{_LEFT + (step - first) / (last - first) * (_WIDTH - _LEFT - _RIGHT):.1f}"

    def y(value: float) -> str:
        return f"{_HEIGHT - _BOTTOM - (value - low) / (high - low) * (_HEIGHT - _TOP - _BOTTOM):.1f}"

    parts = [f'<text x="{(_WIDTH + _LEFT) / 2}" y="{_HEIGHT - 2}" text-anchor="middle">step</text>']
    for tick in _ticks(low, high):
        parts.append(f'<path class="rule" d="M{_LEFT} {y(tick)}H{_WIDTH - _RIGHT}"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{y(tick)}" dy="4" text-anchor="end">{tick:.5g}</text>')
    for tick in _ticks(first, last, 1):
        parts.append(f'<text x="{x(tick)}" y="{_HEIGHT - _BOTTOM + 16}" text-anchor="middle">{tick:,.0f}</text>')
    if marked_step is not None and first <= marked_step + 1 <= last:
        parts.append(f'<path class="mark" d="M{x(marked_step + 1)} {_TOP}V{_HEIGHT - _BOTTOM}"/>')
    for side, line in zip(("torch", "paddle"), series):
        # The repeated point makes a dot of a curve that has only one.
        parts.append(f'<polyline class="{side}" points="{" ".join(f"{x(s)},{y(v)}" for s, v in line[:1] + line)}"/>')
    lost = [
        f" {title} has {len(curve.points) - len(line)} values that are not finite."
        for title, curve, line in zip(("torch", "Paddle"), curves, series)
        if len(line) < len(curve.points)
    ]
    return (
        f'<figure><figcaption>Backward pass at <code>{text(name)}</code>: <span class="key torch">torch</span> '
        f'<span class="key paddle">Paddle</span>{"".join(lost)}</figcaption>'
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Both loss curves">{"".join(parts)}</svg>'
        "</figure>"
    )


def _shade(ratio: float) -> int:
    return next((at for at, (bound, _) in enumerate(_SHADES) if ratio <= bound), len(_SHADES))


def error_table(grid: ErrorGrid, marked_layer: str) -> str:
    if not grid.layers:
        return ""
    width = grid.steps_per_column
    columns = range(max(max(row) for row in grid.layers.values()) + 1)
    shown = set(sorted(grid.layers, key=lambda layer: -max(grid.layers[layer].values()))[:_MOST_ROWS])
    every = math.ceil(len(columns) / 12)
    head = "".join(f'<th colspan="{min(every, len(columns) - at)}">{at * width + 1}</th>' for at in columns[::every])
    rows = []
    for layer, row in grid.layers.items():
        if layer in shown or layer == marked_layer:
            cells = "".join(
                f'<td class="s{_shade(row[at])}" title="step {at * width + 1}: {row[at]:.2g}"></td>'
                if at in row
                else "<td></td>"
                for at in columns
            )
            marked = ' class="marked"' if layer == marked_layer else ""
            rows.append(f'<tr{marked}><th title="{text(layer)}">{text(layer)}</th>{cells}</tr>')
    names = min(max(map(len, shown)), 60) + 3
    labels = [*(label for _, label in _SHADES), "more"]
    legend = " ".join(f'<span class="key s{at}">{label}</span>' for at, label in enumerate(labels))
    notes = f" Each column is the worst of {width} steps." * (width > 1)
    notes += f" The {_MOST_ROWS} worst of {len(grid.layers):,} layers are shown." * (len(grid.layers) > _MOST_ROWS)
    return (
        f"<p>The worst error in a layer's inputs, outputs, gradients and state, as a multiple of the tolerance."
        f"{notes}</p>"
        f'<p>{legend}</p><div class="scroll"><table class="grid" style="min-width: {names + len(columns)}ch">'
        f'<thead><tr><th style="width: {names}ch">step</th>{head}</tr></thead>'
        f"<tbody>{''.join(rows)}</tbody></table></div>"
    )
