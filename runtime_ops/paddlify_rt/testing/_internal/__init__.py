"""The part of torch's own test support that other projects' tests borrow."""

from . import common_utils

__all__ = ["common_utils"]
