// `std::exp` and its kin with results of the 16-bit types. Without this header they give floats, as in torch.
#pragma once

#include "paddlify/core.h"

namespace std {

#define PADDLIFY_NARROW_FUNCTION(name)                                                  \
  template <typename T, enable_if_t<paddlify::is_reduced_floating_point_v<T>, int> = 0> \
  C10_HOST_DEVICE T name(T value) {                                                     \
    return std::name(static_cast<float>(value));                                        \
  }
PADDLIFY_NARROW_FUNCTION(abs)
PADDLIFY_NARROW_FUNCTION(acos)
PADDLIFY_NARROW_FUNCTION(asin)
PADDLIFY_NARROW_FUNCTION(atan)
PADDLIFY_NARROW_FUNCTION(atanh)
PADDLIFY_NARROW_FUNCTION(ceil)
PADDLIFY_NARROW_FUNCTION(cos)
PADDLIFY_NARROW_FUNCTION(cosh)
PADDLIFY_NARROW_FUNCTION(erf)
PADDLIFY_NARROW_FUNCTION(erfc)
PADDLIFY_NARROW_FUNCTION(exp)
PADDLIFY_NARROW_FUNCTION(expm1)
PADDLIFY_NARROW_FUNCTION(floor)
PADDLIFY_NARROW_FUNCTION(lgamma)
PADDLIFY_NARROW_FUNCTION(log)
PADDLIFY_NARROW_FUNCTION(log10)
PADDLIFY_NARROW_FUNCTION(log1p)
PADDLIFY_NARROW_FUNCTION(log2)
PADDLIFY_NARROW_FUNCTION(nearbyint)
PADDLIFY_NARROW_FUNCTION(sin)
PADDLIFY_NARROW_FUNCTION(sinh)
PADDLIFY_NARROW_FUNCTION(sqrt)
PADDLIFY_NARROW_FUNCTION(tan)
PADDLIFY_NARROW_FUNCTION(tanh)
PADDLIFY_NARROW_FUNCTION(trunc)

template <typename T, enable_if_t<paddlify::is_reduced_floating_point_v<T>, int> = 0>
C10_HOST_DEVICE T pow(T base, double exponent) {
  return static_cast<float>(std::pow(static_cast<float>(base), exponent));
}
template <typename T, enable_if_t<paddlify::is_reduced_floating_point_v<T>, int> = 0>
C10_HOST_DEVICE T pow(T base, T exponent) {
  return std::pow(static_cast<float>(base), static_cast<float>(exponent));
}
template <typename T, enable_if_t<paddlify::is_reduced_floating_point_v<T>, int> = 0>
C10_HOST_DEVICE T fmod(T value, T divisor) {
  return std::fmod(static_cast<float>(value), static_cast<float>(divisor));
}

}  // namespace std
