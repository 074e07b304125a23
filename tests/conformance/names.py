"""Which of torch's public names convert, and which of those the tests reach."""

import functools
import hashlib
import importlib
import json
import sys

from conformance import sweep, trials
from harness import tools

API_FILE = tools.ROOT / "mappings/reference/torch_api.json"
CASE_FILES = "tests/parity/cases/*.py"


@functools.cache
def public():
    """{each spelling: the name under which it is listed}"""
    api = json.loads(API_FILE.read_text())["api"]
    return {spelling: name for name, entry in api.items() for spelling in (name, *entry.get("also", ()))}


def is_served(name):
    owner, path = importlib.import_module("paddlify_rt"), name.split(".")[1:]
    if path[0] == "Tensor" and len(path) > 1:
        owner, path = importlib.import_module("paddle").Tensor, path[1:]
    for part in path:
        try:
            owner = getattr(owner, part)
        except (AttributeError, RuntimeError):
            try:
                owner = importlib.import_module(f"{getattr(owner, '__name__', '')}.{part}")
            except (ImportError, TypeError):
                return False
    return True


def in_parity_cases(jobs=1):
    """{name: the files of parity cases that reach it}"""
    shared = API_FILE.read_bytes() + (sweep.HERE / "name_tracing.py").read_bytes()
    folder = sweep.CACHE / "names"
    folder.mkdir(parents=True, exist_ok=True)
    stored = {
        path: folder / hashlib.sha256(shared + path.read_bytes()).hexdigest()
        for path in sorted(tools.ROOT.glob(CASE_FILES))
        if path.name != "support.py"
    }
    if missing := [pair for pair in stored.items() if not pair[1].exists()]:
        batches = [(API_FILE, *(path for pair in missing[part::jobs] for path in pair)) for part in range(jobs)]
        sweep.run_side(tools.TORCH_PYTHON, "name_tracing", batches)
    found = {}
    for path, result in stored.items():
        if (reached := trials.load(result)) is None:
            print(f"{path.name} fails on torch while it is traced, so it counts for nothing", file=sys.stderr)
        for name in reached or ():
            found.setdefault(name, []).append(path.stem)
    return found


def unexercised(corpus, prefixes, jobs):
    """The names that convert, and that no trial or parity case reaches."""
    entries = corpus.matching([])
    corpus.prepare(entries, jobs)
    tried = {public().get(trial.name) for entry in entries for trial in corpus.load(entry)["trials"]}
    left = set(public().values()) - tried - set(in_parity_cases(jobs))
    wanted = tuple(prefix if prefix.startswith("torch") else f"torch.{prefix}" for prefix in prefixes)
    return sorted(name for name in left if name.startswith(wanted) and is_served(name))
