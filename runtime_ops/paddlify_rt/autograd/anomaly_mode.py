"""Anomaly detection. It only adds checks, so results are the same without it."""

from __future__ import annotations

import types
import warnings

__all__ = ["detect_anomaly", "set_detect_anomaly"]


_asked = types.SimpleNamespace(enabled=False, check_nan=True)


def set_anomaly_enabled(enabled: bool, check_nan: bool = True) -> None:
    if enabled and not _asked.enabled:
        warnings.warn("anomaly detection is off; set FLAGS_check_nan_inf=1 for Paddle's check", stacklevel=3)
    _asked.enabled, _asked.check_nan = enabled, check_nan


def is_anomaly_enabled() -> bool:
    return _asked.enabled


def is_anomaly_check_nan_enabled() -> bool:
    return _asked.check_nan


class set_detect_anomaly:
    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = _asked.enabled, _asked.check_nan
        set_anomaly_enabled(mode, check_nan)

    def __enter__(self) -> None:
        return None

    def __exit__(self, *exception: object) -> None:
        _asked.enabled, _asked.check_nan = self._before


class detect_anomaly(set_detect_anomaly):
    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan

    def __enter__(self) -> None:
        super().__init__(True, self.check_nan)
