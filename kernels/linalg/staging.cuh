// Copies on the GPU: from the half types to float32 and back, and between layouts.
#pragma once

#include <optional>

#include "common/launch.cuh"
#include "linalg/scalars.hpp"

namespace paddlify::kernels::linalg {

inline bool is_half(const Tensor& tensor) {
  return tensor.dtype() == PADDLIFY_FLOAT16 || tensor.dtype() == PADDLIFY_BFLOAT16;
}

inline paddlify_dtype working_dtype(const Tensor& tensor) {
  return is_half(tensor) ? PADDLIFY_FLOAT32 : tensor.dtype();
}

template <class Body>
void with_working_type(const Tensor& tensor, const Body& body) {
  if (is_half(tensor)) return body(float{});
  with_real_or_complex(tensor, body);
}

template <class To, class From>
void convert(const Call& call, To* to, const From* from, int64_t count) {
  device::for_each(call, count, [=] PADDLIFY_DEVICE(int64_t at) { to[at] = narrow<To>(widen(from[at])); });
}

// A tensor's elements in its working type: its own memory, or a copy if it has a half type.
class Staged {
 public:
  Staged(const Call& call, const Tensor& tensor) : call_(call), tensor_(tensor) {
    if (is_half(tensor)) copy_.emplace(call, tensor.count());
  }

  // For an input.
  template <class T>
  T* read() const {
    if (tensor_.dtype() == PADDLIFY_FLOAT16) convert(call_, data<float>(), tensor_.data<Float16>(), tensor_.count());
    if (tensor_.dtype() == PADDLIFY_BFLOAT16) convert(call_, data<float>(), tensor_.data<BFloat16>(), tensor_.count());
    return data<T>();
  }

  // For a result: fill `data()`, then call `finish()`.
  template <class T>
  T* data() const {
    return copy_ ? reinterpret_cast<T*>(copy_->data()) : tensor_.data<T>();
  }
  void finish() const {
    if (tensor_.dtype() == PADDLIFY_FLOAT16) convert(call_, tensor_.data<Float16>(), data<float>(), tensor_.count());
    if (tensor_.dtype() == PADDLIFY_BFLOAT16) convert(call_, tensor_.data<BFloat16>(), data<float>(), tensor_.count());
  }

 private:
  const Call& call_;
  Tensor tensor_;
  std::optional<device::Scratch<float>> copy_;
};

template <class T>
View<T> column_major(T* data, int64_t rows) {
  return {data, 1, rows};
}

// With `lower_only`, the entries above the diagonal become zeros.
template <class T>
void copy_on_device(const Call& call, View<T> to, View<T> from, int64_t rows, int64_t columns,
                    bool lower_only = false) {
  device::for_each(call, rows * columns, [=] PADDLIFY_DEVICE(int64_t at) {
    const int64_t row = at / columns, column = at % columns;
    to.set(row, column, lower_only && column > row ? T{} : from.get(row, column));
  });
}

}  // namespace paddlify::kernels::linalg
