// Working memory for the CPU's algorithms, and how they share work among threads.
#pragma once

#include <algorithm>
#include <cstring>
#include <new>

#include "linalg/routines.hpp"

namespace paddlify::kernels::linalg {

constexpr int64_t parts_of(int64_t count, int64_t size) { return (count + size - 1) / size; }

// A matrix of zeros whose rows are whole cache lines. What the routines leave in the padding never reaches a result.
template <class T>
class Padded {
 public:
  Padded(int64_t rows, int64_t columns) : step_(lines_for(columns) * kLine<T>) {
    const int64_t count = checked_product(rows, step_, "working memory") + kLine<T>;
    const auto bytes = static_cast<std::size_t>(checked_product(count, sizeof(T), "working memory"));
    data_ = static_cast<T*>(std::memset(::operator new(bytes, kAlignment), 0, bytes));
  }
  Padded(const Padded&) = delete;
  Padded& operator=(const Padded&) = delete;
  ~Padded() { ::operator delete(data_, kAlignment); }

  T* operator[](int64_t row) const { return data_ + row * step_; }
  Rows<T> rows(int64_t row = 0, int64_t column = 0) const { return {(*this)[row] + column, step_}; }
  View<T> view(int64_t row = 0, int64_t column = 0) const { return {(*this)[row] + column, step_, 1}; }
  void clear(int64_t row, int64_t count) const {
    std::memset((*this)[row], 0, static_cast<std::size_t>(count * step_) * sizeof(T));
  }

 private:
  static constexpr std::align_val_t kAlignment{64};

  // With an odd number of lines, a column spreads over all the sets of the cache.
  static int64_t lines_for(int64_t columns) {
    const int64_t lines = parts_of(columns, kLine<T>);
    return lines < 8 ? lines : lines | 1;
  }

  int64_t step_;
  T* data_;
};

// Copies in tiles, so that a transposition stays in the cache.
template <class T>
[[gnu::noinline]] void copy_matrix(View<T> to, View<T> from, int64_t rows, int64_t columns) {
  if (to.column_step == 1 && from.column_step == 1 && to.conjugated == from.conjugated) {
    for (int64_t row = 0; row < rows; ++row) std::copy_n(from.from(row, 0).data, columns, to.from(row, 0).data);
    return;
  }
  constexpr int64_t kTile = 8;
  for (int64_t top = 0; top < rows; top += kTile) {
    const int64_t bottom = std::min(top + kTile, rows);
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = top; row < bottom; ++row) to.set(row, column, from.get(row, column));
    }
  }
}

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
