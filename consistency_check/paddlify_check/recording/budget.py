"""How much of a tensor to keep, given how much of the size budget is spent."""

from __future__ import annotations

# (share of the budget spent, cells kept of each tensor). Samples shrink so that a long run still reaches its end.
_SAMPLES = ((0.7, 4096), (0.85, 256), (float("inf"), 16))
_WHOLE_SHARE = 0.5


def cells_to_keep(spent: int, budget: int, nbytes: int) -> int | None:
    """None for the whole tensor."""
    if spent + nbytes <= budget * _WHOLE_SHARE:
        return None
    return next(cells for share, cells in _SAMPLES if spent < budget * share)
