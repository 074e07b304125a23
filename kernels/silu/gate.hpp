// SiLU and its slope, for a number or a vector. `decay` is exp(-|x|), which cannot overflow.
#pragma once

#include "common/elements.hpp"
#include "common/processor.hpp"

namespace paddlify::kernels::silu {

template <class V>
PADDLIFY_PORTABLE V value(V x, V decay) {
  return (x < 0 ? x * decay : x) / (1 + decay);
}

template <class V>
PADDLIFY_PORTABLE V slope(V x, V decay) {
  const V larger = 1 / (1 + decay), smaller = decay * larger;
  return (x < 0 ? smaller : larger) + x * smaller * larger;
}

// Each library defines this. The result is the value, or the slope times `gradient` if there is one.
void apply(const Call& call, const Tensor& input, const Tensor& gradient, const Tensor& result);

template <Isa, class T>
void apply_to_range(const T* input, const T* gradient, T* result, int64_t begin, int64_t end);

}  // namespace paddlify::kernels::silu
