// Atomic updates for every dtype. Apart from cuda.h, since many extensions define the same overloads themselves.
#pragma once

#include "paddlify/core.h"

#if defined(__CUDACC__)
namespace paddlify::detail {

// Swaps the aligned word that holds `*place` until no other thread came between. Returns the old value.
template <typename T, typename Change>
__device__ T atomic_update(T* place, Change change) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  const size_t skipped = reinterpret_cast<size_t>(place) % sizeof(Word);
  auto* word = reinterpret_cast<Word*>(reinterpret_cast<char*>(place) - skipped);
  for (Word seen = *word;;) {
    T old;
    memcpy(&old, reinterpret_cast<char*>(&seen) + skipped, sizeof(T));
    const T fresh = change(old);
    Word wanted = seen;
    memcpy(reinterpret_cast<char*>(&wanted) + skipped, &fresh, sizeof(T));
    const Word found = atomicCAS(word, seen, wanted);
    if (found == seen) return old;
    seen = found;
  }
}

// Keeps a value's own type out of deduction, so that it converts to that of the address.
template <typename T>
using Same = std::enable_if_t<true, T>;

}  // namespace paddlify::detail

template <typename T>
__device__ T gpuAtomicAdd(T* place, paddlify::detail::Same<T> value) {
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, int>) {
    return atomicAdd(place, value);
  } else if constexpr (paddlify::detail::kIsComplex<T>) {
    return {gpuAtomicAdd(&place->real_, value.real_), gpuAtomicAdd(&place->imag_, value.imag_)};
  } else {
    return paddlify::detail::atomic_update(place, [value](T old) { return static_cast<T>(old + value); });
  }
}
template <typename T>
__device__ void gpuAtomicAddNoReturn(T* place, paddlify::detail::Same<T> value) {
  gpuAtomicAdd(place, value);
}
template <typename T>
__device__ T gpuAtomicMul(T* place, paddlify::detail::Same<T> value) {
  return paddlify::detail::atomic_update(place, [value](T old) { return static_cast<T>(old * value); });
}
// A NaN on either side wins.
template <typename T>
__device__ T gpuAtomicMax(T* place, paddlify::detail::Same<T> value) {
  return paddlify::detail::atomic_update(place, [value](T old) { return value != value || old < value ? value : old; });
}
template <typename T>
__device__ T gpuAtomicMin(T* place, paddlify::detail::Same<T> value) {
  return paddlify::detail::atomic_update(place, [value](T old) { return value != value || value < old ? value : old; });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define PADDLIFY_ATOMIC_ADD(T) \
  inline __device__ T atomicAdd(T* place, T value) { return gpuAtomicAdd(place, value); }
// NOLINTEND(bugprone-macro-parentheses)
PADDLIFY_ATOMIC_ADD(paddlify::Half)
PADDLIFY_ATOMIC_ADD(paddlify::BFloat16)
PADDLIFY_ATOMIC_ADD(uint8_t)
PADDLIFY_ATOMIC_ADD(int8_t)
PADDLIFY_ATOMIC_ADD(int16_t)
PADDLIFY_ATOMIC_ADD(int64_t)
PADDLIFY_ATOMIC_ADD(bool)
#undef PADDLIFY_ATOMIC_ADD

namespace paddlify::native {

template <typename T, typename Index>
__device__ void fastAtomicAdd(T* data, Index index, Index /*count*/, T value, bool /*packed*/) {
  gpuAtomicAdd(data + index, value);
}

}  // namespace paddlify::native
#endif
