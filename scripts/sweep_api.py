"""Replay torch's own test data through the converter. Run it with the Paddle environment's Python; see --help."""

import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
    runpy.run_module("conformance.command", run_name="__main__")
