// The kernels that work on coordinates alone. Each library implements them.
#pragma once

#include "common/elements.hpp"
#include "common/processor.hpp"
#include "sparse/paddlify_sparse.h"

namespace paddlify::kernels::sparse {

// Unsigned, so that coordinates out of range wrap around.
using Key = std::uint64_t;

// `strides` is on the host.
struct Coordinates {
  const int64_t* data;
  int64_t axes, count;
  const Key* strides;
};

// How many of the rising `values` are below `wanted`.
template <class T, class Wanted>
PADDLIFY_PORTABLE int64_t count_below(const T* values, int64_t count, Wanted wanted) {
  int64_t low = 0;
  while (count > 0) {
    const int64_t half = count / 2;
    low += values[low + half] < wanted ? count - half : 0;
    count = half;
  }
  return low;
}

template <class Index>
PADDLIFY_PORTABLE bool valid_start(const Index* starts, int64_t row, int64_t rows, int64_t entries) {
  return (row == 0 ? starts[0] == 0 : starts[row] >= starts[row - 1]) && (row < rows || starts[row] == entries);
}
constexpr const char* kBadStarts = "must rise from 0 to the number of values";

PADDLIFY_PORTABLE bool valid_row(const int64_t* entry_rows, int64_t entry, int64_t rows) {
  return entry_rows[entry] >= (entry == 0 ? 0 : entry_rows[entry - 1]) && entry_rows[entry] < rows;
}
constexpr const char* kBadRows = "must be in order and within the matrix";

template <class Body>
void with_index(const Tensor& tensor, const Body& body) {
  if (tensor.dtype() == PADDLIFY_INT32) return body(std::int32_t{});
  tensor.require_dtype(PADDLIFY_INT64);
  body(int64_t{});
}

void merge(const Call& call, const Coordinates& left, const Coordinates& right, std::uint8_t* steps, int64_t* shared);
void group(const Call& call, const Coordinates& coordinates, int64_t* distinct, int64_t* places, int64_t* count);
void find(const Call& call, const Coordinates& wanted, const Coordinates& stored, int64_t* places);
void expand_rows(const Call& call, const Tensor& starts, const Tensor& rows);
void compress_rows(const Call& call, const Tensor& rows, const Tensor& starts);

// The CPU's vectorised parts.
struct Span {
  int64_t begin, end;
};

template <Isa>
void write_keys(const Coordinates& coordinates, Span span, Key* keys);

// Merges two spans, and returns the number of shared entries. With `check_order`, it gives up and returns -1 at an
// entry that does not come after the one before it.
template <Isa>
int64_t merge_spans(const Coordinates& left, Span left_span, const Coordinates& right, Span right_span,
                    bool check_order, std::uint8_t* steps);

}  // namespace paddlify::kernels::sparse
