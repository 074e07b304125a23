// Vectors of the compiler's own kind, as wide as the instruction set that this file is compiled for.
//
// For *_simd.cpp files only. Such a file keeps its helpers in an unnamed namespace, and instantiates its entry points
// for `kIsa`. It has no static initialisers, because those run on every processor.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "common/processor.hpp"

#if defined(__AVX512F__)
#define PADDLIFY_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define PADDLIFY_VECTOR_BYTES 32
#else
#define PADDLIFY_VECTOR_BYTES 16
#endif

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define PADDLIFY_INLINE [[gnu::always_inline]] static inline

namespace paddlify::kernels {

constexpr Isa kIsa = static_cast<Isa>(PADDLIFY_VECTOR_BYTES);

namespace simd {

template <class T>
constexpr int64_t kLanes = PADDLIFY_VECTOR_BYTES / sizeof(T);

// GCC drops the attribute from an alias template when it deduces arguments.
template <class T, int64_t Lanes>
struct VectorOf {
  using Type [[gnu::vector_size(Lanes * sizeof(T))]] = T;
};

// Arithmetic, comparisons, `mask ? a : b` and `v[lane]` work on these.
template <class T, int64_t Lanes = kLanes<T>>
using Vector = typename VectorOf<T, Lanes>::Type;

// The integer as wide as T: the element of a comparison's result.
template <class T>
using Whole = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

using Floats = Vector<float>;
using Doubles = Vector<double>;

// Subtracting zero keeps the sign of a zero, as adding it would not.
template <class T>
PADDLIFY_INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};
}

template <class T>
PADDLIFY_INLINE Vector<T> load(const T* from) {
  Vector<T> vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class T>
PADDLIFY_INLINE void store(T* to, Vector<T> vector) {
  std::memcpy(to, &vector, sizeof vector);
}

#if PADDLIFY_VECTOR_BYTES == 32
PADDLIFY_INLINE Vector<int> first_words(int64_t bytes) {
  return Vector<int>{0, 4, 8, 12, 16, 20, 24, 28} < static_cast<int>(bytes);
}
#endif

// Reads `count` elements, at most a whole vector, and fills the other lanes with `rest`.
template <class T>
PADDLIFY_INLINE Vector<T> load_some(const T* from, int64_t count, T rest = T{}) {
  if (count >= kLanes<T>) return load(from);
  Vector<T> vector = splat(rest);
#ifdef __AVX512F__
  const auto bytes = (__mmask64{1} << count * int64_t{sizeof(T)}) - 1;
  vector = reinterpret_cast<Vector<T>>(_mm512_mask_loadu_epi8(reinterpret_cast<__m512i>(vector), bytes, from));
#elif PADDLIFY_VECTOR_BYTES == 32
  static_assert(sizeof(T) % 4 == 0);
  const Vector<int> wanted = first_words(count * int64_t{sizeof(T)});
  const __m256i read = _mm256_maskload_epi32(reinterpret_cast<const int*>(from), reinterpret_cast<__m256i>(wanted));
  vector =
      reinterpret_cast<Vector<T>>(wanted ? reinterpret_cast<Vector<int>>(read) : reinterpret_cast<Vector<int>>(vector));
#else
  for (int64_t lane = 0; lane < count; ++lane) vector[lane] = from[lane];
#endif
  return vector;
}

template <class T>
PADDLIFY_INLINE void store_some(T* to, Vector<T> vector, int64_t count) {
  if (count >= kLanes<T>) return store(to, vector);
#ifdef __AVX512F__
  _mm512_mask_storeu_epi8(to, (__mmask64{1} << count * int64_t{sizeof(T)}) - 1, reinterpret_cast<__m512i>(vector));
#else
  for (int64_t lane = 0; lane < count; ++lane) to[lane] = vector[lane];
#endif
}

// Asks for the memory that a later pass will use. The hardware stops looking ahead while a pass stays in the cache.
PADDLIFY_INLINE void fetch(const void* address) { __builtin_prefetch(address, 0, 2); }

// The same for a single pass, whose hardware prefetch stops at each page. A prefetch past the end is harmless.
PADDLIFY_INLINE void fetch_ahead(const void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not be moved beyond its array.
  fetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) + 2048));
}

// Whether any lane of a comparison's result is true.
template <class Mask>
PADDLIFY_INLINE bool any(Mask mask) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask(reinterpret_cast<__m512i>(mask), reinterpret_cast<__m512i>(mask)) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_epi8(reinterpret_cast<__m256i>(mask)) != 0;
#else
  const auto halves = reinterpret_cast<Vector<int64_t>>(mask);
  return (halves[0] | halves[1]) != 0;
#endif
}

template <class V, class Function>
PADDLIFY_INLINE V each_lane(V vector, const Function& function) {
  for (std::size_t lane = 0; lane < sizeof vector / sizeof vector[0]; ++lane) vector[lane] = function(vector[lane]);
  return vector;
}

#if defined(__AVX512F__)
PADDLIFY_INLINE Floats sqrt(Floats x) { return _mm512_maskz_sqrt_ps(0xFFFF, x); }
PADDLIFY_INLINE Doubles sqrt(Doubles x) { return _mm512_maskz_sqrt_pd(0xFF, x); }
#define PADDLIFY_MVEC_FLOATS "_ZGVeN16"
#define PADDLIFY_MVEC_DOUBLES "_ZGVeN8"
#elif defined(__AVX2__)
PADDLIFY_INLINE Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
PADDLIFY_INLINE Doubles sqrt(Doubles x) { return _mm256_sqrt_pd(x); }
#define PADDLIFY_MVEC_FLOATS "_ZGVdN8"
#define PADDLIFY_MVEC_DOUBLES "_ZGVdN4"
#else
template <class V>
PADDLIFY_INLINE V sqrt(V x) {
  return each_lane(x, [](auto lane) { return std::sqrt(lane); });
}
#endif

#if defined(PADDLIFY_MVEC_FLOATS) && defined(PADDLIFY_HAS_MVEC)
// glibc's vector mathematics, within 4 units in the last place.
Floats exp(Floats) noexcept __asm__(PADDLIFY_MVEC_FLOATS "v_expf");
Doubles exp(Doubles) noexcept __asm__(PADDLIFY_MVEC_DOUBLES "v_exp");
Floats log(Floats) noexcept __asm__(PADDLIFY_MVEC_FLOATS "v_logf");
Doubles log(Doubles) noexcept __asm__(PADDLIFY_MVEC_DOUBLES "v_log");
Floats pow(Floats, Floats) noexcept __asm__(PADDLIFY_MVEC_FLOATS "vv_powf");
Doubles pow(Doubles, Doubles) noexcept __asm__(PADDLIFY_MVEC_DOUBLES "vv_pow");
#else
template <class V>
PADDLIFY_INLINE V exp(V x) {
  return each_lane(x, [](auto lane) { return std::exp(lane); });
}
template <class V>
PADDLIFY_INLINE V log(V x) {
  return each_lane(x, [](auto lane) { return std::log(lane); });
}
template <class V>
PADDLIFY_INLINE V pow(V x, V y) {
  for (std::size_t lane = 0; lane < sizeof x / sizeof x[0]; ++lane) x[lane] = std::pow(x[lane], y[lane]);
  return x;
}
#endif

}  // namespace simd
}  // namespace paddlify::kernels
