// The 16-bit floating-point types. Arithmetic runs in float, and rounds as torch's does.
#pragma once

#include "paddlify/core/macros.h"
#include "paddlify/core/standard_library.h"

#if defined(__CUDACC__)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace paddlify {
namespace detail {

template <typename To, typename From>
C10_HOST_DEVICE To same_bits(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

// Drops the lowest `count` bits, rounding to the nearest and ties to even.
C10_HOST_DEVICE inline uint32_t shift_rounding(uint32_t bits, uint32_t count) {
  return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1U)) >> count;
}

C10_HOST_DEVICE inline uint16_t half_bits(float value) {
#if defined(__CUDA_ARCH__)
  return __half_as_ushort(__float2half(value));
#else
  const auto bits = same_bits<uint32_t>(value);
  const uint32_t size = bits & 0x7FFFFFFFU;
  const uint32_t exponent = size >> 23U;
  uint32_t result = 0;
  if (size > 0x7F800000U) {
    result = 0x7E00U;
  } else if (exponent > 112) {
    result = std::min(shift_rounding(size - (112U << 23U), 13), 0x7C00U);
  } else if (exponent > 101) {
    result = shift_rounding((size & 0x7FFFFFU) | 0x800000U, 126 - exponent);  // Subnormal.
  }
  return static_cast<uint16_t>(((bits >> 16U) & 0x8000U) | result);
#endif
}

C10_HOST_DEVICE inline float half_value(uint16_t bits) {
#if defined(__CUDA_ARCH__)
  return __half2float(__ushort_as_half(bits));
#else
  const uint32_t size = bits & 0x7FFFU;
  const uint32_t bias = size >= 0x7C00U ? 224U : 112U;
  const float value =
      size < 0x400U ? static_cast<float>(size) * 0x1p-24F : same_bits<float>((size << 13U) + (bias << 23U));
  return size == bits ? value : -value;
#endif
}

C10_HOST_DEVICE inline uint16_t bfloat_bits(float value) {
  const auto bits = same_bits<uint32_t>(value);
  return static_cast<uint16_t>((bits & 0x7FFFFFFFU) > 0x7F800000U ? 0x7FC0U : shift_rounding(bits, 16));
}

}  // namespace detail

struct Half {
  struct from_bits_t {};
  C10_HOST_DEVICE static constexpr from_bits_t from_bits() { return {}; }

  Half() = default;
  C10_HOST_DEVICE constexpr Half(uint16_t bits, from_bits_t /*tag*/) : x(bits) {}
  C10_HOST_DEVICE Half(float value) : x(detail::half_bits(value)) {}
  C10_HOST_DEVICE operator float() const { return detail::half_value(x); }
#if defined(__CUDACC__)
  C10_HOST_DEVICE Half(const __half& value) : x(__half_as_ushort(value)) {}
  C10_HOST_DEVICE operator __half() const { return __ushort_as_half(x); }
#endif

  uint16_t x;
};

struct BFloat16 {
  struct from_bits_t {};
  C10_HOST_DEVICE static constexpr from_bits_t from_bits() { return {}; }

  BFloat16() = default;
  C10_HOST_DEVICE constexpr BFloat16(uint16_t bits, from_bits_t /*tag*/) : x(bits) {}
  C10_HOST_DEVICE BFloat16(float value) : x(detail::bfloat_bits(value)) {}
  C10_HOST_DEVICE operator float() const { return detail::same_bits<float>(uint32_t{x} << 16U); }
#if defined(__CUDACC__)
  C10_HOST_DEVICE BFloat16(const __nv_bfloat16& value) : x(__bfloat16_as_ushort(value)) {}
  C10_HOST_DEVICE explicit operator __nv_bfloat16() const { return __ushort_as_bfloat16(x); }
#endif

  uint16_t x;
};

template <typename T>
inline constexpr bool is_reduced_floating_point_v = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and operators.
// With a wider float the result is of that type. An integer is first rounded to the narrow type.
#define PADDLIFY_MIXED_OPERATOR(T, op, Other, Result)                                                                  \
  C10_HOST_DEVICE inline Result operator op(T a, Other b) { return static_cast<Result>(a) op static_cast<Result>(b); } \
  C10_HOST_DEVICE inline Result operator op(Other a, T b) { return static_cast<Result>(a) op static_cast<Result>(b); }
