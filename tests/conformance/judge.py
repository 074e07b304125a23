"""Decide whether what a trial did on Paddle is what it did on torch."""

import numpy as np

from harness.compare import TOLERANCES

LOUD = ("refused", "error")
# A result may be off by this many times torch's own rounding error, up to this many tolerances of its largest cell.
OWN_ERRORS, MOST_TOLERANCES = 4, 10


def leaves(value, path):
    """Yield (path, leaf) for a neutral value. A container's leaf is its kind and length."""
    if value[0] in ("list", "tuple"):
        yield path, ("container", f"{value[0]} of {len(value[1])}")
        for index, item in enumerate(value[1]):
            yield from leaves(item, f"{path}[{index}]")
    elif value[0] == "dict":
        yield path, ("container", f"dict of {[key[1] for key, _ in value[1]]}")
        for key, item in value[1]:
            yield from leaves(item, f"{path}[{key[1]!r}]")
    elif value[0] in ("float", "complex"):
        yield path, ("tensor", value[0], False, np.array(value[1]))
    else:
        yield path, value


def _all_leaves(seen):
    return {path: leaf for aspect, value in seen.items() for path, leaf in leaves(value, aspect)}


def rounding(seen, wide):
    """How far each float tensor of torch's lies from what torch gives for the same inputs in double precision."""
    allowed, exact = {}, _all_leaves(wide)
    for path, leaf in _all_leaves(seen).items():
        twin = exact.get(path, ("",))
        if leaf[0] == twin[0] == "tensor" and leaf[1] in TOLERANCES and leaf[3].shape == twin[3].shape:
            finite = np.isfinite(leaf[3]) & np.isfinite(twin[3])
            if finite.any():
                error, size = np.abs(leaf[3][finite] - twin[3][finite]).max(), np.abs(twin[3][finite]).max()
                rtol, atol = TOLERANCES[leaf[1]]
                allowed[path] = float(min(OWN_ERRORS * error, MOST_TOLERANCES * (atol + rtol * size)))
    return allowed


def _describe(leaf):
    return f"{leaf[1]}{list(leaf[3].shape)}" if leaf[0] == "tensor" else repr(leaf[1])


def _leaf_fault(wanted, found, slack):
    if wanted[0] != "tensor" or found[0] != "tensor":
        same = wanted[0] == found[0] and wanted[1] == found[1]
        kind = "value" if wanted[0] == found[0] != "container" else "structure"
        return None if same else (kind, f"is {_describe(found)}, torch has {_describe(wanted)}")
    if wanted[1] != found[1] or wanted[3].shape != found[3].shape:
        kind = "dtype" if wanted[1] != found[1] else "shape"
        return kind, f"is {_describe(found)}, torch has {_describe(wanted)}"
    if wanted[2] != found[2]:
        return "requires_grad", f"requires_grad is {found[2]}"
    if wanted[1] in TOLERANCES:
        rtol, atol = TOLERANCES[wanted[1]]
        wide = np.result_type(wanted[3], np.float32)
        wrong = ~np.isclose(found[3].astype(wide), wanted[3].astype(wide), rtol, atol + slack, equal_nan=True)
    else:
        wrong = np.asarray(found[3] != wanted[3])
    if not wrong.any():
        return None
    return "value", f"{wrong.sum()} of {wrong.size} differ: {found[3][wrong][:3]}, torch has {wanted[3][wrong][:3]}"


def fault(trial, seen):
    """Return (kind, message) for the first difference, or None."""
    found = _all_leaves(seen)
    for path, wanted in _all_leaves(trial.expected).items():
        if path not in found:
            return "structure", f"{path} is missing"
        if problem := _leaf_fault(wanted, found[path], trial.rounding.get(path, 0)):
            aspect = path.partition("[")[0]
            kind = {"result": problem[0], "gradient": "gradient"}.get(aspect, "write")
            return kind, f"{path} {problem[1]}"
    return None
