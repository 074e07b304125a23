"""Run the cases of one file and record their results in a form that needs neither framework.

Usage: record.py CASE_FILE RESULT_FILE [CASE ...]. Results are appended one by one, so a crash loses only its own case.
"""

import faulthandler
import importlib
import inspect
import pickle
import sys
import traceback
from pathlib import Path

import numpy as np


def is_tensor(value):
    return any(
        kind.__name__ == "Tensor" and kind.__module__.split(".")[0] in ("torch", "paddle")
        for kind in type(value).__mro__
    )


def neutral(value):
    """Tensors become ("tensor", dtype, requires_grad, array); containers keep their kind and field names."""
    if is_tensor(value):
        dtype = str(value.dtype).split(".")[-1]
        plain = value.detach()
        if dtype == "bfloat16":
            plain = plain.float()
        return ("tensor", dtype, bool(value.requires_grad), np.array(plain.numpy(force=True)))
    if isinstance(value, dict):
        return ("dict", [(neutral(key), neutral(item)) for key, item in value.items()])
    if isinstance(value, (list, tuple)):
        return ("list" if isinstance(value, list) else "tuple", [neutral(item) for item in value])
    if isinstance(value, (np.ndarray, np.generic)):
        return ("array", str(value.dtype), False, np.array(value))
    if type(value).__name__ in ("dtype", "paddle.dtype", "DataType"):
        return ("dtype", str(value).split(".")[-1])
    for kind in (type(None), bool, int, float, complex, str, bytes):
        if isinstance(value, kind):
            return (kind.__name__, None if value is None else kind(value))
    raise TypeError(f"a case returned a {type(value)}, which cannot be compared")


def attempt(thunk):
    try:
        return neutral(thunk())
    except Exception:
        return ("error", traceback.format_exc(limit=-3))


def main():
    faulthandler.enable()
    path, result_path, names = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
    sys.path[0] = str(path.parent)
    support = importlib.import_module("support")
    module = importlib.import_module(path.stem)
    with open(result_path, "ab", buffering=0) as results:
        for name in names:
            case = getattr(module, name)
            support.reseed()
            pickle.dump((name, "start", None), results)
            if inspect.isgeneratorfunction(case):
                try:
                    for label, thunk in case():
                        pickle.dump((name, "result", (str(label), attempt(thunk))), results)
                except Exception:
                    pickle.dump((name, "result", ("set-up", ("error", traceback.format_exc(limit=-3)))), results)
            else:
                pickle.dump((name, "result", ("", attempt(case))), results)
            pickle.dump((name, "end", None), results)


if __name__ == "__main__":
    main()
