// Element types, for per-element logic that is compiled for both the CPU and the GPU.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "common/call.hpp"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define PADDLIFY_PORTABLE __host__ __device__ __forceinline__
#else
#define PADDLIFY_PORTABLE [[gnu::always_inline]] inline
#endif

namespace paddlify::kernels {

// Storage only: `widen` before any arithmetic, and `narrow` once at the end.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

template <class T>
using Wide = std::conditional_t<std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>, float, T>;

template <class T>
PADDLIFY_PORTABLE Wide<T> widen(T value) {
  if constexpr (std::is_same_v<T, Float16>) {
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(value.bits));
#else
    const int exponent = value.bits >> 10 & 31;
    const int fraction = value.bits & 1023;
    const float special = fraction == 0 ? INFINITY : NAN;
    const float finite = std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 1024 + fraction), exponent - 25);
    return (exponent == 31 ? special : finite) * (value.bits >> 15 ? -1.0F : 1.0F);
#endif
  } else if constexpr (std::is_same_v<T, BFloat16>) {
#ifdef __CUDA_ARCH__
    return __bfloat162float(__ushort_as_bfloat16(value.bits));
#else
    return std::bit_cast<float>(std::uint32_t{value.bits} << 16);
#endif
  } else {
    return value;
  }
}

// Rounds to the nearest, and ties to even.
template <class T>
PADDLIFY_PORTABLE T narrow(Wide<T> value) {
  if constexpr (std::is_same_v<T, Float16>) {
#ifdef __CUDA_ARCH__
    return {__half_as_ushort(__float2half_rn(value))};
#else
    const float size = std::abs(value);
    int bits = std::isnan(value) ? 0x7E00 : 0x7C00;
    if (size < 65520.0F) {
      const int exponent = size < 0x1p-14F ? -14 : std::ilogb(size);
      bits = ((exponent + 14) << 10) + static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
    }
    return {static_cast<std::uint16_t>(std::signbit(value) ? bits | 0x8000 : bits)};
#endif
  } else if constexpr (std::is_same_v<T, BFloat16>) {
#ifdef __CUDA_ARCH__
    return {__bfloat16_as_ushort(__float2bfloat16_rn(value))};
#else
    const auto bits = std::bit_cast<std::uint32_t>(value);
    return {static_cast<std::uint16_t>(std::isnan(value) ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)};
#endif
  } else {
    return value;
  }
}

// Calls `body` with a zero of the tensor's element type: `with_real(x, [&]<class T>(T) { ... });`
template <class Body>
void with_real(const Tensor& tensor, const Body& body) {
  if (tensor.dtype() == PADDLIFY_FLOAT32) return body(float{});
  if (tensor.dtype() == PADDLIFY_FLOAT64) return body(double{});
  fail(tensor.name(), "has a dtype that this kernel does not take on this device");
}

template <class Body>
void with_real_or_half(const Tensor& tensor, const Body& body) {
  if (tensor.dtype() == PADDLIFY_FLOAT16) return body(Float16{});
  if (tensor.dtype() == PADDLIFY_BFLOAT16) return body(BFloat16{});
  with_real(tensor, body);
}

}  // namespace paddlify::kernels
