// Python's subscripts, as in `x.index({Slice(None, None, 2), "...", mask})`.
#pragma once

#include "paddlify/tensor/tensor_class.h"

namespace paddlify {
namespace indexing {

inline constexpr std::nullopt_t None = std::nullopt;
struct EllipsisIndexType {};
inline constexpr EllipsisIndexType Ellipsis;

struct Slice {
  Slice(std::optional<int64_t> start = None, std::optional<int64_t> stop = None, std::optional<int64_t> step = None)
      : bounds(start, stop, step) {}
  std::tuple<std::optional<int64_t>, std::optional<int64_t>, std::optional<int64_t>> bounds;
};

class TensorIndex {
 public:
  TensorIndex(std::nullopt_t none) : value_(none) {}
  TensorIndex(EllipsisIndexType dots) : value_(dots) {}
  TensorIndex(const char* dots) : value_(Ellipsis) {
    TORCH_CHECK_VALUE(std::string_view(dots) == "...", "Expected \"...\" to represent an ellipsis index, but got \"",
                      dots, "\"");
  }
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T> || std::is_same_v<T, SymInt>>>
  TensorIndex(T at) : value_(Scalar(at)) {}
  TensorIndex(Slice slice) : value_(slice) {}
  TensorIndex(Tensor tensor) : value_(std::move(tensor)) {}

 private:
  friend struct bridge::Bridged<TensorIndex>;
  std::variant<std::nullopt_t, EllipsisIndexType, Scalar, Slice, Tensor> value_;
};

}  // namespace indexing

template <>
struct bridge::Bridged<indexing::EllipsisIndexType> {
  static Object to(indexing::EllipsisIndexType /*dots*/) { return borrow(Py_Ellipsis); }
};
template <>
struct bridge::Bridged<indexing::Slice> {
  static Object to(const indexing::Slice& slice) {
    return own(PyObject_CallObject(reinterpret_cast<PyObject*>(&PySlice_Type), to_python(slice.bounds).get()));
  }
};
template <>
struct bridge::Bridged<indexing::TensorIndex> {
  static Object to(const indexing::TensorIndex& subscript) {
    return std::visit([](const auto& value) { return to_python(value); }, subscript.value_);
  }
};

inline Tensor Tensor::index(ArrayRef<indexing::TensorIndex> subscripts) const {
  return bridge::call<Tensor>("get_item(self, subscripts)", {*this, subscripts});
}
inline Tensor& Tensor::index_put_(ArrayRef<indexing::TensorIndex> subscripts, const Tensor& values) {
  return write("set_item(self, subscripts, values)", {*this, subscripts, values});
}
inline Tensor& Tensor::index_put_(ArrayRef<indexing::TensorIndex> subscripts, const Scalar& value) {
  return write("set_item(self, subscripts, values)", {*this, subscripts, value});
}
inline Tensor Tensor::index(std::initializer_list<indexing::TensorIndex> subscripts) const {
  return index(ArrayRef<indexing::TensorIndex>(subscripts));
}
inline Tensor& Tensor::index_put_(std::initializer_list<indexing::TensorIndex> subscripts, const Tensor& values) {
  return index_put_(ArrayRef<indexing::TensorIndex>(subscripts), values);
}
inline Tensor& Tensor::index_put_(std::initializer_list<indexing::TensorIndex> subscripts, const Scalar& value) {
  return index_put_(ArrayRef<indexing::TensorIndex>(subscripts), value);
}

}  // namespace paddlify
