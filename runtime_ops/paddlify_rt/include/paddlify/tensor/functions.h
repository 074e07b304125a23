// The operations as free functions. Nearly all are generated from torch's signatures.
#pragma once

#include "paddlify/tensor/tensor_class.h"

namespace paddlify {

#include "paddlify/generated/functions.inc"

inline int64_t size(const Tensor& tensor, int64_t axis) { return tensor.size(axis); }
inline int64_t stride(const Tensor& tensor, int64_t axis) { return tensor.stride(axis); }
inline int64_t numel(const Tensor& tensor) { return tensor.numel(); }
inline bool is_complex(const Tensor& tensor) { return tensor.is_complex(); }
inline bool is_floating_point(const Tensor& tensor) { return tensor.is_floating_point(); }
inline bool is_signed(const Tensor& tensor) { return tensor.is_signed(); }
inline Tensor conj(const Tensor& tensor) { return tensor.conj(); }
inline Tensor var(const Tensor& tensor, int axis) { return tensor.var(axis); }
inline Tensor std(const Tensor& tensor, int axis) { return tensor.std(axis); }
inline Tensor empty_symint(SymIntArrayRef sizes, TensorOptions options = {}) {
  return empty(asIntArrayRefUnchecked(sizes), options);
}
inline Tensor zeros_symint(SymIntArrayRef sizes, TensorOptions options = {}) {
  return zeros(asIntArrayRefUnchecked(sizes), options);
}
inline ScalarType promoteTypes(ScalarType first, ScalarType second) { return promote_types(first, second); }
inline Tensor scalar_to_tensor(const Scalar& value, Device device = kCPU) {
  return scalar_tensor(value, dtype(value.type()).device(device));
}
inline void manual_seed(uint64_t seed) { bridge::call<void>("manual_seed(seed)", {seed}); }

namespace utils {
using paddlify::flatten_dense_tensors;
using paddlify::unflatten_dense_tensors;
}  // namespace utils

// Opened and imported by extensions, whether or not they name anything in it.
namespace native {}

}  // namespace paddlify
