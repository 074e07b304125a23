// Checks on an operator's arguments, and warnings.
#pragma once

#include "paddlify/tensor/tensor_class.h"

namespace paddlify {

using CheckedFrom = const char*;

struct TensorArg {
  TensorArg(const Tensor& checked, const char* argument_name, int place)
      : tensor(checked), name(argument_name), pos(place) {}
  const Tensor* operator->() const { return &tensor; }
  const Tensor& operator*() const { return tensor; }
  friend std::ostream& operator<<(std::ostream& stream, const TensorArg& argument) {
    return stream << "argument #" << argument.pos << " '" << argument.name << "'";
  }

  const Tensor& tensor;
  const char* name;
  int pos;
};

#define PADDLIFY_CHECK_ARGUMENT(condition, ...) \
  TORCH_CHECK(condition, "Expected tensor for ", __VA_ARGS__, " (while checking arguments for ", from, ")")

inline void checkDefined(CheckedFrom from, const TensorArg& a) {
  PADDLIFY_CHECK_ARGUMENT(a->defined(), a, " to be defined");
}
inline void checkContiguous(CheckedFrom from, const TensorArg& a) {
  PADDLIFY_CHECK_ARGUMENT(a->is_contiguous(), a, " to be contiguous");
}
inline void checkDim(CheckedFrom from, const TensorArg& a, int64_t rank) {
  PADDLIFY_CHECK_ARGUMENT(a->dim() == rank, a, " to have ", rank, " dimensions, not ", a->dim());
}
inline void checkDimRange(CheckedFrom from, const TensorArg& a, int64_t least, int64_t end) {
  PADDLIFY_CHECK_ARGUMENT(least <= a->dim() && a->dim() < end, a, " to have ", least, " to ", end - 1,
                          " dimensions, not ", a->dim());
}
inline void checkSize(CheckedFrom from, const TensorArg& a, IntArrayRef sizes) {
  PADDLIFY_CHECK_ARGUMENT(a->sizes() == sizes, a, " to have sizes ", sizes, ", not ", a->sizes());
}
inline void checkSize(CheckedFrom from, const TensorArg& a, int64_t axis, int64_t size) {
  PADDLIFY_CHECK_ARGUMENT(a->size(axis) == size, a, " to have size ", size, " at dimension ", axis, ", not ",
                          a->size(axis));
}
inline void checkNumel(CheckedFrom from, const TensorArg& a, int64_t count) {
  PADDLIFY_CHECK_ARGUMENT(a->numel() == count, a, " to have ", count, " elements, not ", a->numel());
}
inline void checkScalarTypes(CheckedFrom from, const TensorArg& a, ArrayRef<ScalarType> types) {
  PADDLIFY_CHECK_ARGUMENT(std::count(types.begin(), types.end(), a->scalar_type()) > 0, a,
                          " to have a scalar type among ", types, ", not ", a->scalar_type());
}
inline void checkScalarType(CheckedFrom from, const TensorArg& a, ScalarType type) { checkScalarTypes(from, a, type); }
inline void checkSameType(CheckedFrom from, const TensorArg& a, const TensorArg& b) {
  PADDLIFY_CHECK_ARGUMENT(a->type() == b->type(), a, " to have the same type as tensor for ", b, "; but type ",
                          a->type(), " does not equal ", b->type());
}
inline void checkSameGPU(CheckedFrom from, const TensorArg& a, const TensorArg& b) {
  PADDLIFY_CHECK_ARGUMENT(a->is_cuda() && a->device() == b->device(), a, " to be on the same GPU as tensor for ", b,
                          "; they are on ", a->device(), " and ", b->device());
}
inline void checkSameSize(CheckedFrom from, const TensorArg& a, const TensorArg& b) { checkSize(from, b, a->sizes()); }
inline void checkSameDim(CheckedFrom from, const TensorArg& a, const TensorArg& b) { checkDim(from, b, a->dim()); }
inline void checkSameNumel(CheckedFrom from, const TensorArg& a, const TensorArg& b) {
  checkNumel(from, b, a->numel());
}
inline void checkDeviceType(CheckedFrom from, TensorList tensors, DeviceType type) {
  for (const Tensor& tensor : tensors) {
    PADDLIFY_CHECK_ARGUMENT(!tensor.defined() || tensor.device().type() == type, "each argument to be on ", type,
                            ", not ", tensor.device());
  }
}
#undef PADDLIFY_CHECK_ARGUMENT

namespace detail {

// Compares each defined tensor with the first.
template <typename Check>
void check_alike(CheckedFrom from, ArrayRef<TensorArg> arguments, Check check) {
  const TensorArg* first = nullptr;
  for (const TensorArg& argument : arguments) {
    if (!argument->defined()) continue;
    if (first != nullptr) check(from, *first, argument);
    if (first == nullptr) first = &argument;
  }
}

}  // namespace detail

inline void checkAllSameType(CheckedFrom from, ArrayRef<TensorArg> all) {
  detail::check_alike(from, all, checkSameType);
}
inline void checkAllSameGPU(CheckedFrom from, ArrayRef<TensorArg> all) { detail::check_alike(from, all, checkSameGPU); }
inline void checkAllSameSize(CheckedFrom from, ArrayRef<TensorArg> all) {
  detail::check_alike(from, all, checkSameSize);
}
inline void checkAllSameNumel(CheckedFrom from, ArrayRef<TensorArg> all) {
  detail::check_alike(from, all, checkSameNumel);
}
inline void checkAllDefined(CheckedFrom from, ArrayRef<TensorArg> all) {
  for (const TensorArg& argument : all) checkDefined(from, argument);
}
inline void checkAllContiguous(CheckedFrom from, ArrayRef<TensorArg> all) {
  for (const TensorArg& argument : all) checkContiguous(from, argument);
}

}  // namespace paddlify

#define TORCH_WARN(...) ::paddlify::bridge::ask("warn", {::paddlify::str(__VA_ARGS__)});
#define TORCH_WARN_ONCE(...)                                                          \
  [[maybe_unused]] static const bool C10_ANONYMOUS_VARIABLE(paddlify_warned_) = [&] { \
    TORCH_WARN(__VA_ARGS__)                                                           \
    return true;                                                                      \
  }()
