"""Written by paddlify, and run by a converted setup.py: finds the runtime, and asks for Paddle in place of torch."""

from __future__ import annotations

import atexit
import importlib.metadata
import importlib.util
import re
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import setuptools

HERE = Path(__file__).resolve().parent
WHEEL = next(HERE.glob("paddlify_rt-*.whl"), None)
# As in the empty environment that pip builds in.
LACKS_RUNTIME = importlib.util.find_spec("paddlify_rt") is None


def provide_runtime() -> None:
    if importlib.util.find_spec("paddle") is None:
        sys.exit("Building this package needs Paddle. Run `pip install -r requirements.txt` in the converted project.")
    if not LACKS_RUNTIME:
        return
    folder = str(HERE)
    if WHEEL is not None:
        folder = tempfile.mkdtemp(prefix="paddlify_rt_")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        with zipfile.ZipFile(WHEEL) as wheel:
            wheel.extractall(folder, [name for name in wheel.namelist() if name.startswith("paddlify_rt/")])
    sys.path.append(folder)


def converted(requirements: Any) -> list[str]:
    """A list read from the converted requirements.txt names the runtime by a path, which setuptools refuses."""
    has_gpu_build = any(importlib.metadata.distributions(name="paddlepaddle-gpu"))
    paddle = "paddlepaddle-gpu" if has_gpu_build else "paddlepaddle"
    lines = requirements.splitlines() if isinstance(requirements, str) else map(str, requirements)
    kept = (line for line in lines if not re.search(r"_paddlify/paddlify_rt-.*\.whl", line))
    return [re.sub(r"(?i)^\s*(torch|paddlepaddle)(?![\w.-])[^;]*", paddle, line) for line in kept]


def wrap_setup() -> None:
    original = setuptools.setup

    def setup(**options: Any) -> Any:
        for key in options.keys() & {"install_requires", "setup_requires", "tests_require"}:
            options[key] = converted(options[key])
        if "extras_require" in options:
            options["extras_require"] = {name: converted(each) for name, each in options["extras_require"].items()}
        # The runtime is on no index, so pip is told where it lies.
        if LACKS_RUNTIME and WHEEL is not None:
            options["distclass"] = requiring(
                options.get("distclass", setuptools.Distribution), f"paddlify-rt @ {WHEEL.as_uri()}"
            )
        return original(**options)

    setuptools.setup = setup


def requiring(base: Any, requirement: str) -> type:
    class Distribution(base):  # type: ignore[misc]
        # After setup.cfg and pyproject.toml, whose lists would replace an argument or be hidden by it.
        def parse_config_files(self, *args: Any, **kwargs: Any) -> None:
            super().parse_config_files(*args, **kwargs)
            given = getattr(self, "install_requires", None) or ()
            self.install_requires = self.metadata.install_requires = [*given, requirement]

    return Distribution


# A setup.py that does not import the runtime runs this under the name "requirements".
if __name__ == "<run_path>":
    provide_runtime()
if __name__ in ("<run_path>", "requirements"):
    wrap_setup()
