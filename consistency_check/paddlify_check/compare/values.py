"""Comparing two values: tensors cell by cell, with dtype and shape, and Python's own numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..recording.snapshots import Opaque, Snapshot, is_tensor, positions, sample
from .tolerances import Tolerances, spacing


@dataclass
class Difference:
    """`kind` is values, nan, shape, dtype, type or structure. The numbers describe the worst cell."""

    kind: str
    text: str
    wrong: int = 0
    compared: int = 0
    index: list[int] | None = None
    expected: str = ""
    actual: str = ""


@dataclass
class Outcome:
    """`ratio` is the largest error over its tolerance. `close` is false if only an absolute allowance let it pass."""

    ratio: float = 0.0
    difference: Difference | None = None
    cells: int = 0
    whole: bool = True
    close: bool = True


def _failure(kind: str, text: str) -> Outcome:
    return Outcome(math.inf, Difference(kind, text))


def peak(snapshot: Snapshot) -> float:
    """The largest finite magnitude; zero for the dtypes that do not round."""
    if not spacing(snapshot.dtype) or not len(snapshot.cells):
        return 0.0
    sizes = np.abs(snapshot.cells)
    largest = float(sizes.max())
    return largest if math.isfinite(largest) else float(sizes[np.isfinite(sizes)].max(initial=0))


def _common_cells(expected: Snapshot, actual: Snapshot) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """The cells that both hold, and their flat indices unless they are all of them."""
    if expected.whole and actual.whole:
        return expected.cells, actual.cells, None
    smaller = min((each for each in (expected, actual) if not each.whole), key=lambda each: each.count)
    count, phase = smaller.count, smaller.phase or 0
    bounded = all(each.whole or each.bounded for each in (expected, actual))

    def cut(each: Snapshot) -> np.ndarray:
        each = sample(each, count, phase, bounded) if each.whole else each
        return np.concatenate([each.cells[:count], each.cells[-2:]]) if bounded else each.cells[:count]

    return cut(expected), cut(actual), positions(smaller.size, count, phase)


def _typical(sizes: np.ndarray, errors: np.ndarray) -> float:
    """The usual magnitude of the cells that differ. Constants such as a mask's -1e9 are equal, and do not count."""
    stride = len(sizes) // 2048 | 1
    differing = sizes[::stride][errors[::stride] != 0]
    if len(differing) < 16:
        differing = sizes[errors != 0]
    rank = int(0.9 * (len(differing) - 1) + 0.5)
    return float(np.partition(differing, rank)[rank]) if len(differing) else 0.0


def _ratios(
    wanted: np.ndarray, found: np.ndarray, rtol: float, allowance: float | np.ndarray
) -> tuple[np.ndarray, bool]:
    """Each cell's error over its tolerance, and whether the relative tolerance alone is met."""
    if wanted.dtype == np.float16:
        wanted, found = wanted.astype(np.float32), found.astype(np.float32)
    errors, sizes = np.abs(wanted - found), np.abs(wanted)
    if not math.isfinite(errors.max()):
        odd = ~np.isfinite(errors)
        same = (wanted[odd] == found[odd]) | (np.isnan(wanted[odd]) & np.isnan(found[odd]))
        errors[odd], sizes[odd] = np.where(same, 0, np.inf), 0
    sizes += _typical(sizes, errors)
    sizes *= rtol
    close = bool((errors <= sizes).all())
    sizes += allowance
    return np.divide(errors, sizes, out=errors, where=errors != 0), close


