"""A `unittest.TestCase` that compares tensors, and containers of them, within their dtype's tolerance."""

from __future__ import annotations

import numbers
import unittest
from typing import Any

import numpy as np

import paddlify_rt as rt

from .. import _leaf_pairs, assert_close

__all__ = ["TestCase", "run_tests"]


def _is_numeric(value: Any) -> bool:
    return rt.is_tensor(value) or isinstance(value, (np.ndarray, np.bool_, numbers.Number))


def _as_tensor_like(value: Any, other: Any) -> Any:
    if rt.is_tensor(value) or not (rt.is_tensor(other) or isinstance(other, np.ndarray)):
        return value
    is_array = isinstance(value, np.ndarray)
    return rt.as_tensor(value, None if is_array or not rt.is_tensor(other) else other.dtype)


class TestCase(unittest.TestCase):
    def assertEqual(
        self,
        x: Any,
        y: Any,
        msg: Any = None,
        *,
        atol: float | None = None,
        rtol: float | None = None,
        equal_nan: bool = True,
        exact_dtype: bool = True,
        exact_device: bool = False,
    ) -> None:
        options: dict[str, Any] = {"equal_nan": equal_nan, "check_dtype": exact_dtype, "check_device": exact_device}
        for actual, expected, path in _leaf_pairs(x, y):
            if rt.is_tensor(actual) or rt.is_tensor(expected) or (_is_numeric(actual) and _is_numeric(expected)):
                pair = _as_tensor_like(actual, expected), _as_tensor_like(expected, actual)
                assert_close(*pair, rtol=rtol, atol=atol, msg=msg, **options)
            else:
                super().assertEqual(actual, expected, msg or path)

    def assertNotEqual(self, x: Any, y: Any, msg: Any = None, **options: Any) -> None:  # type: ignore[override]
        with self.assertRaises(AssertionError, msg=msg):
            self.assertEqual(x, y, **options)


def run_tests(argv: list[str] | None = None) -> None:
    unittest.main(argv=argv)
