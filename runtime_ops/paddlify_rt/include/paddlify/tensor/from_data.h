// Tensors from C++ memory and from literals.
#pragma once

#include "paddlify/tensor/tensor_class.h"

namespace paddlify {

using Deleter = std::function<void(void*)>;

// Shows the caller's memory without copying it. `deleter` runs when the last tensor on it is gone.
inline Tensor from_blob(void* data, IntArrayRef sizes, OptionalIntArrayRef strides, const Deleter& deleter,
                        const TensorOptions& options = {}) {
  const bridge::Callback release = bridge::callback_of([data, deleter] {
    if (deleter) deleter(data);
  });
  return bridge::ask<Tensor>(
      "from_blob", {reinterpret_cast<intptr_t>(data), sizes, strides, options.dtype().toScalarType(), options.device(),
                    options.requires_grad(), release});
}
inline Tensor from_blob(void* data, IntArrayRef sizes, const TensorOptions& options = {}) {
  return from_blob(data, sizes, std::nullopt, nullptr, options);
}
inline Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, const TensorOptions& options = {}) {
  return from_blob(data, sizes, strides, nullptr, options);
}
template <typename Function, typename = std::enable_if_t<std::is_invocable_v<Function&, void*>>>
Tensor from_blob(void* data, IntArrayRef sizes, Function deleter, const TensorOptions& options = {}) {
  return from_blob(data, sizes, std::nullopt, deleter, options);
}

namespace detail {

template <typename T>
Tensor showing(ArrayRef<T> values) {
  return from_blob(const_cast<T*>(values.data()), {static_cast<int64_t>(values.size())}, dtype<T>());
}

// A number, a run of numbers, or braces around several of these.
class TensorDataContainer {
 public:
  TensorDataContainer() = default;
  template <typename T, ScalarType Type = CppTypeToScalarType<T>::value>
  TensorDataContainer(T value) : type_(Type), value_(value) {}
  template <typename T>
  TensorDataContainer(ArrayRef<T> values) : type_(CppTypeToScalarType<T>::value), run_(showing(values)) {}
  template <typename T>
  TensorDataContainer(const std::vector<T>& values) : TensorDataContainer(ArrayRef<T>(values)) {}
  TensorDataContainer(std::initializer_list<TensorDataContainer> items) : items_(items) {
    if (!items_.empty()) type_ = items_.front().type_;
  }

  Tensor make(TensorOptions options) const {
    if (!options.has_dtype() && type_ != kFloat && type_ != kDouble)
      options = options.dtype(type_ == kInt ? kLong : type_);
    return bridge::ask<Tensor>("from_data", {*this, options.dtype(options.dtype())});
  }

 private:
  friend struct bridge::Bridged<TensorDataContainer>;
  ScalarType type_ = kFloat;
  std::optional<Scalar> value_;
  Tensor run_;
  std::vector<TensorDataContainer> items_;
};

}  // namespace detail

template <>
struct bridge::Bridged<detail::TensorDataContainer> {
  static Object to(const detail::TensorDataContainer& data) {
    return data.value_ ? to_python(data.value_) : data.run_.defined() ? to_python(data.run_) : to_python(data.items_);
  }
};

// torch::tensor, which picks dtypes as Python does.
inline Tensor tensor(const detail::TensorDataContainer& data, const TensorOptions& options = {}) {
  return data.make(options);
}

// at::tensor, which always makes a vector, by default of the C++ type's own dtype.
template <typename T>
Tensor vector_tensor(ArrayRef<T> values, const TensorOptions& options = dtype<T>()) {
  return tensor(values, options.dtype(options.dtype()));
}
template <typename T>
Tensor vector_tensor(const std::vector<T>& values, const TensorOptions& options = dtype<T>()) {
  return vector_tensor(ArrayRef<T>(values), options);
}
template <typename T>
Tensor vector_tensor(std::initializer_list<T> values, const TensorOptions& options = dtype<T>()) {
  return vector_tensor(ArrayRef<T>(values), options);
}
template <typename T, ScalarType Type = CppTypeToScalarType<T>::value>
Tensor vector_tensor(T value, const TensorOptions& options = Type) {
  return vector_tensor(ArrayRef<T>(value), options);
}

}  // namespace paddlify