#define PADDLIFY_NARROW_OPERATOR(T, op)                                                                         \
  C10_HOST_DEVICE inline T operator op(const T& a, const T& b) {                                                \
    return static_cast<float>(a) op static_cast<float>(b);                                                      \
  }                                                                                                             \
  C10_HOST_DEVICE inline T& operator op##=(T& a, const T& b) { return a = a op b; }                             \
  C10_HOST_DEVICE inline float& operator op##=(float& a, const T& b) { return a op## = static_cast<float>(b); } \
  PADDLIFY_MIXED_OPERATOR(T, op, float, float)                                                                  \
  PADDLIFY_MIXED_OPERATOR(T, op, double, double)                                                                \
  PADDLIFY_MIXED_OPERATOR(T, op, int, T)                                                                        \
  PADDLIFY_MIXED_OPERATOR(T, op, int64_t, T)
#define PADDLIFY_NARROW_ARITHMETIC(T)                                               \
  PADDLIFY_NARROW_OPERATOR(T, +)                                                    \
  PADDLIFY_NARROW_OPERATOR(T, -)                                                    \
  PADDLIFY_NARROW_OPERATOR(T, *)                                                    \
  PADDLIFY_NARROW_OPERATOR(T, /)                                                    \
  C10_HOST_DEVICE inline T operator-(const T& a) { return -static_cast<float>(a); } \
  inline std::ostream& operator<<(std::ostream& stream, const T& a) { return stream << static_cast<float>(a); }
// NOLINTEND(bugprone-macro-parentheses)

PADDLIFY_NARROW_ARITHMETIC(Half)
PADDLIFY_NARROW_ARITHMETIC(BFloat16)

#if defined(__CUDACC__)
inline __device__ Half __ldg(const Half* place) { return {::__ldg(&place->x), Half::from_bits()}; }
inline __device__ BFloat16 __ldg(const BFloat16* place) { return {::__ldg(&place->x), BFloat16::from_bits()}; }
#endif

namespace detail {

// For a type with `Digits` bits of precision, whose exponent takes the rest.
template <typename T, int Digits>
struct NarrowLimits : std::numeric_limits<float> {
  static constexpr int digits = Digits;
  static constexpr int digits10 = (Digits - 1) * 3 / 10;
  static constexpr int max_digits10 = digits10 + 2;
  static constexpr int max_exponent = 1 << (15 - Digits);
  static constexpr int min_exponent = 3 - max_exponent;
  static constexpr int max_exponent10 = max_exponent * 3 / 10;
  static constexpr int min_exponent10 = (min_exponent - 1) * 3 / 10;

  C10_HOST_DEVICE static constexpr T min() { return of(kStep); }
  C10_HOST_DEVICE static constexpr T max() { return of(kInfinity - 1); }
  C10_HOST_DEVICE static constexpr T lowest() { return of(0x8000 + kInfinity - 1); }
  C10_HOST_DEVICE static constexpr T epsilon() { return of((max_exponent - Digits) * kStep); }
  C10_HOST_DEVICE static constexpr T round_error() { return of((max_exponent - 2) * kStep); }
  C10_HOST_DEVICE static constexpr T infinity() { return of(kInfinity); }
  C10_HOST_DEVICE static constexpr T quiet_NaN() { return of(kInfinity + kStep / 2); }
  C10_HOST_DEVICE static constexpr T signaling_NaN() { return of(kInfinity + kStep / 4); }
  C10_HOST_DEVICE static constexpr T denorm_min() { return of(1); }

 private:
  static constexpr int kStep = 1 << (Digits - 1);  // One in the exponent.
  static constexpr int kInfinity = 0x8000 - kStep;
  C10_HOST_DEVICE static constexpr T of(int bits) { return T(static_cast<uint16_t>(bits), T::from_bits()); }
};

}  // namespace detail
}  // namespace paddlify

namespace std {

template <>
class numeric_limits<paddlify::Half> : public paddlify::detail::NarrowLimits<paddlify::Half, 11> {};
template <>
class numeric_limits<paddlify::BFloat16> : public paddlify::detail::NarrowLimits<paddlify::BFloat16, 8> {};

}  // namespace std
