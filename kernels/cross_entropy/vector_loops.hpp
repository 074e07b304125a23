// Loops over a run of elements, a vector at a time. For *_simd.cpp files only.
#pragma once

#include "common/simd.hpp"

namespace paddlify::kernels::cross_entropy {

// Calls `body(at, count)` with a constant count for the whole vectors, and then once for what is left.
template <class T, class Body>
PADDLIFY_INLINE void each_vector(int64_t begin, int64_t end, const Body& body) {
  int64_t at = begin;
  for (; at + simd::kLanes<T> <= end; at += simd::kLanes<T>) body(at, simd::kLanes<T>);
  if (at < end) body(at, end - at);
}

using simd::fetch, simd::fetch_ahead;

template <class T, int64_t Lanes = simd::kLanes<T>, class Combine>
PADDLIFY_INLINE T across_lanes(simd::Vector<T, Lanes> vector, const Combine& combine) {
  if constexpr (Lanes == 2) {
    return combine(vector[0], vector[1]);
  } else {
    simd::Vector<T, Lanes / 2> halves[2];
    std::memcpy(halves, &vector, sizeof vector);
    return across_lanes<T, Lanes / 2>(combine(halves[0], halves[1]), combine);
  }
}

struct Sums {
  double first, second;
};

// `add(at, count, first, second)` adds to two vectors. They move into doubles before their rounding can grow.
template <class T, class Add>
PADDLIFY_INLINE Sums sum_vectors(int64_t length, const Add& add) {
  constexpr int64_t kRun = 64 * simd::kLanes<T>;
  const auto plus = [](auto a, auto b) { return a + b; };
  Sums sums{};
  for (int64_t begin = 0; begin < length; begin += kRun) {
    simd::Vector<T> first{}, second{};
    each_vector<T>(begin, begin + kRun < length ? begin + kRun : length,
                   [&](int64_t at, int64_t count) { add(at, count, first, second); });
    sums.first += across_lanes<T>(first, plus);
    sums.second += across_lanes<T>(second, plus);
  }
  return sums;
}

}  // namespace paddlify::kernels::cross_entropy
