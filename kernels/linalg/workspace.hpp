// Working memory for the CPU's algorithms, and how they share work among threads.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>

#include "linalg/routines.hpp"

namespace paddlify::kernels::linalg {

constexpr int64_t parts_of(int64_t count, int64_t size) { return (count + size - 1) / size; }

enum class Zeros { kEverywhere, kInPadding };

// A matrix whose rows are whole cache lines. What the routines leave in the padding never reaches a result. It starts
// as zeros only because rubbish could hold denormal numbers, which are slow.
template <class T>
class Padded {
 public:
  Padded(int64_t rows, int64_t columns, Zeros zeros = Zeros::kEverywhere) : step_(lines_for(columns) * kLine<T>) {
    const int64_t count = checked_product(rows, step_, "working memory") + 2 * kLine<T>;
    // glibc maps fresh pages for every large aligned allocation, but reuses those of an ordinary one.
    memory_.reset(new char[static_cast<std::size_t>(checked_product(count, sizeof(T), "working memory"))]);
    data_ = reinterpret_cast<T*>(memory_.get() + -reinterpret_cast<std::uintptr_t>(memory_.get()) % kLine<char>);
    std::fill_n((*this)[rows], kLine<T>, T{});
    if (zeros == Zeros::kEverywhere) {
      clear(0, rows);
    } else {
      for (int64_t row = 0; row < rows; ++row) std::fill((*this)[row] + columns, (*this)[row + 1], T{});
    }
  }

  T* operator[](int64_t row) const { return data_ + row * step_; }
  Rows<T> rows(int64_t row = 0, int64_t column = 0) const { return {(*this)[row] + column, step_}; }
  View<T> view(int64_t row = 0, int64_t column = 0) const { return {(*this)[row] + column, step_, 1}; }
  void clear(int64_t row, int64_t count) const {
    std::memset((*this)[row], 0, static_cast<std::size_t>(count * step_) * sizeof(T));
  }

 private:
  // With an odd number of lines, a column spreads over all the sets of the cache.
  static int64_t lines_for(int64_t columns) {
    const int64_t lines = parts_of(columns, kLine<T>);
    return lines < 8 ? lines : lines | 1;
  }

  int64_t step_;
  std::unique_ptr<char[]> memory_;
  T* data_;
};

// A vector does many multiplications in one of `grain_for`'s steps.
constexpr int64_t grain_for_products(int64_t products) { return grain_for(products / 16); }

// Calls `body(call, begin, end)` on ranges of a batch. Either the ranges share the threads, or the call has them all.
template <class Body>
void over_batch(const Call& call, int64_t batch, int64_t products, const Body& body) {
  if (batch < call.context().threads) return body(call, 0, batch);
  paddlify_context alone = call.context();
  alone.threads = 1;
  constexpr int64_t kFixedCost = 8192;
  parallel_for(call, batch, grain_for_products(products + kFixedCost),
               [&](int64_t begin, int64_t end) { body(Call(alone), begin, end); });
}

// Columns are independent in a solution or a reflection, so they are done in strips that stay in the cache.
template <class T>
int64_t strip_width(const Call& call, int64_t columns) {
  const int64_t lines = parts_of(parts_of(columns, kLine<T>), std::max<int64_t>(call.context().threads, 1));
  return std::clamp<int64_t>(lines, 1, 4) * kLine<T>;
}

}  // namespace paddlify::kernels::linalg
