"""Anomaly detection. It only adds checks, so results are the same without it."""

from __future__ import annotations

import warnings

__all__ = ["detect_anomaly", "set_detect_anomaly"]


class set_detect_anomaly:
    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        if mode:
            warnings.warn("anomaly detection is off; set FLAGS_check_nan_inf=1 for Paddle's check", stacklevel=2)

    def __enter__(self) -> None:
        return None

    def __exit__(self, *exception: object) -> None:
        return None


class detect_anomaly(set_detect_anomaly):
    def __init__(self, check_nan: bool = True) -> None:
        super().__init__(True, check_nan)
