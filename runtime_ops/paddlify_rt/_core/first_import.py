"""Imports Paddle, and undoes two things that torch's import does not do.

Paddle configures the root logger, after which a program's `logging.basicConfig` does nothing. And it imports rich, if
that is installed, which draws from Python's random stream.
"""

from __future__ import annotations

import importlib
import logging
import random

_PADDLES_FORMAT = "[%(asctime)-15s] [%(levelname)8s] %(filename)s:%(lineno)s - %(message)s"


def _import_paddle() -> None:
    root, level = logging.root, logging.root.level
    was_configured = any(getattr(each.formatter, "_fmt", None) == _PADDLES_FORMAT for each in root.handlers)
    stream = random.getstate()
    importlib.import_module("paddle")
    random.setstate(stream)
    for handler in [each for each in root.handlers if getattr(each.formatter, "_fmt", None) == _PADDLES_FORMAT]:
        root.removeHandler(handler)
        root.setLevel(logging.WARNING if was_configured and level == logging.INFO else level)


_import_paddle()
