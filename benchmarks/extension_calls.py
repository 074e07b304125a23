"""Prints the seconds that calls of a C++ extension take. scripts/benchmark_extensions.py runs it on both sides."""

from __future__ import annotations

import json
import timeit

import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
at::Tensor twice(at::Tensor x) {
  auto result = at::empty_like(x);
  const auto from = x.accessor<float, 2>();
  auto to = result.accessor<float, 2>();
  for (int64_t i = 0; i < x.size(0); ++i) for (int64_t j = 0; j < x.size(1); ++j) to[i][j] = 2 * from[i][j];
  return result;
}

double total(at::Tensor x) {
  double sum = 0;
  for (int64_t i = 0; i < x.size(0); ++i) for (int64_t j = 0; j < x.size(1); ++j) sum += x[i][j].item<float>();
  return sum;
}
"""

extension = load_inline("timed_calls", SOURCE, functions=["twice", "total"], extra_cflags=["-O2"])
small, large = torch.ones(4, 4), torch.ones(1000, 1000)
cases = {
    "an accessor loop over 16 cells": lambda: extension.twice(small),
    "an accessor loop over a million cells": lambda: extension.twice(large),
    "`x[i][j].item()` for 16 cells": lambda: extension.total(small),
}
print(json.dumps({name: min(timeit.repeat(case, number=100, repeat=7)) / 100 for name, case in cases.items()}))
