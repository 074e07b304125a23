"""Each public name of torch is served, or mappings/manual*.json says why it is not."""

import importlib
import json
from pathlib import Path
from types import ModuleType

import paddlify_rt
from paddlify_rt._ops.sparse_tensor import SparseTensor

MAPPINGS = Path(__file__).resolve().parents[2] / "mappings"
API = json.loads((MAPPINGS / "reference/torch_api.json").read_text())["api"]
FILES = [json.loads(path.read_text()) for path in MAPPINGS.glob("*.json")]
GROUPS = [group for file in FILES for group in file.get("manual", [])]
MANUAL = [name for group in GROUPS for name in group["names"]]
RULES = {rule["match"].partition("(")[0] for file in FILES for rule in file.get("rules", [])}
ABSENT = object()


def served(name):
    """The runtime's value for a torch name. A module serves only what it lists, since the converter goes by that."""
    value = paddlify_rt
    for part in name.split(".")[1:]:
        if isinstance(value, ModuleType) and part not in getattr(value, "__all__", ()):
            try:
                value = importlib.import_module(f"{value.__name__}.{part}")
            except ModuleNotFoundError:
                return ABSENT
        elif part in dir(value) or hasattr(value, part):
            value = getattr(value, part, None)
        elif value is paddlify_rt.Tensor:
            value = getattr(SparseTensor, part, ABSENT)
        else:
            return ABSENT
    return value


def test_every_name_is_served_or_explained():
    assert [name for name in sorted(API.keys() - RULES - {*MANUAL}) if served(name) is ABSENT] == []


def test_no_manual_entry_shadows_a_served_name():
    # An entry for a module gives the reason for whatever that module lacks.
    present = [name for name in MANUAL if name in RULES or served(name) is not ABSENT]
    assert [name for name in present if not isinstance(served(name), ModuleType)] == []


def test_manual_entries_name_real_things_once():
    listed_modules = {name.rpartition(".")[0] for name in API} - {"torch"}
    assert [name for name in MANUAL if name not in API and name.rpartition(".")[0] in listed_modules] == []
    assert len(MANUAL) == len({*MANUAL})


def test_every_note_has_chinese():
    entries = [
        entry
        for file in FILES
        for key in ("manual", "inert", "rules", "methods", "notes")
        for entry in file.get(key, [])
    ]
    assert [entry["note"] for entry in entries if entry.get("note_zh", "").isascii()] == []
