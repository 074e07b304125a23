// Moves cells between the lanes of vectors, so that each lane can follow a window of its own. For *_simd.cpp files.
#pragma once

#include <utility>

#include "common/simd.hpp"

namespace paddlify::kernels::pooling {
namespace {

using simd::kLanes;
using simd::Vector;
using simd::Whole;

// Strides up to this are read with whole loads and shuffles. A template argument of 0 stands for any other.
constexpr int64_t kWidestShuffle = 4;

template <class T>
[[gnu::always_inline]] inline Vector<T> lane_numbers() {
  const auto listed = []<T... Lane>(std::integer_sequence<T, Lane...>) { return Vector<T>{Lane...}; };
  return listed(std::make_integer_sequence<T, kLanes<T>>{});
}

// Lanes of `a` and `b`, numbered through both.
template <class T, int... Source>
[[gnu::always_inline]] inline Vector<T> shuffled(Vector<T> a, Vector<T> b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Source...);
#else
  return __builtin_shuffle(a, b, Vector<Whole<T>>{Source...});
#endif
}

// Joins all lanes into one result, which every lane then holds.
template <class T, int Distance = kLanes<T> / 2, class Join>
[[gnu::always_inline]] inline Vector<T> fold(Vector<T> vector, const Join& join) {
  if constexpr (Distance == 0) {
    return vector;
  } else {
    const auto partners = [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
      return shuffled<T, (Lane ^ Distance)...>(vector, vector);
    };
    return fold<T, Distance / 2>(join(vector, partners(std::make_integer_sequence<int, kLanes<T>>{})), join);
  }
}

// The lanes among which shuffles are cheap: those of AVX2 are slow across its two halves.
template <class T>
constexpr int kSpan = kIsa == Isa::kAvx2 ? kLanes<T> / 2 : kLanes<T>;

// Each span of the result reads `Stride` spans of memory. This is number `Part` of them.
template <int Stride, int Part, class T>
[[gnu::always_inline]] inline Vector<T> load_part(const T* from) {
#if PADDLIFY_VECTOR_BYTES == 32
  if constexpr (Stride > 1) {
    const auto* spans = reinterpret_cast<const __m128i_u*>(from);
    return reinterpret_cast<Vector<T>>(_mm256_loadu2_m128i(spans + Stride + Part, spans + Part));
  }
#endif
  return simd::load(from + Part * kLanes<T>);
}

// Completes `found`, which has the wanted elements of the vectors before number `Part`.
template <class T, int Stride, int Part, int... Lane>
[[gnu::always_inline]] inline Vector<T> merge_parts(Vector<T> found, const T* from,
                                                    std::integer_sequence<int, Lane...> lanes) {
  if constexpr (Part == Stride) {
    return found;
  } else {
    constexpr int kCount = sizeof...(Lane);
    constexpr auto source = [](int lane) {
      const int wanted = lane % kSpan<T> * Stride;
      const int part = wanted / kSpan<T>, offset = lane - lane % kSpan<T> + wanted % kSpan<T>;
      return part == Part ? kCount + offset : part == 0 && Part == 1 ? offset : lane;
    };
    const Vector<T> next = load_part<Stride, Part>(from);
    return merge_parts<T, Stride, Part + 1>(shuffled<T, source(Lane)...>(found, next), from, lanes);
  }
}

// Elements 0, stride, 2 * stride and so on. It may touch all of the `stride` vectors that start at `from`.
template <int Stride, class T>
[[gnu::always_inline]] inline Vector<T> load_spaced(const T* from, int64_t stride) {
  constexpr auto kEach = std::make_integer_sequence<int, kLanes<T>>{};
  if constexpr (Stride > 0) {
    return merge_parts<T, Stride, 1>(load_part<Stride, 0>(from), from, kEach);
  } else {
    return [&]<int... Lane>(std::integer_sequence<int, Lane...>) { return Vector<T>{from[Lane * stride]...}; }
    (kEach);
  }
}

// Calls `body` with the stride as a constant, or 0 if it is wide.
template <class Body>
void with_stride(int64_t stride, const Body& body) {
  if (stride > kWidestShuffle) return body(std::integral_constant<int, 0>{});
  if (stride == 4) return body(std::integral_constant<int, 4>{});
  if (stride == 3) return body(std::integral_constant<int, 3>{});
  if (stride == 2) return body(std::integral_constant<int, 2>{});
  body(std::integral_constant<int, 1>{});
}

}  // namespace
}  // namespace paddlify::kernels::pooling
