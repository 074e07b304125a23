"""Importing Paddle configures Python's root logger, after which a program's `logging.basicConfig` does nothing."""

from __future__ import annotations

import importlib
import logging

_PADDLES_FORMAT = "[%(asctime)-15s] [%(levelname)8s] %(filename)s:%(lineno)s - %(message)s"


def restore_root_logger() -> None:
    root, level = logging.root, logging.root.level
    was_configured = any(getattr(each.formatter, "_fmt", None) == _PADDLES_FORMAT for each in root.handlers)
    importlib.import_module("paddle")
    for handler in [each for each in root.handlers if getattr(each.formatter, "_fmt", None) == _PADDLES_FORMAT]:
        root.removeHandler(handler)
        root.setLevel(logging.WARNING if was_configured and level == logging.INFO else level)


restore_root_logger()
