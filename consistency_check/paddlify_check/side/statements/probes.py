"""The gradient through one statement or layer alone, which finds the line that loses or bends a gradient."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...compare.events import GRADIENT
from ..frameworks import Framework


def probe(framework: Framework, outputs: list[Any], inputs: dict[str, Any]) -> dict[str, Any]:
    """The inputs' gradients for fixed, uneven gradients of the outputs; nothing if autograd cannot say."""
    live = [output for output in outputs if framework.is_tensor(output) and output.requires_grad]
    if not live or not inputs:
        return {label + GRADIENT: None for label in inputs}
    try:
        seeds = [framework.tensor_like(np.random.RandomState(0).standard_normal(tuple(y.shape)), y) for y in live]
        found = framework.api.autograd.grad(live, list(inputs.values()), seeds, retain_graph=True, allow_unused=True)
    except Exception:
        return {}
    return {label + GRADIENT: gradient for label, gradient in zip(inputs, found)}
