#include "benchmarks/benchmark.hpp"
#include "sparse/paddlify_sparse.h"

namespace paddlify::testing {
namespace {

constexpr int64_t kRows = 100000, kInRow = 10, kEntries = kRows * kInRow, kExtents[] = {kRows, kRows};

// Each row has entries in the first columns that are multiples of `spacing`.
Array banded(const Backend& backend, int64_t spacing) {
  Values coordinates;
  for (int64_t row = 0; row < kRows; ++row) coordinates.insert(coordinates.end(), kInRow, static_cast<double>(row));
  for (int64_t entry = 0; entry < kEntries; ++entry)
    coordinates.push_back(static_cast<double>(entry % kInRow * spacing));
  return backend.array(PADDLIFY_INT64, {2, kEntries}, coordinates);
}

Array values(const Backend& backend, int64_t count) { return backend.random(PADDLIFY_FLOAT32, {count}, 0, 1, 2); }
Array indices(const Backend& backend, const Sizes& sizes) { return backend.empty(PADDLIFY_INT64, sizes); }

Preparation arithmetic(int64_t operation) {
  return [operation](const Backend& backend) {
    const int64_t count = operation == PADDLIFY_SPARSE_MULTIPLY ? kEntries / 2 : kEntries * 3 / 2;
    return [=, &backend, left = banded(backend, 1), right = banded(backend, 2), x = values(backend, kEntries),
            steps = backend.empty(PADDLIFY_UINT8, {2 * kEntries}), shared = indices(backend, {1}),
            at = indices(backend, {2, count}), result = values(backend, count), dx = values(backend, kEntries),
            dy = values(backend, kEntries)] {
      std::string error = KERNEL(backend, sparse_merge)(left, right, +kExtents, steps, shared);
      error += KERNEL(backend, sparse_combine)(operation, 1.0, steps, left, right, x, x, at, result);
      return error + KERNEL(backend, sparse_combine_backward)(operation, 1.0, steps, result, x, x, dx, dy);
    };
  };
}

const Benchmark add("sparse add and its backward, 1e6 entries", arithmetic(PADDLIFY_SPARSE_ADD));
const Benchmark multiply("sparse multiply and its backward, 1e6 entries", arithmetic(PADDLIFY_SPARSE_MULTIPLY));
const Benchmark divide("sparse divide and its backward, 1e6 entries", arithmetic(PADDLIFY_SPARSE_DIVIDE));

const Benchmark coalesce("sparse_group and sparse_add_into, 1e6 entries", [](const Backend& backend) {
  return [&backend, given = backend.random(PADDLIFY_INT64, {2, kEntries}, 0, 0, kRows), count = indices(backend, {1}),
          distinct = indices(backend, {2, kEntries}), places = indices(backend, {kEntries}),
          x = values(backend, kEntries), sums = values(backend, kEntries)] {
    const std::string error = KERNEL(backend, sparse_group)(given, +kExtents, distinct, places, count);
    return error + KERNEL(backend, sparse_add_into)(x, places, sums);
  };
});

const Benchmark look_up("sparse_find and sparse_take, 1e6 entries", [](const Backend& backend) {
  return [&backend, wanted = backend.random(PADDLIFY_INT64, {2, kEntries}, 0, 0, kRows), stored = banded(backend, 1),
          places = indices(backend, {kEntries}), x = values(backend, kEntries), taken = values(backend, kEntries)] {
    const std::string error = KERNEL(backend, sparse_find)(wanted, stored, +kExtents, places);
    return error + KERNEL(backend, sparse_take)(x, places, taken);
  };
});

const Benchmark rows("sparse_compress_rows and sparse_expand_rows, 1e6 entries", [](const Backend& backend) {
  Values lines = banded(backend, 1).values();
  lines.resize(kEntries);
  return [&backend, expanded = backend.array(PADDLIFY_INT64, {1, kEntries}, lines),
          starts = indices(backend, {1, kRows + 1})] {
    const std::string error = KERNEL(backend, sparse_compress_rows)(expanded, starts);
    return error + KERNEL(backend, sparse_expand_rows)(starts, expanded);
  };
});

}  // namespace
}  // namespace paddlify::testing
