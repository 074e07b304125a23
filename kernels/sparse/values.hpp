// The kernels that work on values, and the arithmetic that the CPU and the GPU share.
#pragma once

#include "common/elements.hpp"
#include "common/processor.hpp"
#include "sparse/paddlify_sparse.h"

namespace paddlify::kernels::sparse {

using Operation = paddlify_sparse_operation;

// A number of entries in each list.
struct Counts {
  int64_t left, right, result;
};

// Going forward, `result` is written. Going backward, it holds the gradient, and there are no coordinates.
struct Combination {
  Operation operation;
  double alpha;
  int64_t width;  // The values in an entry.
  Tensor steps, left, right, result;
  Tensor left_coordinates{}, right_coordinates{}, coordinates{};
  Tensor left_gradient{}, right_gradient{};

  // The steps come from the caller, and are followed only if they take exactly the entries that there are.
  void require_counts(const Counts& taken) const;
};

PADDLIFY_PORTABLE int takes_left(int step) { return step & 1; }
PADDLIFY_PORTABLE int takes_right(int step) { return step >> 1 & 1; }
PADDLIFY_PORTABLE int is_kept(Operation operation, int step) {
  return operation == PADDLIFY_SPARSE_MULTIPLY ? step & step >> 1 & 1 : (step | step >> 1) & 1;
}

template <class T>
PADDLIFY_PORTABLE T combined(Operation operation, T left, T right, T alpha) {
  if (operation == PADDLIFY_SPARSE_ADD) return left + alpha * right;
  return operation == PADDLIFY_SPARSE_MULTIPLY ? left * right : left / right;
}

template <class T>
PADDLIFY_PORTABLE T gradient_of(bool of_right, Operation operation, T gradient, T left, T right, T alpha) {
  if (operation == PADDLIFY_SPARSE_ADD) return of_right ? alpha * gradient : gradient;
  if (operation == PADDLIFY_SPARSE_MULTIPLY) return gradient * (of_right ? left : right);
  return of_right ? -gradient * (left / right / right) : gradient / right;
}

PADDLIFY_PORTABLE bool valid_place(int64_t place, int64_t count) { return place >= -1 && place < count; }
constexpr const char* kBadPlaces = "has one that is out of range";

// Forward if there are coordinates, and otherwise backward.
void combine(const Call& call, const Combination& combination);
void take(const Call& call, const Tensor& values, const Tensor& places, int64_t width, const Tensor& result);
void add_into(const Call& call, const Tensor& values, const Tensor& places, int64_t width, const Tensor& result);

// The CPU's vectorised parts work on blocks of steps.
constexpr int64_t kStepsInBlock = 1024;

template <Isa>
Counts count_block(const Combination& combination, int64_t block);

// `before` holds the entries that come before each block, and then the totals.
template <Isa>
void combine_blocks(const Combination& combination, const Counts* before, int64_t begin, int64_t end);

}  // namespace paddlify::kernels::sparse
