"""A stand-alone script that runs one statement, layer or optimizer step on the inputs where it went wrong."""

from __future__ import annotations

import math
import textwrap
from pathlib import Path
from typing import Any

import numpy as np

from ...recording.snapshots import Snapshot
from ..frameworks import Framework

SCRIPT, INPUTS, EXPECTED = FILES = ("reproduce.py", "inputs.npz", "expected.npy")

_HEAD = '''"""Written by paddlify check. Needs only the files beside it.

python reproduce.py            runs the converted code on Paddle, and exits with 1 if it does not give torch's result
python reproduce.py --torch    runs the original code on torch, and saves its result
"""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy

ON_TORCH = "--torch" in sys.argv
_framework = __import__("torch" if ON_TORCH else "paddlify_rt")
_folder = Path(__file__).parent
_inputs = numpy.load(_folder / "inputs.npz")


def _tensor(name, dtype, requires_grad=False):
    value = _framework.from_numpy(_inputs[name]).to(getattr(_framework, dtype))
    return value.requires_grad_().clone() if requires_grad else value


def _answers(*results):
    """Stands for a call that gave torch's results. Gradients pass through it."""
    remaining = list(results)

    def call(*args, **kwargs):
        result = remaining.pop(0)
        for given in (each for each in args if getattr(each, "requires_grad", False) and hasattr(result, "dtype")):
            result = result + (given.sum() - given.sum().detach())
        return result

    call.results = results
    return call


def _gradient(outputs, source):
    outputs = [output for output in outputs if output.requires_grad]
    seeds = [y.new_tensor(numpy.random.RandomState(0).standard_normal(tuple(y.shape))) for y in outputs]
    found = _framework.autograd.grad(outputs, source, seeds, allow_unused=True)[0] if outputs else None
    return _framework.zeros_like(source) if found is None else found


def _finish(value):
    actual = (value.float() if value.dtype == _framework.bfloat16 else value).detach().numpy()
    if ON_TORCH:
        numpy.save(_folder / "expected.npy", actual)
        print("Saved torch's result as expected.npy.")
    else:
        expected = numpy.load(_folder / "expected.npy")
        try:
            numpy.testing.assert_equal((actual.shape, actual.dtype), (expected.shape, expected.dtype))
            typical = numpy.abs(numpy.nan_to_num(expected * 1.0, posinf=0, neginf=0)).mean()
            numpy.testing.assert_allclose(actual, expected, rtol=_RTOL, atol=_ATOL + _RTOL * typical)
        except AssertionError as error:
            sys.exit(f"Paddle's result is not torch's:{error}")
        print("Paddle gives torch's result.")
    sys.exit(0)


'''


class Unreproducible(Exception):
    """The message says what stands in the way."""


class Script:
    def __init__(self, framework: Framework) -> None:
        self._framework = framework
        self._arrays: dict[str, np.ndarray] = {}
        self.lines: list[str] = []

    def _stored(self, array: np.ndarray) -> str:
        name = f"v{len(self._arrays)}"
        self._arrays[name] = np.array(array)
        return name

    def express(self, value: Any) -> str:
        """Python source that builds a copy of `value`, on either framework."""
        api, kind = self._framework.api, type(value)
        if self._framework.is_tensor(value) and isinstance(snapshot := self._framework.snapshot(value), Snapshot):
            name = self._stored(snapshot.cells.reshape(snapshot.shape))
            return f"_tensor({name!r}, {snapshot.dtype!r}{', requires_grad=True' * snapshot.requires_grad})"
        if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind in "biufc":
            return f"_inputs[{self._stored(np.asarray(value))!r}][()]"
        if kind is float and not math.isfinite(value):
            return f"float({str(value)!r})"
        if value is None or value is ... or kind in (bool, int, float, str):
            return repr(value)
        if isinstance(value, api.dtype):
            return f"_framework.{str(value).rpartition('.')[2]}"
        if isinstance(value, api.device):
            return "'cpu'"
        if isinstance(value, (tuple, list)):
            items = "".join(f"{self.express(item)}, " for item in value)
            return f"[{items}]" if kind is list else f"({items})"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.express(key)}: {self.express(item)}" for key, item in value.items()) + "}"
        if self._framework.owns(value) and hasattr(self._framework.functional, getattr(value, "__name__", " ")):
            return f"_framework.nn.functional.{value.__name__}"
        raise Unreproducible(f"it uses an object of class {kind.__name__}")

    def either(self, original: list[str], converted: list[str]) -> None:
        for head, lines in (("if ON_TORCH:", original), ("else:" if original else "if not ON_TORCH:", converted)):
            self.lines += [head, textwrap.indent("\n".join(lines), "    ")] if lines else []

    def save(self, folder: Path, expected: np.ndarray, rtol: float, atol: float) -> None:
        body = "\n".join([f"_RTOL, _ATOL = {rtol!r}, {atol!r}", *self.lines, ""])
        (folder / SCRIPT).write_text(_HEAD + body, encoding="utf-8")
        np.savez(folder / INPUTS, **self._arrays)  # type: ignore[arg-type]
        np.save(folder / EXPECTED, expected)