def _describe(
    shape: tuple[int, ...], wanted: np.ndarray, found: np.ndarray, where: np.ndarray | None, ratios: np.ndarray
) -> Difference:
    worst, compared = int(ratios.argmax()), len(wanted) if where is None else len(where)
    wrong = int((ratios[:compared] > 1).sum())
    if wrong:
        worst = int(ratios[:compared].argmax())
    expected, actual = str(wanted[worst]), str(found[worst])
    rounds = wanted.dtype.kind in "fc"
    kind = "nan" if rounds and np.isnan(wanted[worst]) != np.isnan(found[worst]) else "values"
    text = f"{actual} where torch has {expected}"
    if rounds and math.isfinite(ratios[worst]):
        error = abs(complex(found[worst]) - complex(wanted[worst]))
        text += f" (off by {error:.2g}, {ratios[worst]:,.1f} times the tolerance)"
    if not wrong:
        text = f"outside the {compared:,} sampled cells, the {('smallest', 'largest')[worst - compared]} is {text}"
        return Difference(kind, text, 0, compared, None, expected, actual)
    index = [int(each) for each in np.unravel_index(worst if where is None else int(where[worst]), shape)]
    if shape:
        cells = "cells" if where is None else "sampled cells"
        text = f"{wrong:,} of {compared:,} {cells} of shape {list(shape)} differ; the worst, at {index}, is {text}"
    return Difference(kind, text, wrong, compared, index, expected, actual)


def compare_tensors(
    expected: Snapshot, actual: Snapshot, tolerances: Tolerances, allowance: float | np.ndarray = 0.0
) -> Outcome:
    """`allowance` is rounding noise that comes from outside the tensor, on top of `atol`."""
    if expected.shape != actual.shape:
        return _failure("shape", f"shape {list(actual.shape)} where torch has {list(expected.shape)}")
    if expected.dtype != actual.dtype:
        return _failure("dtype", f"dtype {actual.dtype} where torch has {expected.dtype}")
    wanted, found, where = _common_cells(expected, actual)
    outcome = Outcome(cells=len(wanted) if where is None else len(where), whole=where is None)
    if np.array_equal(wanted, found):
        return outcome
    if spacing(expected.dtype):
        rtol, atol = tolerances.of(expected.dtype)
        with np.errstate(all="ignore"):
            ratios, outcome.close = _ratios(wanted, found, rtol, atol + allowance)
    else:
        ratios = np.where(wanted != found, np.inf, 0)
    outcome.ratio = float(ratios.max())
    if outcome.ratio > 1:
        outcome.difference = _describe(expected.shape, wanted, found, where, ratios)
    return outcome


def numbers_agree(expected: float, actual: float, tolerances: Tolerances, slack: float = 0.0) -> bool:
    """Python's floats mostly come out of float32 tensors, so they get that dtype's tolerance."""
    if not (math.isfinite(expected) and math.isfinite(actual)):
        return repr(float(expected)) == repr(float(actual))
    rtol, atol = tolerances.of("float32")
    return abs(actual - expected) <= atol + 2 * rtol * abs(expected) + slack


def _name(value: Any) -> str:
    return f"a tensor of shape {list(value.shape)}" if isinstance(value, Snapshot) else repr(value)


def _plain_agree(expected: Any, actual: Any, tolerances: Tolerances) -> bool:
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return all(_plain_agree(wanted, found, tolerances) for wanted, found in zip(expected, actual))
    kinds = {type(expected), type(actual)}
    if float in kinds and kinds <= {int, float}:
        return numbers_agree(expected, actual, tolerances)
    # Text is often a path, which differs between the two trees.
    return kinds == {str} or bool(expected == actual)


def compare_values(expected: Any, actual: Any, tolerances: Tolerances, allowance: float = 0.0) -> Outcome | None:
    """None if one of them cannot be read."""
    if isinstance(expected, Opaque) or isinstance(actual, Opaque):
        return None
    if isinstance(expected, Snapshot) and isinstance(actual, Snapshot):
        return compare_tensors(expected, actual, tolerances, allowance)
    if is_tensor(expected) or is_tensor(actual):
        return _failure("type", f"{_name(actual)} where torch has {_name(expected)}")
    if _plain_agree(expected, actual, tolerances):
        return Outcome()
    return _failure("values", f"{actual!r} where torch has {expected!r}")
