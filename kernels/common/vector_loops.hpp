// Loops over a run of elements, a vector at a time, and steps that they share. For *_simd.cpp files only.
#pragma once

#include "common/simd.hpp"

namespace paddlify::kernels::simd {

// Calls `body(at, count)` with a constant count for the whole vectors, and then once for what is left.
template <class T, class Body>
PADDLIFY_INLINE void each_vector(int64_t begin, int64_t end, const Body& body) {
  int64_t at = begin;
#pragma GCC unroll 2
  for (; at + kLanes<T> <= end; at += kLanes<T>) body(at, kLanes<T>);
  if (at < end) body(at, end - at);
}

// From an optional array, whose elements are all `absent` if there is none.
template <class T>
PADDLIFY_INLINE Vector<T> load_or(const T* array, int64_t at, int64_t count, T absent) {
  return array == nullptr ? splat(absent) : load_some(array + at, count);
}

// For x <= 0, within 2 units in the last place, and zero where the result would be subnormal. The library's would
// spill every register at each call, and takes a slow path at minus infinity.
PADDLIFY_INLINE Floats exponential(Floats x) {
  // Adding this rounds to a whole number, and leaves that number's biased exponent in the low bits.
  constexpr float kRounder = 0x1.8p23F + 127;
  constexpr float kLog2E = 1.44269504F, kLn2High = 0x1.63p-1F, kLn2Low = -2.12194440e-4F;
  const Floats rounded = x * kLog2E + kRounder, whole = rounded - kRounder;
  const Floats r = x - whole * kLn2High - whole * kLn2Low;
  const Floats tail = (((r * (1.0F / 5040) + 1.0F / 720) * r + 1.0F / 120) * r + 1.0F / 24) * r + 1.0F / 6;
  const Floats series = ((tail * r + 0.5F) * r + 1) * r + 1;
  const auto power = reinterpret_cast<Floats>(reinterpret_cast<Vector<std::uint32_t>>(rounded) << 23);
  return x < -87.3F ? Floats{} : series * power;
}

PADDLIFY_INLINE Doubles exponential(Doubles x) { return exp(x); }

template <class T, int64_t Lanes = kLanes<T>, class Combine>
PADDLIFY_INLINE T across_lanes(Vector<T, Lanes> vector, const Combine& combine) {
  if constexpr (Lanes == 2) {
    return combine(vector[0], vector[1]);
  } else {
    Vector<T, Lanes / 2> halves[2];
    std::memcpy(halves, &vector, sizeof vector);
    return across_lanes<T, Lanes / 2>(combine(halves[0], halves[1]), combine);
  }
}

struct Sums {
  double first, second;
};

// The sum of the lanes of `a`, beside that of `b`.
template <class T, int64_t Lanes = kLanes<T>>
PADDLIFY_INLINE Vector<T, 2> both_sums(Vector<T, Lanes> a, Vector<T, Lanes> b) {
  if constexpr (Lanes == 2) {
    return Vector<T, 2>{a[0], b[0]} + Vector<T, 2>{a[1], b[1]};
  } else {
    Vector<T, Lanes / 2> of_a[2], of_b[2];
    std::memcpy(of_a, &a, sizeof a);
    std::memcpy(of_b, &b, sizeof b);
    return both_sums<T, Lanes / 2>(of_a[0] + of_a[1], of_b[0] + of_b[1]);
  }
}

// `add(at, count, first, second)` adds to two vectors. They move into doubles before their rounding can grow.
template <class T, class Add>
PADDLIFY_INLINE Sums sum_vectors(int64_t length, const Add& add) {
  constexpr int64_t kRun = 64 * kLanes<T>;
  Sums sums{};
  for (int64_t begin = 0; begin < length; begin += kRun) {
    const int64_t end = begin + kRun < length ? begin + kRun : length;
    // Two sets of sums, so that an addition need not wait for the last.
    Vector<T> first{}, second{}, odd_first{}, odd_second{};
    int64_t at = begin;
    for (; at + 2 * kLanes<T> <= end; at += 2 * kLanes<T>) {
      add(at, kLanes<T>, first, second);
      add(at + kLanes<T>, kLanes<T>, odd_first, odd_second);
    }
    first += odd_first;
    second += odd_second;
    if (at + kLanes<T> <= end) {
      add(at, kLanes<T>, first, second);
      at += kLanes<T>;
    }
    if (at < end) add(at, end - at, first, second);
    const Vector<T, 2> both = both_sums<T>(first, second);
    sums.first += both[0];
    sums.second += both[1];
  }
  return sums;
}

}  // namespace paddlify::kernels::simd
